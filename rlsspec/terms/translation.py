"""pydantic's errors as faults in a spec's own words."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from rlsspec.terms.faults import Fault, Place, WrongKind, faults_of, hint, shown

_RANGES = {
    "greater_than_equal": "{ge} or more",
    "greater_than": "more than {gt}",
    "less_than_equal": "{le} or less",
    "less_than": "less than {lt}",
    "finite_number": "finite",
    "string_too_short": "at least {min_length} character long",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
}


def translate(error: ValidationError, given: Mapping[str, Any]) -> list[Fault]:
    """The faults in the values of one part's fields."""
    by_field: dict[Place, list[Any]] = {}
    for detail in error.errors(include_url=False):
        # The part reports its own missing keys; and pydantic calls a list short when it has refused entries.
        own = detail["type"] == "missing" and len(detail["loc"]) == 1
        if not own and not (detail["type"] == "too_short" and len(detail["input"]) >= detail["ctx"]["min_length"]):
            by_field.setdefault(detail["loc"][:1], []).append(detail)
    faults = []
    for field, details in by_field.items():
        places = [_place(detail["loc"], given) for detail in details]
        expected = [_expected(detail) for detail in details]
        # In a union every branch fails. One that got past the value's kind is the one that was meant.
        meant = [i for i, place in enumerate(places) if place != field or expected[i] is None]
        if meant or len(details) == 1:
            faults += [fault for i in meant or [0] for fault in _faults(details[i], places[i])]
        else:
            kinds = " or ".join(dict.fromkeys(filter(None, expected)))
            faults.append(Fault(field, str(WrongKind(kinds, details[0]["input"]))))
    return list(dict.fromkeys(faults))


def _place(location: Place, given: Any) -> Place:
    """A pydantic location without the labels of union branches, which are not steps into the value."""
    place = list(location[:1])
    value: Any = given.get(location[0]) if location else None
    for step in location[1:]:
        if isinstance(step, int) or (isinstance(value, Mapping) and step in value):
            place.append(step)
            listed = isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)
            value = value.get(step) if isinstance(value, Mapping) else value[step] if listed else None
    return tuple(place)


def _expected(detail: Any) -> str | None:
    context = detail.get("ctx", {})
    if isinstance(context.get("error"), WrongKind):
        return context["error"].expected
    if detail["type"] == "literal_error":
        return context["expected"]
    return {"dict_type": "a map", "string_type": "text", "callable_type": "a function"}.get(detail["type"])


def _faults(detail: Any, place: Place) -> list[Fault]:
    kind, context, value = detail["type"], detail.get("ctx", {}), detail["input"]
    if isinstance(context.get("error"), ValueError):
        return faults_of(context["error"], *place)
    if kind in _RANGES:
        ends = {key: int(end) if isinstance(end, float) and end.is_integer() else end for key, end in context.items()}
        return [Fault(place, str(WrongKind(_RANGES[kind].format(**ends), value)))]
    if kind == "literal_error":
        choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return [Fault(place, f"must be one of its choices, not {shown(value)}. {hint(value, choices)}")]
    if expected := _expected(detail):
        return [Fault(place, str(WrongKind(expected, value)))]
    return [Fault(place, f"must be valid. {detail['msg']}.")]

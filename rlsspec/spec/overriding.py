"""Values given from outside a spec, which its `grid` must not replace."""

from collections.abc import Mapping
from typing import Any

from rlsspec.spec.changes import steps_of
from rlsspec.spec.spec import Spec
from rlsspec.terms.faults import Place


def overridden(spec: Spec, changes: Mapping[str, Any]) -> Spec:
    """`spec.updated(changes)`, with those fields no longer searched. A grid among the changes is taken as given."""
    changed = spec.updated(changes)
    if not (grid := changed.given_grid) or grid != spec.given_grid:
        return changed
    places = {key: _place(key) for key in changes}
    kept = {key: values for key, values in grid.items() if _place(key) not in places.values()}
    searched = set(map(_place, kept))
    for key, place in places.items():
        if any(place[:depth] in searched for depth in range(1, len(place))):
            kept[key] = (changes[key],)  # the grid replaces a part that holds this field
    return changed.updated({"grid" if changed.grid else "select.grid": kept or None})


def _place(key: str) -> Place:
    """One spelling for keys such as penalty.lam and penalty[0].lambda."""
    section, *inside = steps_of(key)
    if section in ("penalty", "constraints") and inside and isinstance(inside[0], str):
        inside.insert(0, 0)
    if section == "penalty" and inside[1:] == ["lam"]:
        inside[1] = "lambda"
    return (section, *inside)

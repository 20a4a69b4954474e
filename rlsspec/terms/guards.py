"""How a field's annotation becomes a check. Plain `float`, `int`, `bool`, `str` and containers are tightened here."""

from collections.abc import Callable
from typing import Any

from pydantic_core import core_schema

from rlsspec.terms.frozen import FrozenList, FrozenMap, freeze
from rlsspec.terms.scalars import as_flag, as_integer, as_number, as_text
from rlsspec.terms.sequences import as_list

_BEFORE: dict[str, Callable[[Any], Any]] = {
    "float": as_number,
    "int": as_integer,
    "bool": as_flag,
    "str": as_text,
    "any": freeze,
    "list": as_list,
    "tuple": as_list,
}
_AFTER: dict[str, Callable[[Any], Any]] = {"list": FrozenList, "dict": FrozenMap, "set": frozenset}
_CHILDREN = ("schema", "items_schema", "keys_schema", "values_schema", "choices")


class Checked:
    """In `Annotated`: `convert` alone checks the field, and `form` describes it to editors.

    `form` is a JSON Schema, in which a part's class stands for that part's schema.
    """

    def __init__(self, convert: Callable[[Any], Any], form: Any) -> None:
        self.convert, self.form = convert, form

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_plain_validator_function(self.convert, metadata={"form": self.form})


def guarded(schema: Any, resolve: Callable[[Any], Any], in_union: bool = False, inside: tuple[str, ...] = ()) -> Any:
    """A core schema that refuses true and NaN as numbers, takes NumPy's values, and stores only hashable ones."""
    if isinstance(schema, list):
        return [guarded(entry, resolve, in_union, inside) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    kind = schema["type"]
    if kind == "definition-ref":  # such as an alias made by `type`; `inside` lists those being written out
        if (name := schema["schema_ref"]) in inside:
            return core_schema.no_info_after_validator_function(freeze, schema)
        written_out = {key: value for key, value in resolve(schema).items() if key != "ref"}
        return guarded(written_out, resolve, in_union, (*inside, name))
    if kind == "json-or-python" and schema["json_schema"]["type"] == "list":  # a Sequence
        return guarded(schema["json_schema"], resolve, in_union, inside)
    schema = schema | {
        key: guarded(schema[key], resolve, kind == "union", inside) for key in _CHILDREN if key in schema
    }
    # Beside other branches, text must not swallow their numbers.
    if kind in _BEFORE and not (in_union and kind == "str"):
        schema = core_schema.no_info_before_validator_function(_BEFORE[kind], schema)
    if kind in _AFTER:
        schema = core_schema.no_info_after_validator_function(_AFTER[kind], schema)
    return schema

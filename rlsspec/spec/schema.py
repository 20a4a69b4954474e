"""A JSON Schema of specs, made from the catalogue, for completion and hover text in editors."""

from inspect import cleandoc
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from rlsspec.spec.plain import plain
from rlsspec.spec.spec import Spec
from rlsspec.terms.catalogue import CATALOGUE, load_installed_terms
from rlsspec.terms.node import Named, Node, keys_of
from rlsspec.terms.scalars import FLAGS, INFINITIES


class _Generator(GenerateJsonSchema):
    """Describes what the fields accept in a file, which is more than their Python types."""

    def function_plain_schema(self, schema: Any) -> Any:
        return _expanded(schema.get("metadata", {}).get("form", {}))

    def bool_schema(self, schema: Any) -> Any:
        return {"anyOf": [{"type": "boolean"}, {"enum": [word for word in FLAGS if word not in ("true", "false")]}]}

    def str_schema(self, schema: Any) -> Any:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def float_schema(self, schema: Any) -> Any:
        number = super().float_schema(schema)
        ends = {"+": {"maximum", "exclusiveMaximum"}, "-": {"minimum", "exclusiveMinimum"}}
        words = [word for word, value in INFINITIES.items() if not ends["+" if value > 0 else "-"] & set(number)]
        return {"anyOf": [number, {"enum": words}]} if words and schema.get("allow_inf_nan", True) else number

    def default_schema(self, schema: Any) -> Any:
        inner, default = self.generate_inner(schema["schema"]), schema.get("default")
        return inner | {"default": plain(default)} if isinstance(default, str | int | float) else inner

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Any:
        return {"not": {}}  # such as a function, which only Python can give

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    """The schema (draft 7) of a spec file, with every term that is defined or installed now."""
    load_installed_terms()
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "rlsspec spec",
        **_map_schema(Spec),
        "definitions": {kind: _kind_schema(parts) for kind, parts in CATALOGUE.items()},
    }
    return _with_references(schema)


def _expanded(form: Any) -> Any:
    """A field's form with each part's class replaced by its schema."""
    if isinstance(form, list):
        return [_expanded(entry) for entry in form]
    if isinstance(form, dict):
        return {key: _expanded(entry) for key, entry in form.items()}
    if not isinstance(form, type) or not issubclass(form, Node):
        return form
    if issubclass(form, Named):
        return {"catalogued": form.kind}  # not yet a $ref, which pydantic would try to follow
    whole = _map_schema(form)
    return {"anyOf": [whole, whole["properties"][form.bare_key]]} if form.bare_key else whole


def _with_references(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_with_references(entry) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _with_references(entry) for key, entry in schema.items()}
    if isinstance(copy.get("catalogued"), str):
        # Draft 7 ignores whatever stands beside a $ref, such as a description.
        copy["allOf"] = [{"$ref": f"#/definitions/{copy.pop('catalogued')}"}]
    return copy


def _map_schema(part: type[Node]) -> dict[str, Any]:
    schema = part.model_json_schema(schema_generator=_Generator)
    properties = {key: schema["properties"][key] for key in keys_of(part)}
    return {
        "type": "object",
        **_hover(part),
        "properties": properties,
        "required": schema.get("required", []),
        "additionalProperties": False,
    }


def _hover(part: type[Node]) -> dict[str, str]:
    text = cleandoc(part.__doc__ or part.__name__)
    return {"description": text.split("\n\n")[0], "markdownDescription": text}


def _kind_schema(parts: dict[str, type[Named]]) -> dict[str, Any]:
    """A bare name, or a map whose `type` decides its other keys."""
    names, bare, cases = [], [], []
    for name, part in sorted(parts.items()):
        named, fields = {"const": name, **_hover(part)}, _map_schema(part)
        names.append(named)
        if not fields["required"]:
            bare.append(named)
        fields["properties"] = {"type": named, **fields["properties"]}
        cases.append({"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": fields})
    mapped = {"type": "object", "required": ["type"], "properties": {"type": {"anyOf": names}}, "allOf": cases}
    return {"anyOf": [*bare, mapped]}

"""The base of every part of a spec. Named parts enter the catalogue by being defined."""

from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import ConfigDict, ValidationError

from rlsspec.errors import SpecError
from rlsspec.terms.catalogue import CATALOGUE, enter, look_up
from rlsspec.terms.faults import Fault, InvalidSpec, WrongKind, hint, invalid, shown
from rlsspec.terms.guards import Checked, guarded
from rlsspec.terms.translation import translate

if TYPE_CHECKING:
    # With pydantic's own, type checkers invent an __init__ for each subclass, and reject Lasso(0.5) and lam=.
    class ModelMetaclass(type):
        def __hash__(cls) -> int: ...

    class BaseModel(metaclass=ModelMetaclass):
        model_config: ClassVar[ConfigDict]
        model_fields: ClassVar[dict[str, Any]]
        model_fields_set: set[str]

        def model_copy(self, *, update: Mapping[str, Any] | None = None) -> Self: ...
        @classmethod
        def model_json_schema(cls, **keywords: Any) -> dict[str, Any]: ...
        @classmethod
        def model_rebuild(cls, *, force: bool = False) -> bool | None: ...
        @classmethod
        def __pydantic_init_subclass__(cls, **keywords: Any) -> None: ...
else:
    from pydantic import BaseModel


class Node(BaseModel):
    """An immutable part of a spec. Positional arguments fill the fields in order, except those marked `kw_only`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, validate_default=True)

    bare_key: ClassVar[str | None] = None  # the key that a bare word, written in place of the whole map, stands for

    def __init__(self, /, *args: Any, **fields: Any) -> None:
        part = type(self)
        keys = keys_of(part)
        given, faults = _by_key(part, args, fields)
        absent = [key for key in _required(part) if key not in given]
        for unknown in [key for key in given if key not in keys]:
            advice = hint(unknown, keys) if keys else f"{_title(part)} takes no other keys."
            absent = [key for key in absent if advice != hint(key, keys)]  # one slip makes one fault
            slip = f"unknown key {shown(unknown)}."
            by_keyword = f"{slip} {hint(unknown, keys.values())}" if keys else ""
            faults.append(Fault((unknown,), f"{slip} {advice}", at_key=True, keyword_text=by_keyword))
            del given[unknown]
        faults += [Fault((), _how_to_add(part, key)) for key in absent]
        try:
            super().__init__(**given)
        except ValidationError as error:
            faults += translate(error, given)
        if faults:
            raise InvalidSpec(faults, part.__name__)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        if handler.field_name:  # inside another part: look the class up when a value comes, not now
            return Checked(partial(build, cls), cls).__get_pydantic_core_schema__(source, handler)
        schema = inner = handler(source)
        while "fields" not in (inner := handler.resolve_ref_schema(inner)):
            inner = inner["schema"]
        inner["fields"] = {name: guarded(field, handler.resolve_ref_schema) for name, field in inner["fields"].items()}
        return schema

    def _values(self) -> tuple[Any, ...]:
        return tuple(self.__dict__[name] for name in keys_of(type(self)).values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash((type(self), self._values()))

    def __repr__(self) -> str:
        part, given = type(self), given_fields(self)
        leading = list(keys_of(part))[:1]
        first = [repr(given.pop(key)) for key in leading if key in _required(part) and key in _positional(part)]
        rest = [f"{keys_of(part)[key]}={value!r}" for key, value in given.items()]
        return f"{part.__name__}({', '.join(first + rest)})"

    __str__ = __repr__

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("_"):
                raise SpecError(f"{type(self).__name__} cannot change. Make a new one, or use Spec.updated.")
            super().__setattr__(name, value)


class Named(Node):
    """A part written as `{type: name, …}`: a loss, a penalty, a constraint or a model."""

    kind: ClassVar[str]
    type_name: ClassVar[str]
    catalogued: ClassVar[bool] = False
    bare_key: ClassVar[str | None] = "type"

    def __init_subclass__(cls, name: str | None = None, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)

    @classmethod
    def __pydantic_init_subclass__(cls, name: str | None = None, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        cls.type_name, cls.catalogued = name or cls.__name__, name is not None
        if name is not None:
            enter(cls.kind, name, cls)

    @classmethod
    def own_fields(cls) -> list[str]:
        """The Python names of the fields that shape it, in order."""
        return list(cls.model_fields)


def build[Part: Node](expected: type[Part], value: Any) -> Part:
    """A part from any of its forms: the object, a map with the YAML's keys, or a bare name."""
    if isinstance(value, expected):
        return value
    named = issubclass(expected, Named)
    if expected.bare_key and (isinstance(value, str) or (named and isinstance(value, type))):
        try:
            return build(expected, {expected.bare_key: value})
        except InvalidSpec as error:
            raise InvalidSpec([fault._replace(place=()) for fault in error.faults]) from None
    if not isinstance(value, Mapping):
        kinds = f"a {expected.kind}'s name or {{type: name, …}}" if issubclass(expected, Named) else "a map of keys"
        raise WrongKind(kinds, value)
    fields = {key if isinstance(key, str) else shown(key): entry for key, entry in value.items()}
    part: Any = _class_named(expected, fields) if issubclass(expected, Named) else expected
    # A map has only the YAML's spelling, as in the schema: `lam` is for Python's keyword arguments.
    faults = []
    for key, name in keys_of(part).items():
        if name != key and name in fields:
            faults.append(Fault((name,), f"unknown key {name!r}. Did you mean {key!r}?", at_key=True))
            fields.setdefault(key, fields.pop(name))
    try:
        built = part(**fields)
    except InvalidSpec as error:
        faults += error.faults
    if faults:
        raise InvalidSpec(faults)
    return built


def _class_named(expected: type[Named], fields: dict[str, Any]) -> type[Named]:
    """The class that a map's `type` names. That key is taken out of the map."""
    if "type" not in fields:
        names = CATALOGUE.get(expected.kind, {})
        words = [word for pair in fields.items() for word in pair if isinstance(word, str) and word in names]
        example = words[0] if words else "name"
        raise invalid(f"a {expected.kind} needs the key 'type'. Write {{type: {example}, …}}.")
    name = fields.pop("type")
    try:
        part = name if isinstance(name, type) else look_up(expected.kind, name)
    except ValueError as error:
        raise invalid(str(error), "type") from None
    if not issubclass(part, expected):
        raise invalid(f"{part.__name__} is not a {expected.__name__}. Choose one that is.", "type")
    return part


@cache
def keys_of(part: type[Node]) -> dict[str, str]:
    """Each field's Python name, by its key in YAML."""
    return {field.alias or name: name for name, field in part.model_fields.items()}


def given_fields(node: Node) -> dict[str, Any]:
    """The values that differ from their defaults, by their keys in YAML."""
    fields = type(node).model_fields
    return {
        key: value
        for (key, name), value in zip(keys_of(type(node)).items(), node._values(), strict=True)
        if fields[name].is_required() or value != fields[name].get_default(call_default_factory=True, validated_data={})
    }


@cache
def _required(part: type[Node]) -> list[str]:
    return [key for key, name in keys_of(part).items() if part.model_fields[name].is_required()]


@cache
def _positional(part: type[Node]) -> list[str]:
    return [key for key, name in keys_of(part).items() if not part.model_fields[name].kw_only]


def _by_key(part: type[Node], args: tuple[Any, ...], fields: dict[str, Any]) -> tuple[dict[str, Any], list[Fault]]:
    positional, faults = _positional(part), []
    if len(args) > len(positional):
        takes = f"{len(positional)} ({', '.join(positional)})" if positional else "none"
        faults.append(Fault((), f"too many positional arguments: got {len(args)}, and it takes {takes}. Use keywords."))
    given = dict(zip(positional, args, strict=False))
    declared = part.model_fields
    for name, value in fields.items():
        key = (declared[name].alias or name) if name in declared else name
        if key in given:
            faults.append(Fault((key,), "must be given only once."))
        given[key] = value
    return given, faults


def _title(part: type[Node]) -> str:
    return part.type_name if issubclass(part, Named) else f"a {part.__name__.lower()}"


def _how_to_add(part: type[Node], key: str) -> str:
    example = f"{{type: {part.type_name}, {key}: …}}" if issubclass(part, Named) else f"{key}: …"
    about = part.model_fields[keys_of(part)[key]].description or ""
    return f"{_title(part)} needs the key {key!r}. Write `{example}`. {about}".rstrip()

"""The base of every part of a spec, and the catalogue that named parts enter by being defined."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

CATALOGUE: dict[str, dict[str, type["Named"]]] = {}


class Node(BaseModel):
    """An immutable part of a spec. Positional arguments fill the fields in order."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    def __init__(self, *args: Any, **fields: Any) -> None:
        if args:
            fields.update(zip(type(self).model_fields, args, strict=False))
        super().__init__(**fields)


class Named(Node):
    """A part written as `{type: name, …}`: a loss, a penalty, a constraint or a model."""

    kind: ClassVar[str]
    type_name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)

    @classmethod
    def __pydantic_init_subclass__(cls, name: str | None = None, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        cls.type_name = name or cls.__name__
        if name is not None:
            CATALOGUE.setdefault(cls.kind, {})[name] = cls

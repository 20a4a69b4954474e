"""The `data:` section of a spec."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from rlsspec.terms.faults import invalid, shown
from rlsspec.terms.fields import FilePath
from rlsspec.terms.guards import Checked
from rlsspec.terms.node import Node
from rlsspec.terms.scalars import as_path, as_text
from rlsspec.terms.sequences import each, is_list


def _as_names(value: Any) -> tuple[str, ...]:
    names = each(as_text, value) if is_list(value) else () if value is None else (as_text(value),)
    for name, count in Counter(names).items():
        if count > 1:
            raise invalid(f"{shown(name)} is listed twice. Remove one.", names.index(name, names.index(name) + 1))
    return names


def _as_target(value: Any) -> str | tuple[str, ...]:
    return _as_names(value) if is_list(value) else as_text(value)


_NAME = {"type": ["string", "number", "boolean"]}
_NAMES = {"anyOf": [_NAME, {"type": "array", "items": _NAME, "uniqueItems": True}, {"type": "null"}]}
Names = Annotated[tuple[str, ...], Checked(_as_names, _NAMES)]
Target = Annotated[str | tuple[str, ...], Checked(_as_target, _NAMES)]


class DataSource(Node):
    """Where the data is, and what its columns are for."""

    bare_key: ClassVar[str | None] = "path"

    path: FilePath | None = Field(
        default=None,
        description="A CSV, TSV, Parquet, .npz or LIBSVM file, or a folder or a glob, relative to the spec.",
    )
    target: Target | None = Field(default=None, description="The column to predict, or a list of them.")
    features: Names | None = Field(
        default=None, description="The input columns. By default, all that have no other use."
    )
    drop: Names = Field(default=(), description="Columns to leave out of the inputs.")
    categorical: Names = Field(default=(), description="Columns to encode by level even though they hold numbers.")
    weights: str | None = Field(default=None, description="The column of sample weights. Weight 2 counts a row twice.")
    offset: str | None = Field(
        default=None, description="A column that is added to the prediction, with no coefficient."
    )
    missing: Literal["error", "drop", "mean"] = Field(
        default="error",
        description="What an empty cell causes: an error, dropping its row, or filling in its column's mean.",
    )
    delimiter: str | None = Field(
        default=None, min_length=1, description="What separates cells. By default it is detected."
    )
    decimal: str | None = Field(default=None, min_length=1, description="The decimal mark, such as ','.")
    thousands: str | None = Field(default=None, description="The mark between groups of digits, such as ','.")
    encoding: str | None = Field(
        default=None, description="The file's text encoding, such as latin-1. By default UTF-8."
    )
    skip: int | None = Field(
        default=None, ge=0, description="How many first lines to leave out, besides the header: a title, or units."
    )

    @field_validator("target", "features")
    @classmethod
    def _not_empty(cls, names: Any) -> Any:
        if names == ():
            raise ValueError("must name at least one column. Add one, or remove the key.")
        return names

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError, ValueError:
            raise ValueError(f"unknown encoding {shown(encoding)}. Try utf-8, utf-16, cp1252 or latin-1.") from None
        return encoding

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.features is not None and self.drop:
            raise invalid("'features' and 'drop' both choose the inputs. Keep one of them.", "drop", at_key=True)
        if self.decimal is not None and self.decimal == self.thousands:
            raise invalid("must differ from the decimal mark.", "thousands")
        return self

    @property
    def file(self) -> Path | None:
        """`path` in the spec file's folder, or in the working directory if it did not come from a file."""
        return None if self.path is None else as_path(self.path).file

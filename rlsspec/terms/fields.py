"""The kinds of value that a term's fields may hold.

Plain annotations work too, with the same errors: `float`, `int`, `bool`, `str`, `Literal`, tuples, maps, unions, and
other parts. `initial: Vector | Penalty` takes a list of numbers or any catalogued penalty, in any of its forms.
"""

from typing import Annotated, Any

from pydantic import Field

from rlsspec.terms.faults import WrongKind
from rlsspec.terms.frozen import FrozenArray
from rlsspec.terms.guards import Checked
from rlsspec.terms.matrices import SPARSE_KEYS, StoredMatrix, as_matrix
from rlsspec.terms.scalars import INFINITIES, as_column, as_path
from rlsspec.terms.sequences import Numbers

_NON_NEGATIVE = Numbers(least=0)
ABOUT_FACTORS = "Each coefficient's weight in the penalty (0 frees it): a number, a list, or a map from columns."


def _as_strength(value: Any) -> float | str:
    if isinstance(value, str) and value == "auto":
        return "auto"
    try:
        return _NON_NEGATIVE.one(value)
    except WrongKind:
        raise WrongKind("a number (0 or more) or auto", value) from None


def list_form(entry: Any) -> dict[str, Any]:
    return {"type": "array", "items": entry, "minItems": 1}


def _per_column_form(number: Any) -> dict[str, Any]:
    two_lists = _map_form(columns=list_form(_COLUMN), values=list_form(number))
    return {"anyOf": [number, list_form(number), {"type": "object", "additionalProperties": number}, two_lists]}


def _map_form(**keys: Any) -> dict[str, Any]:
    return {"type": "object", "properties": keys, "required": list(keys), "additionalProperties": False}


_NUMBER = {"type": "number"}
_AT_LEAST_0 = {"type": "number", "minimum": 0}
_COLUMN = {"anyOf": [{"type": "string"}, _AT_LEAST_0]}
_ROWS = list_form(list_form(_NUMBER))
_SPARSE = _map_form(**{key: {"type": "array", "items": _NUMBER} for key in SPARSE_KEYS})

Number = Annotated[float, Field(allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Strength = Annotated[Any, Checked(_as_strength, {"anyOf": [_AT_LEAST_0, {"const": "auto"}]})]

FilePath = Annotated[str, Checked(as_path, {"type": "string"})]  # stored as a PathText
Column = Annotated[str | int, Checked(as_column, _COLUMN)]  # a name, or a 0-based position in coef
ColumnList = Annotated[tuple[Column, ...], Field(min_length=1)]
ColumnGroups = Annotated[tuple[ColumnList, ...], Field(min_length=1)]

Vector = Annotated[FrozenArray, Checked(Numbers().array, list_form(_NUMBER))]
NonNegativeVector = Annotated[FrozenArray, Checked(_NON_NEGATIVE.array, list_form(_AT_LEAST_0))]
Matrix = Annotated[
    StoredMatrix, Checked(as_matrix, {"anyOf": [_ROWS, list_form(_NUMBER), {"type": "string"}, _SPARSE]})
]

# Each of these is stored as a float, a FrozenArray, or a FrozenMap from columns.
Factors = Annotated[
    Any, Checked(_NON_NEGATIVE.per_column, _per_column_form(_AT_LEAST_0) | {"description": ABOUT_FACTORS})
]
PerColumn = Annotated[Any, Checked(Numbers().per_column, _per_column_form(_NUMBER))]
Limits = Annotated[
    Any, Checked(Numbers(finite=False).per_column, _per_column_form({"anyOf": [_NUMBER, {"enum": list(INFINITIES)}]}))
]

"""The kinds of value that a term's fields may hold."""

from typing import Annotated, Any

from pydantic import Field

Number = float
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Strength = Any  # a number >= 0, or "auto"
Column = str | int  # a name, or a 0-based position in coef
Factors = Any  # a number >= 0, a list of them, or a map from columns
PerColumn = Any  # a finite number, a list of them, or a map from columns
Limits = Any  # the same, with infinity allowed
Matrix = Any  # a nested list, a dense or sparse array, or a file path

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from rlsspec.errors import InfeasibleError, SpecError
from rlsspec.linalg.arrays import Array, column_norms
from rlsspec.linalg.operator import Operator
from rlsspec.terms.columns import Columns
from rlsspec.terms.faults import invalid
from rlsspec.terms.fields import Limits, Matrix
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.interval import Interval
from rlsspec.terms.penalty import Constraint


class Linear(Constraint, name="linear"):
    """lower ≤ A·w ≤ upper, with A the `matrix`, in the data's own units and for each target.

    Equal ends make an equality.

    ```yaml
    constraints: {type: linear, matrix: [[1, 1, 1, 1, 1]], lower: 1, upper: 1}
    ```
    """

    formula: ClassVar[str] = "{lower} ≤ A·w ≤ {upper}"

    matrix: Matrix = Field(description="A, with a row for each condition and a column for each coefficient.")
    lower: Limits | None = Field(default=None, description="The least value of A·w: a number, or one for each row.")
    upper: Limits | None = Field(default=None, description="The greatest value of A·w: a number, or one for each row.")

    @model_validator(mode="after")
    def _has_limits_by_row(self) -> Self:
        if self.lower is None and self.upper is None:
            raise invalid("linear limits nothing. Give 'lower', 'upper' or both.")
        for key in ("lower", "upper"):
            if isinstance(getattr(self, key), Mapping):
                raise invalid("must be a number, or a list with one for each row of the matrix.", key)
        return self

    def blocks(self, columns: Columns) -> list[Block]:
        matrix = columns.on_data_units(columns.matrix(self.matrix))
        rows = matrix.shape[0]
        lower, upper = _by_row(self.lower, -np.inf, rows, "lower"), _by_row(self.upper, np.inf, rows, "upper")
        moves = column_norms(matrix.T) > 0
        empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
        if (unmet := empty | ~moves & ((lower > 0) | (upper < 0))).any():
            row = int(unmet.argmax())
            cause = "" if empty[row] else ", but is 0 for any coefficients"
            raise InfeasibleError(
                f"the linear constraint is infeasible: row {row} of matrix·w must be at least {lower[row]:g} "
                f"and at most {upper[row]:g}{cause}. Widen the limits."
            )
        kept = np.flatnonzero(moves & (np.isfinite(lower) | np.isfinite(upper)))
        if not len(kept):
            return []
        return [Block(Interval(lower=lower[kept, None], upper=upper[kept, None]), Operator(matrix[kept]))]


def _by_row(limits: Any, default: float, rows: int, key: str) -> Array:
    values = np.asarray(default if limits is None else limits, dtype=float)
    if values.ndim and len(values) != rows:
        raise SpecError(f"{key} has {len(values)} values, but the matrix has {rows} rows. Give one for each row.")
    return np.broadcast_to(values, rows)

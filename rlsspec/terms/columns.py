"""What a term needs to know about the data it is bound to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.errors import SpecError, suggestion
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, reciprocal

if TYPE_CHECKING:
    from rlsspec.terms.space import Space


@dataclass(frozen=True)
class Columns:
    """The rows of `coef`. Solvers work on scale·w, so a field in the data's own units must be converted."""

    count: int
    targets: int = 1
    names: Sequence[str] = ()
    categoricals: Mapping[str, Sequence[int]] = field(default_factory=dict)  # each one's levels, as positions
    scale: Array | None = None  # (count, 1) under `standardize`; 0 for a constant column
    read_matrix: Callable[[Any], AnyMatrix] = np.asarray
    residual_target: Array | None = None  # y less the offset, on the scale of the predictions that blocks see
    weights: Array | None = None  # the rows' sample weights, 0 where unlabelled; (1, 1) or (n, 1)
    space: Space | None = None  # for a kernel model, and wherever a term uses unlabelled rows

    def require_space(self) -> Space:
        if self.space is None:
            raise SpecError("this penalty is a function of the model's outputs on the data. Use it in a fit.")
        return self.space

    @cached_property
    def _position_by_name(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def label(self, position: int) -> str:
        """A column, as an error names it."""
        return repr(self.names[position]) if len(self.names) else f"column {position}"

    def positions(self, columns: Iterable[str | int]) -> Indices:
        found: list[int] = []
        for column in columns:
            if not isinstance(column, str):
                if not 0 <= column < self.count:
                    raise SpecError(f"there is no column {column}. Positions run from 0 to {self.count - 1}.")
                found.append(column)
            elif column in self.categoricals:
                found.extend(self.categoricals[column])
            elif column in self._position_by_name:
                found.append(self._position_by_name[column])
            else:
                hint = suggestion(column, [*self.categoricals, *self.names])
                raise SpecError(f"there is no column {column!r}. {hint}")
        return np.array(found, dtype=np.intp)

    def spread(self, values: Any, default: float, field_name: str) -> Array:
        """A number, list or map as one column; a single number keeps the shape (1, 1)."""
        if values is None or isinstance(values, int | float):
            return np.array([[default if values is None else values]], dtype=float)
        if isinstance(values, Mapping):
            column = np.full((self.count, 1), default, dtype=float)
            # A level's own entry wins over its categorical's, whichever is written first.
            for key in sorted(values, key=lambda key: key not in self.categoricals):
                column[self.positions([key])] = values[key]
            return column
        if len(values) != self.count:
            raise SpecError(
                f"{field_name} has {len(values)} values, but there are {self.count} coefficients. "
                "Give one for each, or a map from column names."
            )
        return np.asarray(values, dtype=float).reshape(self.count, -1)

    def matrix(self, value: Any) -> AnyMatrix:
        """A matrix field as a float matrix with one column for each coefficient."""
        matrix = self.read_matrix(value)
        if matrix.ndim == 1:
            matrix = matrix.reshape(1, -1)
        if matrix.shape[1] != self.count:
            raise SpecError(
                f"matrix has {matrix.shape[1]} columns, but there are {self.count} coefficients. Give one for each."
            )
        return matrix

    def to_working(self, values: Array) -> Array:
        """Coefficients or limits in the data's units, as the solvers see them."""
        if self.scale is None:
            return values
        return np.where(self.scale > 0, values, 0.0) * self.scale

    def on_data_units(self, matrix: AnyMatrix) -> AnyMatrix:
        """A matrix meant for coefficients in the data's units, as one that acts on the solvers' coefficients."""
        if self.scale is None:
            return matrix
        scaled = matrix * reciprocal(self.scale).T
        return scaled if isinstance(scaled, np.ndarray) else scaled.tocsr()

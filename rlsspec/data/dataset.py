"""Data ready to be fitted."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rlsspec.data.arrays import check_finite, take_rows
from rlsspec.data.encoding import Encoding
from rlsspec.data.names import POSITIONS, RowNames
from rlsspec.data.table import Table
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices


@dataclass(frozen=True, eq=False)
class Dataset:
    X: AnyMatrix  # a float64 ndarray, a canonical csc_array, or None for a signal
    y: Array  # in an unlabelled row: NaN, or for class labels some other row's label
    labelled: Array | None  # None: every row
    weights: Array | None
    offset: Array | None
    encoding: Encoding
    target_names: tuple[str, ...]
    has_gaps: bool = False  # X holds NaN, to be imputed; only under `missing: mean`
    row_names: RowNames = POSITIONS
    table: Table | None = None
    table_rows: Indices | None = None  # None: all of the table's

    streamed: ClassVar[bool] = False  # the rows are elsewhere, in blocks, and X and y have none

    @property
    def is_labelled(self) -> Array:
        """A flag for each row."""
        return np.ones(len(self.y), dtype=bool) if self.labelled is None else self.labelled

    def rows(self, indices: Array) -> Dataset:
        """The rows at these positions, or under this mask."""
        indices = np.arange(len(self.y))[indices]
        return replace(
            self,
            X=take_rows(self.X, indices),
            y=self.y[indices],
            labelled=take_rows(self.labelled, indices),
            weights=take_rows(self.weights, indices),
            offset=take_rows(self.offset, indices),
            row_names=self.row_names.take(indices),
            table_rows=indices if self.table_rows is None else self.table_rows[indices],
        )

    def row_name(self, index: int) -> str:
        return self.row_names(index)

    def check_finite(self) -> None:
        """Refuse the first infinite cell of X, or the first NaN that is not a gap to impute."""
        if self.X is not None:
            check_finite(self.X, self.encoding.source_names(), self.row_names, allow_gaps=self.has_gaps)

    def column(self, name: str) -> Array:
        """A column of the source table in its own type, such as fold labels or groups."""
        if self.table is None:
            raise DataError(f"there is no column {name!r}, as the data is an array. Pass a frame, or the values.")
        column = self.table[name]
        kept = slice(None) if self.table_rows is None else self.table_rows
        if (empty := column.empty[kept]).any():
            raise DataError(f"{self.row_names.first(empty)}, column {name!r}: the cell is empty. Fill it in.")
        return column.labels()[kept]

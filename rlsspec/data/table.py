"""Named columns, whether from a pandas frame, a polars frame or a file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rlsspec.data.cells import PLAIN, Notation
from rlsspec.data.column import Column
from rlsspec.data.names import POSITIONS, RowNames
from rlsspec.errors import DataError, suggestion
from rlsspec.linalg.arrays import Array, Indices

_LIBRARIES = ("pandas", "polars")


class NoRows(DataError):
    """Nothing is left to fit. In one block of a larger table that is no fault."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    rows: RowNames = POSITIONS
    origin: str = "the frame"
    categorical: frozenset[str] = frozenset()  # declared so by their own type
    doubts: dict[str, str] = field(default_factory=dict)  # why a column is a feature only if `features` lists it
    repeated: frozenset[str] = frozenset()  # names that several columns share

    @classmethod
    def of(cls, columns: Sequence[Column], rows: RowNames, origin: str, **more: Any) -> Table:
        if not columns or not len(columns[0].values):
            raise NoRows(f"{origin} is empty. Give at least one row and one column of data.")
        repeated = frozenset(name for name, count in Counter(c.name for c in columns).items() if count > 1)
        return cls({column.name: column for column in columns}, rows, origin, repeated=repeated, **more)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def __getitem__(self, name: str) -> Column:
        if name not in self.columns:
            word = next((known for known in self.columns if known.casefold() == name.casefold()), name)
            raise DataError(f"{self.origin} has no column {name!r}. {suggestion(word, self.columns)}")
        if name in self.repeated:
            raise DataError(f"{self.origin} has several columns called {name!r}. Rename them, or list it in `drop`.")
        return self.columns[name]

    def filled_rows(self) -> Indices:
        """The rows that are not wholly empty."""
        blank = np.arange(len(self))
        for column in sorted(self.columns.values(), key=lambda column: not column.is_typed):
            blank = blank[replace(column, values=column.values[blank]).blank]
            if not blank.size:
                break
        return np.delete(np.arange(len(self)), blank)

    def take(self, indices: Indices) -> Table:
        """The rows at these increasing positions."""
        if len(indices) == len(self):
            return self
        if not len(indices):
            raise NoRows(f"{self.origin} has only empty rows. Give at least one row of data.")
        rows = self.rows.take(indices)
        columns = {name: replace(c, values=c.values[indices], rows=rows) for name, c in self.columns.items()}
        return replace(self, columns=columns, rows=rows)


def _library(data: Any) -> str:
    return next((name for kind in type(data).__mro__ if (name := kind.__module__.split(".")[0]) in _LIBRARIES), "")


def is_frame(data: Any) -> bool:
    return not isinstance(data, np.ndarray) and bool(_library(data)) and hasattr(type(data), "columns")


def is_series(data: Any) -> bool:
    return not isinstance(data, np.ndarray) and bool(_library(data)) and not hasattr(type(data), "columns")


def series_values(series: Any) -> Array:
    """A typed array where the series has one, else objects with None for empty cells."""
    if _library(series) == "polars":
        plain = series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count())
        return series.to_numpy() if plain else np.fromiter(series.to_list(), object, len(series))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufc":
        return series.to_numpy()
    if series.dtype.kind == "f":
        return series.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.where(np.asarray(series.isna()), np.array(None), np.asarray(series.astype(object)))


def frame_values(frame: Any) -> list[Array]:
    if _library(frame) == "polars":
        return [series_values(series) for series in frame.get_columns()]
    # Columns of one type are taken together: a Series each would take seconds on a wide frame.
    by_type: dict[Any, list[int]] = {}
    for position, dtype in enumerate(frame.dtypes):
        by_type.setdefault(dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else "", []).append(position)
    values = {position: series_values(frame.iloc[:, position]) for position in by_type.pop("", [])}
    for positions in by_type.values():
        values.update(zip(positions, frame.iloc[:, positions].to_numpy().T, strict=True))
    return [values[position] for position in range(len(values))]


def from_frame(frame: Any, notation: Notation = PLAIN, file_name: str | None = None, first_row: int = 0) -> Table:
    if hasattr(type(frame), "collect"):
        frame = frame.collect()
    numbers = first_row + np.arange(len(frame)) if first_row else None
    rows = RowNames(f"{file_name} row", numbers) if file_name else POSITIONS
    names = [str(name).strip() for name in frame.columns]
    columns = [Column(name, values, rows, notation) for name, values in zip(names, frame_values(frame), strict=True)]
    types = {c.name: str(dtype).lower() for c, dtype in zip(columns, frame.dtypes, strict=True) if not c.is_typed}
    categorical = frozenset(name for name, dtype in types.items() if dtype.startswith(("categor", "enum")))
    temporal = ("date", "time", "duration", "period")
    doubts = {name: "holds dates or times" for name, dtype in types.items() if dtype.startswith(temporal)}
    return Table.of(columns, rows, file_name or "the frame", categorical=categorical, doubts=doubts)

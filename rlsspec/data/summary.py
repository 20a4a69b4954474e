"""A first look at a table, for `rlsspec init`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlsspec.data.column import Column, Kind
from rlsspec.data.files import read_file
from rlsspec.data.layout import Dialect
from rlsspec.data.table import Table
from rlsspec.data.targets import Target, target_from_columns, target_from_values
from rlsspec.errors import DataError


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    empty: int  # cells
    levels: tuple[str, ...] = ()  # of a categorical


@dataclass(frozen=True)
class TableSummary:
    rows: int
    columns: tuple[ColumnSummary, ...]  # without the target; none for .npz and LIBSVM files
    width: int  # columns other than the target
    target: str
    target_empty: int
    classes: tuple[str, ...]  # none unless the target looks like class labels

    @property
    def target_is_labels(self) -> bool:
        return bool(self.classes)

    @property
    def drop(self) -> tuple[str, ...]:
        """The columns that a spec should leave out: identifiers, dates and empty ones."""
        return tuple(column.name for column in self.columns if column.kind in ("identifier", "date", "empty"))

    @property
    def has_gaps(self) -> bool:
        """Whether a spec needs `missing` once those are left out."""
        left_out = set(self.drop)
        return bool(self.target_empty) or any(c.empty for c in self.columns if c.name not in left_out)


def describe_table(
    path: Path | str, target: str, dialect: Dialect | None = None, skip: int | None = None
) -> TableSummary:
    data = read_file(Path(path), dialect or Dialect(), (target,), skip)
    if not isinstance(data, Table):
        found = target_from_values(data.target((target,)), True, None, data.rows)
        X = data["X"]
        if X.ndim != 2:
            raise DataError(f"{data.name}: X has shape {X.shape}. Give it two dimensions: rows and columns.")
        return TableSummary(X.shape[0], (), X.shape[1], target, _empty_count(found), _classes(found))
    found = target_from_columns([data[target]], data[target].kind not in ("mixed", "date"), matrix=False)
    columns = tuple(_summarise(data, column) for name, column in data.columns.items() if name != target)
    return TableSummary(len(data), columns, len(columns), target, _empty_count(found), _classes(found))


def _empty_count(target: Target) -> int:
    return 0 if target.empty is None else int(target.empty.sum())


def _classes(target: Target) -> tuple[str, ...]:
    """Text, truth values or two whole numbers. More numbers than two may as well be counts or grades."""
    distinct = np.unique(target.values)
    if distinct.dtype.kind in "iuf" and (len(distinct) != 2 or (distinct != distinct.round()).any()):
        return ()
    return tuple(map(str, distinct.tolist()))


def _summarise(table: Table, column: Column) -> ColumnSummary:
    kind = column.kind
    if column.name in table.categorical and kind != "empty":
        kind = "categorical"
    elif kind not in ("date", "empty") and (
        column.name in table.doubts or (kind == "number" and _numbers_the_rows(column))
    ):
        kind = "identifier"
    return ColumnSummary(column.name, kind, int(column.empty.sum()), column.levels() if kind == "categorical" else ())


def _numbers_the_rows(column: Column) -> bool:
    """Whole numbers, all different, under a name such as `id`. Counting upwards is not enough: years do that."""
    words = column.name.replace("ID", "_id").replace("Id", "_id").replace(" ", "_").lower().split("_")
    if words[-1] not in ("id", "index", "row", "rownames", "key"):
        return False
    values = column.numbers()
    return bool((values == values.round()).all()) and len(np.unique(values)) == len(values)

"""The target, as numbers or class labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlsspec.data.arrays import as_array, check_finite
from rlsspec.data.column import Column
from rlsspec.data.names import RowNames
from rlsspec.data.table import from_frame, is_frame, is_series
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array
from rlsspec.spec.data_source import DataSource

_TEXT_HINT = "If the target holds class labels, set `task: classification`."


@dataclass(frozen=True)
class Target:
    values: Array
    names: tuple[str, ...]
    empty: Array | None = None  # (rows, targets); None when every cell is filled


def target_from_columns(columns: list[Column], labels: bool, *, matrix: bool) -> Target:
    parts = [_class_labels(column) if labels else column.numbers(_TEXT_HINT) for column in columns]
    values = np.column_stack(parts) if matrix else np.ascontiguousarray(parts[0])
    names = tuple(column.name for column in columns)
    if values.dtype.kind == "f":
        check_finite(values, names, columns[0].rows, allow_gaps=True)
    empty = np.column_stack([column.empty for column in columns])
    return Target(values, names, empty if empty.any() else None)


def _class_labels(column: Column) -> Array:
    labels = column.labels()
    # A file's whole numbers are read as floats only because a cell is empty.
    if column.rows_above is not None and labels.dtype.kind == "f" and (abs(labels) < 2**53).all():
        return labels.astype(np.int64) if (labels == labels.round()).all() else labels
    return labels


def target_columns(source: DataSource) -> tuple[str, ...]:
    return (source.target,) if isinstance(source.target, str) else source.target or ()


def target_from_values(y: Any, labels: bool, count: int | None, rows: RowNames, among_words: bool = False) -> Target:
    values = as_array(y, "y")
    if not values.ndim and isinstance(text := values.item(), str):
        raise DataError(f"y is the text {text!r}, not the values. Pass frame[{text!r}], or set `data.target`.")
    if values.ndim not in (1, 2) or not values.size:
        raise DataError(f"y has shape {values.shape}. Give one value for each row, or one column for each target.")
    if count is not None and len(values) != count:
        raise DataError(f"X has {count} rows but y has {len(values)}. Give one target for each row.")
    if values.ndim == 1:
        name = getattr(y, "name", None) if is_series(y) else None
        names: tuple[str, ...] = (str(name or "y"),)
    elif is_frame(y):
        table = from_frame(y)
        return target_from_columns(
            [replace(table[name], among_words=among_words) for name in table.columns], labels, matrix=True
        )
    else:
        names = tuple(f"y{position}" for position in range(values.shape[1]))
    if values.dtype.kind in "biuf" and np.isfinite(values).all():
        return Target(np.ascontiguousarray(values, dtype=None if labels else np.float64), names)
    cells = values.reshape(len(values), -1).T
    columns = [Column(name, column, rows, among_words=among_words) for name, column in zip(names, cells, strict=True)]
    return target_from_columns(columns, labels, matrix=values.ndim == 2)

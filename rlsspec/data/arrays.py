"""Arrays, lists and sparse matrices as checked float64 arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlsspec.data.column import Column
from rlsspec.data.names import RowNames
from rlsspec.data.table import frame_values, is_frame, is_series, series_values
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array

MISSING_FIX = "Fill it in, or set `missing: drop` to leave out such rows or `missing: mean` to use the column's mean."


def is_sparse(data: Any) -> bool:
    return hasattr(type(data), "tocsc")


def as_array(data: Any, what: str) -> Array:
    """Any array-like as an ndarray of its own type; masked cells become empty."""
    if type(data) is np.ndarray:
        return data
    if is_series(data):
        return series_values(data)
    if is_frame(data) and (columns := frame_values(data)):
        return np.column_stack(columns)
    if is_sparse(data):
        return data.toarray()
    if isinstance(data, np.ndarray) and np.any(mask := getattr(data, "mask", False)):
        return np.where(mask, np.nan if data.dtype.kind == "f" else np.array(None), np.asarray(data))
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError(f"the rows of {what} differ in length. Give each row the same number of values.") from None
    # NumPy would turn a NaN among text into the word "nan".
    return np.array(data, dtype=object) if array.dtype.kind == "U" else array


def as_floats(array: Array, what: str, rows: RowNames) -> Array:
    """A vector or matrix as float64, with NaN for empty cells."""
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind not in "OU":
        raise DataError(f"{what} holds {array.dtype} values. Give real numbers.")
    if array.ndim == 1:
        return Column(what, array, rows).numbers()
    hint = "To have text encoded as categories, pass a frame." if what == "X" else ""
    return np.column_stack([Column(f"{what.lower()}{j}", cells, rows).numbers(hint) for j, cells in enumerate(array.T)])


def as_matrix(data: Any, rows: RowNames, what: str = "X") -> AnyMatrix:
    """A contiguous float64 array or a canonical CSC array. Values are not looked at."""
    sparse = type(data) is not np.ndarray and is_sparse(data)
    matrix = data if sparse else as_array(data, what)
    if matrix.ndim != 2:
        if matrix.ndim == 0:
            raise DataError(f"{what} is a {type(data).__name__}. Give an array, a sparse matrix, a frame or a file.")
        hint = f" For a single column use {what}.reshape(-1, 1); for a single row, (1, -1)." * (matrix.ndim == 1)
        raise DataError(f"{what} has shape {matrix.shape}, but it must have two dimensions: rows and columns.{hint}")
    if 0 in matrix.shape:
        raise DataError(f"{what} is empty: its shape is {matrix.shape}. Give at least one row and one column.")
    if sparse:
        return _as_csc(matrix, what)
    matrix = as_floats(matrix, what, rows)
    return matrix if matrix.flags.forc and matrix.flags.aligned else matrix.copy(order="K")


def _as_csc(matrix: Any, what: str) -> AnyMatrix:
    from scipy.sparse import csc_array

    if matrix.dtype.kind not in "biuf":
        raise DataError(f"{what} holds {matrix.dtype} values. Give real numbers.")
    result = csc_array(matrix.astype(np.float64, copy=False))
    if not result.has_canonical_format:
        result = result.copy()  # it may share its arrays with the user's matrix
        result.sum_duplicates()
    return result


def take_rows(matrix: AnyMatrix, indices: Array) -> AnyMatrix:
    if matrix is None:
        return None
    if not isinstance(matrix, np.ndarray):
        return _as_csc(matrix[indices], "X")
    return matrix.T.take(indices, axis=1).T if np.isfortran(matrix) else matrix[indices]


def rows_with_gaps(matrix: AnyMatrix) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.isnan(matrix if matrix.ndim == 1 else matrix.min(axis=1))
    gaps = np.zeros(matrix.shape[0], dtype=bool)
    gaps[matrix.indices[np.isnan(matrix.data)]] = True
    return gaps


def check_finite(
    matrix: AnyMatrix, names: Sequence[str], rows: RowNames, *, allow_gaps: bool = False, fix: str = MISSING_FIX
) -> None:
    """Refuse the first infinite cell, or empty one. A vector counts as one column."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    bad = np.isinf(values) if allow_gaps else ~np.isfinite(values)
    if not bad.any():
        return
    if isinstance(matrix, np.ndarray):
        row, column = divmod(int(np.argmax(bad)), bad.size // len(bad))
        value = matrix.reshape(len(bad), -1)[row, column]
    else:
        entry = np.flatnonzero(bad)[np.argmin(matrix.indices[bad])]
        row, column, value = (
            matrix.indices[entry],
            int(np.searchsorted(matrix.indptr, entry, "right")) - 1,
            values[entry],
        )
    problem = f"the value is missing (empty or NaN). {fix}" if np.isnan(value) else "the value is infinite. Correct it."
    raise DataError(f"{rows(row)}, column {names[column]!r}: {problem}")


def as_row_values(data: Any, what: str, count: int, rows: RowNames) -> Array:
    """Weights or offsets, with one row for each row of data; a single number stands for all."""
    array = as_array(data, what)
    if array.ndim == 0:
        array = np.full(count, array)
    if array.ndim > 2 or len(array) != count or not array.size:
        raise DataError(f"{what} has shape {array.shape}, but the data has {count} rows. Give one value for each row.")
    return as_floats(array, what, rows)

"""A matrix in a spec: dense, sparse, or in a file that is not read until the spec meets its data.

A sparse matrix is written inline by its non-zero entries, with positions from 0; repeated entries add up:

    matrix: {shape: [1, 3], rows: [0, 0], columns: [0, 2], values: [1, -1]}
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix
from rlsspec.terms.faults import InvalidSpec, WrongKind, faults_of, invalid
from rlsspec.terms.frozen import FrozenArray
from rlsspec.terms.scalars import PathText, as_path
from rlsspec.terms.sequences import Numbers, is_list

_LONGEST_SIDE = 100_000_000
SPARSE_KEYS = ("shape", "rows", "columns", "values")


@dataclass(frozen=True, repr=False)
class SparseEntries:
    shape: tuple[int, int]
    rows: FrozenArray
    columns: FrozenArray
    values: FrozenArray

    def __repr__(self) -> str:
        return f"<sparse {self.shape[0]} × {self.shape[1]}>"


@dataclass(frozen=True, repr=False)
class StoredMatrix:
    source: FrozenArray | SparseEntries | PathText

    def load(self, read_file: Callable[[Path], AnyMatrix]) -> AnyMatrix:
        """The matrix as a new ndarray or csr_array of floats, or whatever `read_file` makes of its file."""
        source = self.source
        if isinstance(source, PathText):
            return read_file(source.file)
        if isinstance(source, FrozenArray):
            return np.array(source)
        from scipy import sparse

        positions = np.array(source.rows, dtype=np.intp), np.array(source.columns, dtype=np.intp)
        return sparse.csr_array((np.array(source.values), positions), shape=source.shape)

    def written(self) -> Any:
        """The matrix as a spec gives it."""
        source = self.source
        if not isinstance(source, SparseEntries):
            return source
        rows, columns = np.array(source.rows, dtype=np.intp), np.array(source.columns, dtype=np.intp)
        return dict(zip(SPARSE_KEYS, (source.shape, rows, columns, source.values), strict=True))

    def __repr__(self) -> str:
        return repr(self.source)


def as_matrix(value: Any) -> StoredMatrix:
    if isinstance(value, StoredMatrix):
        return value
    if isinstance(value, str | os.PathLike):
        return StoredMatrix(as_path(value))
    if hasattr(value, "tocoo"):
        value = _entries_of(value)
    if isinstance(value, Mapping):
        return StoredMatrix(_as_sparse(value))
    if not is_list(value):
        raise WrongKind("a matrix (a list of rows, an array or a file's path)", value)
    return StoredMatrix(FrozenArray(np.atleast_2d(Numbers(dimensions=2).array(value))))


def _entries_of(matrix: Any) -> dict[str, Any]:
    """In one order whatever SciPy's format, so that equal matrices make equal specs."""
    if matrix.ndim > 2:
        raise WrongKind("a matrix", matrix)
    rows = (matrix.reshape(1, -1) if matrix.ndim == 1 else matrix).tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo()
    return dict(zip(SPARSE_KEYS, (entries.shape, entries.row, entries.col, entries.data), strict=True))


def _as_sparse(entries: Mapping[Any, Any]) -> SparseEntries:
    if set(entries) != set(SPARSE_KEYS):
        raise invalid(f"must have exactly the keys {', '.join(SPARSE_KEYS)} to be a sparse matrix.")
    lists = {}
    for key, value in entries.items():
        try:
            lists[key] = FrozenArray([]) if is_list(value) and len(value) == 0 else Numbers().array(value)
        except ValueError as error:
            raise InvalidSpec(faults_of(error, key)) from None
    shape = lists["shape"]
    if len(shape) != 2 or not all(side.is_integer() and 1 <= side <= _LONGEST_SIDE for side in shape):
        raise invalid(f"must be two whole numbers from 1 to {_LONGEST_SIDE:,}.", "shape")
    for key, side in zip(("rows", "columns"), shape, strict=True):
        positions = np.asarray(lists[key])
        if len(positions) != len(lists["values"]):
            raise invalid(f"must have one position for each of the {len(lists['values'])} values.", key)
        if (wrong := (positions < 0) | (positions >= side) | (positions % 1 != 0)).any():
            raise invalid(f"must be a whole number from 0 to {int(side) - 1}.", key, int(wrong.argmax()))
    return SparseEntries((int(shape[0]), int(shape[1])), lists["rows"], lists["columns"], lists["values"])

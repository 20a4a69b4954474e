"""Files of unnamed numbers: NumPy's formats and LIBSVM."""

import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlsspec.data.names import RowNames
from rlsspec.errors import DataError, suggestion
from rlsspec.linalg.arrays import AnyMatrix

MOST_COLUMNS = 100_000_000
_LIBSVM_ROW = re.compile(r"^[ \t]*(?:[-+.\deE]+[ \t]+)?(?:qid:\d+[ \t]+)?\d+:[-+.\deE]+(?:[ \t]|$)", re.M)
_FIRST_ROW = re.compile(r"^[ \t]*[^#\s].*", re.M)


@dataclass(frozen=True)
class ArrayFile:
    name: str
    arrays: dict[str, Any]
    rows: RowNames
    first_index: int | None = None  # LIBSVM only

    def __getitem__(self, key: str) -> Any:
        if key not in self.arrays:
            raise DataError(f"{self.name} holds no array called {key!r}. {suggestion(key, self.arrays)}")
        return self.arrays[key]

    def target(self, names: tuple[str, ...]) -> Any:
        if self.first_index is not None or not names:
            return self["y"]
        parts = [self[name] for name in names]
        if len({part.shape for part in parts}) > 1:
            raise DataError(f"{self.name}: the target arrays differ in shape. Give each one value for each row.")
        return parts[0] if len(parts) == 1 else np.column_stack(parts)

    def widened(self, width: int, first_index: int | None) -> AnyMatrix:
        """X for a fit of this width: a LIBSVM file need not use the training file's first or last column."""
        X = self["X"]
        if self.first_index is None:
            return X
        shift = self.first_index - (self.first_index if first_index is None else first_index)
        if shift < 0:
            raise DataError(f"{self.name} counts columns from 0, but the training file counted from 1. Use the same.")
        return type(X)((X.data, X.indices + shift, X.indptr), shape=(X.shape[0], max(width, X.shape[1] + shift)))


def read_numpy(path: Path) -> ArrayFile:
    """A .npy file or a saved sparse matrix gives X. Nothing is unpickled."""
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        if {"format", "shape", "data"} <= arrays.keys():
            from scipy.sparse import load_npz

            matrix = load_npz(path)
            if matrix.format in ("csr", "csc", "bsr"):
                matrix.check_format(full_check=True)
            arrays["X"] = matrix
    except (ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        reason = "it is damaged or holds pickled objects" if "pickle" in str(error) else str(error)
        raise DataError(
            f"{path.name} cannot be read: {reason}. Save plain arrays with numpy.savez, "
            "or a sparse matrix with scipy.sparse.save_npz."
        ) from None
    return ArrayFile(path.name, arrays, RowNames(f"{path.name} row"))


def looks_like_libsvm(text: str) -> bool:
    first = _FIRST_ROW.search(text)
    starts_with_number = first is not None and first.group().lstrip()[0] in "+-.0123456789"
    return starts_with_number and _LIBSVM_ROW.search(text, 0, 100_000) is not None


def read_libsvm(text: str, name: str) -> ArrayFile:
    """Rows of `label index:value …`. Indices count from 1, unless the file uses 0."""
    from array import array

    from scipy.sparse import csr_array

    labels, values, indices, ends, lines = array("d"), array("d"), array("q"), [0], []
    for number, line in enumerate(text.split("\n"), 1):
        if not (items := line.partition("#")[0].split()):
            continue
        try:
            labels.append(np.nan if ":" in items[0] else float(items.pop(0)))
            pairs = [item.split(":") for item in items if not item.startswith("qid:")]
            columns = [int(index) for index, _ in pairs]
            values.extend([float(value) for _, value in pairs])
        except ValueError:
            raise DataError(f"{name} line {number}: write a LIBSVM row as `label index:value index:value …`.") from None
        if columns and (min(columns) < 0 or max(columns) > MOST_COLUMNS or len(set(columns)) < len(columns)):
            raise DataError(f"{name} line {number}: give each index once, between 0 and {MOST_COLUMNS:,}.")
        indices.extend(columns)
        ends.append(len(indices))
        lines.append(number)
    if not indices:
        raise DataError(f"{name} is empty. Give rows of `label index:value …`.")
    positions = np.array(indices)
    first = min(int(positions.min()), 1)
    X = csr_array((np.array(values), positions - first, ends), shape=(len(lines), int(positions.max()) + 1 - first))
    y = np.array(labels)
    whole = (abs(y) < 2**53).all() and (y == y.round()).all()
    rows = RowNames(f"{name} line", np.array(lines))
    return ArrayFile(name, {"X": X, "y": y.astype(np.int64) if whole else y}, rows, first)

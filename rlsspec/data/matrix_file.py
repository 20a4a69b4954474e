"""A matrix that a spec gives as a file."""

from pathlib import Path

from rlsspec.data.arrays import as_matrix, check_finite, is_sparse
from rlsspec.data.cells import PLAIN
from rlsspec.data.features import encode
from rlsspec.data.files import read_file
from rlsspec.data.layout import Dialect
from rlsspec.data.names import DefaultNames
from rlsspec.data.table import Table
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix


def read_matrix(path: Path) -> AnyMatrix:
    """A finite float64 ndarray or csr_array. A vector in a NumPy file stays a vector."""
    data = read_file(path, Dialect())
    if isinstance(data, Table):
        names = [name for index, name in enumerate(data.columns) if index or name not in data.doubts]
        numeric = [PLAIN.number(name) is not None for name in names]
        if any(numeric) and not all(numeric):
            word = names[numeric.index(False)]
            raise DataError(
                f"{path.name}: the first row mixes numbers with {word!r}. Give only numbers, or only names."
            )
        matrix = encode(data, names, {}, drop_first=False)
        check_finite(matrix, names, data.rows, fix="Fill it in.")
        return matrix
    if "X" not in data.arrays and len(data.arrays) != 1:
        raise DataError(f"{path.name} holds {len(data.arrays)} arrays. Save the matrix alone, or call it X.")
    stored = data.arrays["X"] if "X" in data.arrays else next(iter(data.arrays.values()))
    matrix = as_matrix(stored.reshape(1, -1) if stored.ndim == 1 else stored, data.rows, path.name)
    check_finite(matrix, DefaultNames(matrix.shape[1]), data.rows, fix="Fill it in.")
    return matrix.tocsr() if is_sparse(matrix) else matrix.reshape(stored.shape)

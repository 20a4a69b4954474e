"""Array types, and helpers that treat dense and sparse matrices alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Indices = NDArray[np.intp]
type AnyMatrix = Any  # a NumPy array or a SciPy sparse array
type Expression = Any  # a CVXPY expression or constraint; CVXPY is imported only when needed

EPS = float(np.finfo(np.float64).eps)


def dense(matrix: AnyMatrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def inner(a: Array, b: Array) -> float:
    """Σ a·b, where a may be a single number or one column standing for all of b's."""
    if a.size == 1:
        return a.item() * float(b.sum())
    return float(np.vdot(a, b) if a.size == b.size else (a * b).sum())


def weighted_square(weights: Array, a: Array) -> float:
    """Σ weights·a², where the weights broadcast against a."""
    return weights.item() * float(np.vdot(a, a)) if weights.size == 1 else float(np.vdot(weights * a, a))


def norm(a: Array) -> float:
    return float(np.vdot(a, a)) ** 0.5


def column_norms(matrix: AnyMatrix) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.array([norm(matrix)]) if matrix.shape[1] == 1 else np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return np.sqrt(np.asarray(matrix.power(2).sum(axis=0)).ravel())


def reciprocal(a: Array) -> Array:
    """1/a, and 0 where a is 0."""
    if np.count_nonzero(a) == a.size:
        return 1.0 / a
    return np.divide(1.0, a, out=np.zeros(a.shape), where=a != 0)


def column_chunks(columns: Indices, rows: int) -> list[Indices]:
    """The columns in runs whose dense block takes about 16 MB."""
    width = max(1, 2_000_000 // rows)
    return [columns[start : start + width] for start in range(0, len(columns), width)]


def nonzero_rows(matrix: Array) -> Indices:
    return (matrix[:, 0] != 0 if matrix.shape[1] == 1 else (matrix != 0).any(axis=1)).nonzero()[0]


def side_by_side(matrices: list[Array]) -> Array:
    """Like hstack, but each column is contiguous."""
    return matrices[0] if len(matrices) == 1 else np.concatenate([matrix.T for matrix in matrices]).T


def scaled(matrix: AnyMatrix, factors: Array) -> AnyMatrix:
    """The matrix times a row or a column of factors."""
    product = matrix * factors
    return product if isinstance(product, np.ndarray) else product.tocsr()


def matrix_times(matrix: AnyMatrix, w: Array) -> Array:
    """matrix·w with each column contiguous, in the way that BLAS does fastest."""
    count = w.shape[1]
    if count == 1:
        return matrix @ w
    if isinstance(matrix, np.ndarray) and count < 4 and matrix.size >= 200_000:  # repacking costs more than rereading
        return np.array([matrix @ column for column in np.ascontiguousarray(w.T)]).T
    if isinstance(matrix, np.ndarray) and (count >= 32 or (count > 4 and len(matrix) >= 30_000)):
        return (w.T @ matrix.T).T
    return np.asfortranarray(matrix @ w)

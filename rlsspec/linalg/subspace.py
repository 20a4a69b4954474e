"""Factorisations that decide how far a set of columns can be trusted to be independent."""

import numpy as np

from rlsspec.linalg.arrays import Array, column_norms, reciprocal
from rlsspec.linalg.threads import serial_blas

ROUND_OFF = 1e-13  # columns that agree to this relative accuracy count as dependent
_CLEARLY_INDEPENDENT = 1e-10


class ScaledSvd:
    """The SVD of a matrix whose columns are scaled to unit length, less the directions that are only round-off.

    Directions are dropped only across a clear gap in the spectrum. When the singular values run smoothly
    into round-off nobody can tell which are real, and `ambiguous` is set.
    """

    def __init__(self, matrix: Array, blur: Array | None = None) -> None:
        """`blur` is each column's own rounding, as a share of its length."""
        self.norms = norms = column_norms(matrix)
        left, values, right = np.linalg.svd(matrix * reciprocal(norms), full_matrices=False)
        blurred = 0.0 if blur is None else column_norms(right.T * blur[:, None])
        kept = values > ROUND_OFF * values.max(initial=0.0) / 8 + blurred
        self.left, self.values, self.right = left[:, kept], values[kept], right[kept].T
        self.ambiguous = bool(kept.any() and not kept.all() and self.values[-1] < _CLEARLY_INDEPENDENT * values[0])

    def solve(self, y: Array) -> Array:
        """A least squares solution of matrix·w = y."""
        return reciprocal(self.norms)[:, None] * (self.right @ (self.left.T @ y / self.values[:, None]))

    def solve_adjoint(self, r: Array) -> Array:
        """The smallest u with matrixᵀ·u = r."""
        return self.left @ (self.right.T @ (reciprocal(self.norms)[:, None] * r) / self.values[:, None])

    def null_space(self) -> Array:
        basis = np.linalg.qr(self.right, mode="complete")[0][:, len(self.values) :]
        basis[np.abs(basis) < ROUND_OFF / 8] = 0.0  # or dividing by a tiny norm would blow round-off up
        return basis / np.where(self.norms > 0, self.norms, 1.0)[:, None]


def trusted_cholesky(gram: Array, largest_condition: float) -> Array | None:
    """The upper Cholesky factor, or None if the matrix, scaled to a unit diagonal, is conditioned worse than given."""
    from scipy.linalg import lapack

    scale = np.sqrt(np.abs(gram.diagonal()))
    if not scale.size or not scale.all():
        return None
    unit = gram * (1 / scale)
    unit *= 1 / scale[:, None]
    size = lapack.dlange("1", unit.T)
    try:
        factor = np.linalg.cholesky(unit).T
    except np.linalg.LinAlgError:
        return None
    inverse_condition, _ = lapack.dpocon(factor, size)
    factor *= scale
    return factor if inverse_condition * largest_condition >= 1 else None


def cholesky_solve(factor: Array, target: Array) -> Array:
    from scipy.linalg import blas, lapack

    if target.size == len(target) > 0:  # LAPACK would repack the whole factor for the one column
        return blas.dtrsv(factor, blas.dtrsv(factor, target.ravel(), trans=1)).reshape(target.shape)
    with serial_blas(target.size * len(target)):
        solution: Array = lapack.dpotrs(factor, target)[0]
    return solution


def least_norm_solution(matrix: Array, target: Array) -> Array:
    """The smallest d with matrixᵀ·d = target, as far as the columns are independent."""
    if (factor := trusted_cholesky(matrix.T @ matrix, 1e10)) is not None:
        return matrix @ cholesky_solve(factor, target)
    return ScaledSvd(matrix).solve_adjoint(target)

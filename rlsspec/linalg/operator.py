"""The linear map A_k between the coefficients and a penalty or constraint."""

from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, dense, reciprocal
from rlsspec.linalg.subspace import ScaledSvd

_LARGEST_DENSE_SVD = 4_000_000


class Operator:
    """A matrix, dense or sparse. Subclasses with structure override the last three members with faster ones."""

    def __init__(self, matrix: AnyMatrix) -> None:
        self.matrix = matrix

    @property
    def rows(self) -> int:
        return int(self.matrix.shape[0])

    def apply(self, w: Array) -> Array:
        return self.matrix @ w

    def adjoint(self, u: Array) -> Array:
        return self._transpose @ u

    @cached_property
    def _transpose(self) -> AnyMatrix:
        return self.matrix.T

    @cached_property
    def norms(self) -> Array:
        return column_norms(self.matrix)

    @cached_property
    def _svd(self) -> ScaledSvd:
        return ScaledSvd(dense(self.matrix), self.norms)

    @property
    def invertible(self) -> bool:
        """Whether `null_space` and `solve_adjoint` are cheap enough to use."""
        rows, columns = self.matrix.shape
        return bool(max(rows, columns) * columns <= _LARGEST_DENSE_SVD)

    @cached_property
    def null_space(self) -> AnyMatrix:
        """Columns that span the w with A·w = 0."""
        return self._svd.null_space()

    def solve_adjoint(self, r: Array) -> Array:
        """A small u with Aᵀu = r, for an r orthogonal to the null space."""
        svd = self._svd
        return svd.left @ ((svd.right.T @ (reciprocal(self.norms)[:, None] * r)) / svd.values[:, None])


class Selection(Operator):
    """Picks rows of w, with repeats allowed."""

    def __init__(self, picked: Array, columns: int) -> None:
        from scipy import sparse

        self.picked = picked
        self.counts = np.bincount(picked, minlength=columns)
        entries = (np.ones(len(picked)), picked, np.arange(len(picked) + 1))
        super().__init__(sparse.csr_array(entries, shape=(len(picked), columns)))

    def apply(self, w: Array) -> Array:
        return w[self.picked]

    def solve_adjoint(self, r: Array) -> Array:
        return r[self.picked] / self.counts[self.picked, None]

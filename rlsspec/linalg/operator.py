"""The linear map A_k between the coefficients and a penalty or constraint."""

from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, dense
from rlsspec.linalg.subspace import ScaledSvd

_LARGEST_DENSE_SVD = 4_000_000


class Operator:
    """A matrix, dense or sparse. Subclasses with structure override members with faster ones."""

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
    def _absolute(self) -> AnyMatrix:
        return abs(self.matrix)

    def magnitude(self, w: Array) -> Array:
        """The size of the terms that `apply` adds up, which sets its round-off."""
        return self._absolute @ np.abs(w)

    def adjoint_magnitude(self, u: Array) -> Array:
        """The same for `adjoint`, were every entry of u as large as the typical one."""
        return self._absolute.T @ np.maximum(np.abs(u), np.abs(u).mean(axis=0))

    def has_prox(self, function: Any) -> bool:
        """Whether `prox` knows this function composed with this operator."""
        return False

    def prox(self, function: Any, v: Array, step: float) -> Array:
        raise NotImplementedError

    @cached_property
    def _svd(self) -> ScaledSvd:
        return ScaledSvd(dense(self.matrix))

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
        return self._svd.solve_adjoint(r)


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

    def has_prox(self, function: Any) -> bool:
        return bool(self.counts.max() <= 1 and function.can("prox"))

    def prox(self, function: Any, v: Array, step: float) -> Array:
        result = v.copy()
        result[self.picked] = function.prox(v[self.picked], step)
        return result

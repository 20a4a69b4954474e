"""The protocol of the matrix that maps coefficients to predictions."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_chunks


class Design(ABC):
    """An n × p matrix, however it is stored. Row weights have shape (1, 1) or (n, 1)."""

    shape: tuple[int, int]
    norms: Array  # of the columns; with sample weights, √n times their weighted root mean square
    is_sparse = False
    is_identity = False
    is_kernel = False  # a kernel matrix, whose `adjoint` is taken in the kernel's own inner product
    is_streamed = False  # its rows stand in for others, which the loss reads block by block
    stands_for: int | None = None  # the number of rows in the data, where these only have the same moments
    has_gram = False  # whether `gram` costs nothing

    @property
    def observations(self) -> int:
        return self.stands_for or self.shape[0]

    @abstractmethod
    def apply(self, w: Array) -> Array:
        """X·w for a (p, k) matrix."""

    @abstractmethod
    def adjoint(self, u: Array) -> Array:
        """Xᵀu for an (n, k) matrix."""

    def precise_adjoint(self, u: Array) -> Array:
        """The same in extended precision, where that is cheap. Its error is what limits ill-conditioned fits."""
        return self.adjoint(u)

    @abstractmethod
    def explicit(self, picked: Indices | None = None) -> tuple[AnyMatrix, Array]:
        """A new matrix and a row which, taken from each of its rows, give the picked columns. Sparse stays sparse."""

    def columns(self, picked: Indices | None = None) -> Array:
        """The picked columns as a new dense matrix."""
        matrix, shift = self.explicit(picked)
        return matrix if isinstance(matrix, np.ndarray) else matrix.toarray() - shift

    def gram(self, weights: Array, picked: Indices | None = None) -> Array:
        """Xᵀ·diag(weights)·X on the picked columns."""
        return cross_product(self.explicit(picked), None, weights)

    def row_gram(self, column_weights: Array) -> Array:
        """X·diag(column_weights)·Xᵀ."""
        rows, columns = self.shape
        if self.is_sparse:
            matrix, shift = self.explicit()
            weighted = column_weights[:, 0] * shift
            lean = matrix @ weighted
            return (
                cross_product((matrix.T, np.zeros(0)), None, column_weights) - lean - lean[:, None] + shift @ weighted
            )
        gram = np.zeros((rows, rows))
        for chunk in column_chunks(np.arange(columns), min(rows, 500)):
            check_clock()
            block = self.columns(chunk)
            block *= np.sqrt(column_weights[chunk].T)
            gram += block @ block.T
        return gram

    def unit_columns(self) -> Array | None:
        """A dense design's columns and then a constant one, each of length 1 or 0, in single precision."""
        return None

    @property
    def blur(self) -> Array:
        """The rounding in each column's values, as a share of its length. Centring magnifies it."""
        return np.zeros(self.shape[1])

    @property
    def given_spread(self) -> Array:
        """Each column's spread in the data's own units."""
        return self.norms / self.shape[0] ** 0.5

    @cached_property
    def memo(self) -> dict[object, Any]:
        """For what is costly to work out about this matrix and holds all along a path."""
        return {}


def cross_product(left: tuple[AnyMatrix, Array], right: tuple[AnyMatrix, Array] | None, weights: Array) -> Array:
    """Aᵀ·diag(weights)·B for two results of `explicit`; B is A if None."""
    (a, a_shift), (b, b_shift) = left, right or left
    if isinstance(a, np.ndarray):
        if weights.size == 1:
            return weights.item() * (a.T @ b)
        if right is None:
            a = a * np.sqrt(weights)
            return a.T @ a
        return (a * weights).T @ b
    row_weights = np.broadcast_to(weights, (a.shape[0], 1))
    product = weights.item() * (a.T @ b).toarray() if weights.size == 1 else ((a * row_weights).T @ b).toarray()
    if a_shift.any() or b_shift.any():
        s = row_weights[:, 0]
        product -= np.outer(a_shift, s @ b - s.sum() * b_shift) + np.outer(s @ a, b_shift)
    return product


class IdentityDesign(Design):
    """The `signal` model: each coefficient is its own row's prediction."""

    is_sparse = True
    is_identity = True

    def __init__(self, size: int) -> None:
        self.shape = (size, size)
        self.norms = np.broadcast_to(1.0, size)

    def apply(self, w: Array) -> Array:
        return w

    def adjoint(self, u: Array) -> Array:
        return u

    def explicit(self, picked: Indices | None = None) -> tuple[AnyMatrix, Array]:
        from scipy import sparse

        matrix = sparse.eye_array(self.shape[0], format="csc")
        matrix = matrix if picked is None else matrix[:, picked]
        return matrix, np.zeros(matrix.shape[1])

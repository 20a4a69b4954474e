"""The kernel matrix of the training rows, as a design."""

import os
from collections.abc import Callable
from functools import cached_property

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, AnyMatrix, Array, Indices, matrix_times, nonzero_rows, norm
from rlsspec.linalg.design import Design
from rlsspec.linalg.kernel_function import KernelFunction

_REMEMBERED_ENTRIES = 4_000_000


def cache_bytes() -> int:
    """The most memory that stored rows of one kernel matrix may take."""
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8e9
    return int(min(3.6e9, installed / 2))


class KernelDesign(Design):
    """f = K·w. Gradients are taken in the inner product ⟨a, b⟩ = aᵀKb, in which the adjoint of K is the identity.

    Nothing is stored until a product with most of K is asked for. Then as many rows are kept as `cache_bytes` allows.
    """

    is_kernel = True

    def __init__(self, kernel: KernelFunction, points: AnyMatrix, centres: AnyMatrix, matrix: Array | None = None):
        """`centres` are the `points` themselves, except under `precomputed`. A `matrix` stands in for both."""
        self.kernel, self.points, self.centres = kernel, points, centres
        self.size = points.shape[0]
        self.shape = (self.size, self.size)
        self._stored = matrix
        self._products: dict[bytes, Array] = {}
        self._room = _REMEMBERED_ENTRIES // self.size
        self._latest: tuple[Array, Array] | None = None  # a w and its product
        # factors·K[rows], from a solver that keeps rows of K. Products then compute no entry a second time.
        self.from_kept_rows: Callable[[Indices, Array], Array] | None = None

    @cached_property
    def diagonal(self) -> Array:
        if self.is_stored:
            return self.matrix.diagonal().copy()
        return self.kernel.diagonal(self.points, self.centres)

    @cached_property
    def norms(self) -> Array:  # type: ignore[override]
        return np.sqrt(np.maximum(self.diagonal, 0.0))

    @property
    def is_stored(self) -> bool:
        return self._stored is not None and len(self._stored) == self.size

    @property
    def fits(self) -> bool:
        """Whether `matrix` may be asked for."""
        return self.is_stored or 8 * self.size**2 <= cache_bytes()

    @property
    def matrix(self) -> Array:
        """All of K, shared and not to be changed."""
        assert self.fits
        return self._leading_rows()

    def _leading_rows(self) -> Array:
        if self._stored is None:
            stored = np.empty((min(self.size, cache_bytes() // (8 * self.size)), self.size))
            self._stored = self.kernel.block(self.points[: len(stored)], self.centres, stored)
        return self._stored

    def block(self, rows: Indices | slice, columns: Indices | slice = slice(None)) -> Array:
        """K[rows][:, columns], not to be changed."""
        if not self.is_stored:
            return self.kernel.block(self.points[rows], self.centres[columns])
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.matrix[rows, columns]
        return self.matrix[np.ix_(rows, columns)]

    @property
    def _through_points(self) -> bool:
        return self.kernel.name == "linear" and self.points.size < self.size**2

    def multiply(self, w: Array) -> Array:
        """K·w, for a w that will not come again."""
        if self._through_points:
            return self.kernel.times(self.points, self.centres, w)
        used = nonzero_rows(w)
        if self.is_stored and len(used) * 8 < self.size:
            return self.matrix[used].T @ w[used]
        if not self.is_stored and self.from_kept_rows is not None:
            return np.column_stack([self.from_kept_rows(np.flatnonzero(c), c[c != 0]) for c in w.T])
        if not self.is_stored and len(used) * (2 if self._stored is None else 8) <= self.size:
            return self.kernel.times(self.points, self.centres[used], w[used])
        stored = self._leading_rows()
        if self.is_stored:
            return matrix_times(stored, w)
        rest = self.kernel.times(self.points[len(stored) :], self.centres[used], w[used])
        return np.vstack([matrix_times(stored, w), rest])

    def apply(self, w: Array) -> Array:
        """The loss, the ridge and a graph term all ask for the same product, so the latest ones are remembered."""
        keys = [column.tobytes() for column in w.T]
        self._room = max(self._room, 3 * len(keys))  # a batch, and the duals of each of its members
        if len(self._products) + len(keys) > self._room and set(keys) - self._products.keys():
            self._products = {key: self._products[key] for key in keys if key in self._products}
        known = self._products
        if new := [index for index, key in enumerate(keys) if key not in known]:
            known.update(zip((keys[index] for index in new), self.multiply(w[:, new]).T, strict=True))
        self._latest = w.copy(), np.column_stack([known[key] for key in keys])
        return self._latest[1].copy()

    def squared_norm(self, w: Array) -> float:
        """Σ wᵀKw over the columns."""
        if self._through_points:
            return float(np.square(self.points.T @ w).sum())
        if self._latest is not None and self._latest[0].shape == w.shape and (length := norm(self._latest[0])):
            # At the optimum the dual is a multiple of the coefficients, but for a rest that the trace bounds.
            near, image = self._latest
            multiple = float(np.vdot(near, w)) / length**2
            rest = w - multiple * near
            square = multiple * float(np.vdot(w + rest, image))
            if norm(rest) ** 2 * self.diagonal.sum() <= EPS * square:
                return square
        return max(float(np.vdot(w, self.apply(w))), 0.0) if w.any() else 0.0

    def adjoint(self, u: Array) -> Array:
        return u

    def explicit(self, picked: Indices | None = None) -> tuple[AnyMatrix, Array]:
        check_clock()
        columns = np.array(self.block(slice(None) if picked is None else picked).T)
        return columns, np.zeros(columns.shape[1])

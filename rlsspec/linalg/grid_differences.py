"""Differences along every axis of a row-major grid."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, reciprocal
from rlsspec.linalg.differences import at_least_typical, pair_sums, polynomials, running_sums, spread_back
from rlsspec.linalg.operator import Operator


class GridDifferences(Operator):
    """One axis's rows follow another's or, if `by_cell`, each cell has a row for each axis, which is 0 past the edge.

    Only the `axes` that are longer than the order have any differences.
    """

    def __init__(self, shape: Sequence[int], order: int = 1, by_cell: bool = False) -> None:
        self.shape, self.order, self.by_cell = tuple(shape), order, by_cell
        self.size = math.prod(shape)
        self.axes = [axis for axis, length in enumerate(shape) if length > order]
        self._counts = [self.size // shape[axis] * (shape[axis] - order) for axis in self.axes]

    @property
    def rows(self) -> int:
        return self.size * len(self.axes) if self.by_cell else sum(self._counts)

    def split(self, rows: Array) -> list[Array]:
        """A view of each axis's rows as a grid, with that axis swapped to the front and the targets last."""
        if self.by_cell:
            cells = rows.reshape(*self.shape, len(self.axes), -1)
            return [cells[..., place, :].swapaxes(0, axis)[: -self.order] for place, axis in enumerate(self.axes)]
        return [
            part.reshape(*self.shape[:axis], -1, *self.shape[axis + 1 :], rows.shape[1]).swapaxes(0, axis)
            for axis, part in zip(self.axes, np.split(rows, np.cumsum(self._counts)[:-1]), strict=True)
        ]

    def join(self, parts: Sequence[Array]) -> Array:
        """The inverse of `split`."""
        rows = np.zeros((self.rows, parts[0].shape[-1]), dtype=parts[0].dtype)
        for view, part in zip(self.split(rows), parts, strict=True):
            view[...] = part
        return rows

    def along_axes(self, w: Array) -> list[Array]:
        grid = w.reshape(*self.shape, -1)
        return [grid.swapaxes(0, axis) for axis in self.axes]

    @cached_property
    def ends(self) -> tuple[Indices, Indices]:
        """The first and the last cell of each row."""
        cells = self.along_axes(np.arange(self.size))
        first, last = [c[: -self.order] for c in cells], [c[self.order :] for c in cells]
        return self.join(first)[:, 0], self.join(last)[:, 0]

    @cached_property
    def matrix(self) -> AnyMatrix:
        from scipy import sparse

        first, last = self.ends
        rows = np.flatnonzero(last > first)
        columns = first[rows, None] + ((last - first)[rows, None] // self.order) * np.arange(self.order + 1)
        values = np.tile(spread_back(np.ones(1), self.order), len(rows))
        return sparse.csr_array((values, (rows.repeat(self.order + 1), columns.ravel())), shape=(self.rows, self.size))

    def apply(self, w: Array) -> Array:
        return self.join([np.diff(grid, self.order, axis=0) for grid in self.along_axes(w)])

    def magnitude(self, w: Array) -> Array:
        return self.join([pair_sums(grid, self.order) for grid in self.along_axes(np.abs(w))])

    def _spread_back(self, u: Array, combine: np.ufunc) -> Array:
        total = np.zeros((self.size, u.shape[1]))
        for view, part in zip(self.along_axes(total), self.split(u), strict=True):
            view += spread_back(part, self.order, combine)
        return total

    def adjoint(self, u: Array) -> Array:
        return self._spread_back(u, np.subtract)

    def adjoint_magnitude(self, u: Array) -> Array:
        return self._spread_back(at_least_typical(u), np.add)

    @property
    def invertible(self) -> bool:
        return True

    @cached_property
    def null_space(self) -> AnyMatrix:
        return reduce(np.kron, [polynomials(length, self.order) for length in self.shape])

    def solve_adjoint(self, r: Array) -> Array:
        smallest = self.apply(self._potential(r))
        return smallest + self._by_running_sums(r - self.adjoint(smallest))

    def _potential(self, r: Array) -> Array:
        """A solution of AᵀA·x = r, for which the cosine transform diagonalises first differences."""
        from scipy import fft

        if self.order > 1:
            return np.zeros_like(r)
        axes = range(len(self.shape))
        spectra = [4 * np.sin(np.pi / 2 * np.arange(length) / length) ** 2 for length in self.shape]
        waves = fft.dctn(r.reshape(*self.shape, -1), axes=axes)
        return fft.idctn(waves * reciprocal(reduce(np.add.outer, spectra))[..., None], axes=axes).reshape(r.shape)

    def _by_running_sums(self, r: Array) -> Array:
        """Sweeps r to the far face along each axis in turn."""
        left, parts = r.copy(), []
        for view in self.along_axes(left):
            parts.append(running_sums(view, self.order))
            view -= spread_back(parts[-1], self.order)
        return self.join(parts)

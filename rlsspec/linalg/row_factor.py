"""A triangular factor of some rows, which can be merged with others without the rows: a QR by blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_norms, dense, reciprocal
from rlsspec.linalg.subspace import ROUND_OFF, trusted_cholesky

_ENTRIES_A_STEP = 50_000  # few enough to stay in the cache between the copy and the product
_CLEAR = 1e-10
_LARGEST_CONDITION = 3e5  # within which a Gram matrix gives every sum of squares to about 1e-10, relative


@dataclass(frozen=True, eq=False)
class RowFactor:
    """The R of √weights·[1, [X y] − origin]. Its first row holds the means, and the rest the centred columns."""

    count: int
    origin: Array  # near the mean, so that huge means cost no digits; a constant column's exact value
    triangle: Array

    @classmethod
    def of(cls, X: AnyMatrix, y: Array, weights: Array | None, rows: Indices) -> Self:
        """Of the chosen rows: through their Gram matrix where that loses nothing, else by Householder's QR."""
        X = X if isinstance(X, np.ndarray) else X.tocsr()
        sample = np.hstack([dense(X[rows[:64]]), y[rows[:64]]])
        origin = sample[0] + (sample - sample[0]).mean(axis=0)
        width, inner = len(origin) + 1, slice(1, X.shape[1] + 1)
        outer = np.r_[0, inner.stop : width]
        squares, edges, corner = np.zeros((X.shape[1],) * 2), np.zeros((len(outer), X.shape[1])), 0.0
        for part, ends in _chunks(X, y, weights, rows, origin):
            squares += part.T @ part
            edges += ends.T @ part
            corner += ends.T @ ends
        gram = np.empty((width, width))
        gram[inner, inner], gram[np.ix_(outer, outer)] = squares, corner
        gram[outer, inner], gram[inner, outer] = edges, edges.T
        if not np.isfinite(gram).all():
            return cls(len(rows), origin, np.diag(gram.diagonal()))
        live = np.flatnonzero(gram.diagonal())
        if (factor := trusted_cholesky(gram[np.ix_(live, live)], _LARGEST_CONDITION)) is not None:
            triangle = np.zeros((len(live), width))
            triangle[:, live] = factor
        else:
            chunks = _chunks(X, y, weights, rows, origin)
            triangles = [_triangle([ends[:, :1], part, ends[:, 1:]], axis=1) for part, ends in chunks]
            while len(triangles) > 1:  # in a chain, round-off would grow with the number of rows
                triangles = [_triangle(triangles[start : start + 8]) for start in range(0, len(triangles), 8)]
            triangle = triangles[0]
        return cls(len(rows), origin, triangle)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        origin, stack = parts[0].origin, []
        for part in parts:
            stack.append(part.triangle.copy())
            stack[-1][0, 1:] += part.triangle[0, 0] * (part.origin - origin)
        return cls(sum(part.count for part in parts), origin, _triangle(stack))

    @property
    def weight(self) -> float:
        return float(self.triangle[0, 0] ** 2)

    @property
    def shift(self) -> Array:
        """The mean, less the origin."""
        return self.triangle[0, 1:] / self.triangle[0, 0]

    @property
    def mean(self) -> Array:
        return self.origin + self.shift

    @property
    def spread(self) -> Array:
        """A matrix whose Gram matrix is the weighted covariance."""
        return self.triangle[1:, 1:] / abs(self.triangle[0, 0])

    def tidied(self, columns: int) -> Self:
        """With exact dependence among the first columns, such as a set of dummies, rid of the merges' round-off."""
        block = self.triangle[1:, 1 : columns + 1]
        norms = column_norms(block)
        if not block.size or (np.abs(block.diagonal()) > _CLEAR * norms[: min(block.shape)]).all():
            return self
        left, values, right = np.linalg.svd(block * reciprocal(norms), full_matrices=False)
        noise = values <= ROUND_OFF * values[0]
        if (values[~noise] < _CLEAR * values[0]).any():  # with no gap, nobody can tell which is round-off
            return self
        triangle = self.triangle.copy()
        triangle[1:, 1 : columns + 1] -= (left[:, noise] * values[noise]) @ right[noise] * norms
        return replace(self, triangle=triangle)


def _chunks(
    X: AnyMatrix, y: Array, weights: Array | None, rows: Indices, origin: Array
) -> Iterator[tuple[Array, Array]]:
    """√weights·(X − origin), in a buffer that is used again, and √weights·[1, y − origin]."""
    columns = X.shape[1]
    step = min(len(rows), max(4 * columns, _ENTRIES_A_STEP // columns))
    buffer, origins = np.empty((step, columns)), np.tile(origin[:columns], (step, 1))
    ends = np.column_stack([np.ones(len(rows)), y[rows] - origin[columns:]])
    roots = None if weights is None else np.sqrt(weights[rows])[:, None]
    for start in range(0, len(rows), step):
        span = slice(start, start + step)
        part = buffer[: len(rows[span])]
        if isinstance(X, np.ndarray) and X.flags.c_contiguous:
            X.take(rows[span], axis=0, out=part, mode="clip")  # the default mode copies twice
        else:
            part[:] = dense(X[rows[span]])
        part -= origins[: len(part)]
        if roots is not None:
            part *= roots[span]
            ends[span] *= roots[span]
        yield part, ends[span]


def _triangle(parts: list[Array], axis: int = 0) -> Array:
    return np.asarray(np.linalg.qr(np.concatenate(parts, axis=axis), mode="r"))


def level_basis(size: int) -> Array:
    """A square matrix whose first column is 1, and whose columns are orthogonal with a mean square of 1."""
    mirror = np.full(size, size**-0.5)
    mirror[0] += 1
    return size**0.5 * (np.outer(mirror, mirror / mirror[0]) - np.eye(size))


def rows_like(spread: Array) -> Array:
    """One more row than `spread` has, with mean 0 and its Gram matrix as their covariance."""
    return level_basis(len(spread) + 1)[:, 1:] @ spread

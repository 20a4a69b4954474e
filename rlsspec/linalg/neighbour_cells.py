"""Exact nearest neighbours among many dense rows.

The rows are split into compact cells, and each pair of cells meets once, unless their boxes lie too far apart. A
product in single precision, with a margin for its round-off, picks the pairs of rows that are then measured exactly.
"""

from collections.abc import Iterator

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, Array, Indices
from rlsspec.linalg.distances import squared_lengths
from rlsspec.linalg.neighbour_kernel import select, to_single
from rlsspec.linalg.threads import workers

_CELL = 384  # rows: a multiple of the SIMD loops' stride, whose square of products fits the second cache
_AXES, _SAMPLE = 8, 500
_CELLS_A_THREAD = 8


def _leading_coordinates(X: Array) -> Array:
    """The rows along a few orthonormal directions of wide spread, where no distance is longer than it truly is."""
    if X.shape[1] <= _AXES:
        return X
    sample = X[:: len(X) // _SAMPLE + 1]
    sample = sample / (np.abs(sample).max() or 1.0)
    axes = np.random.default_rng(0).standard_normal((X.shape[1], _AXES))
    for _ in range(6):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return X @ axes


def _tree_order(coordinates: Array, rows: Indices) -> Indices:
    """The leaves of a binary tree, in which every left branch holds a power of two of whole cells."""
    if len(rows) <= _CELL:
        return rows
    values, left = coordinates[rows], _CELL << ((len(rows) - 1) // _CELL).bit_length() - 1
    rows = rows[np.argpartition(values[:, values.var(axis=0).argmax()], left)]
    return np.concatenate([_tree_order(coordinates, rows[:left]), _tree_order(coordinates, rows[left:])])


class CellSearch:
    def __init__(self, X: Array, count: int) -> None:
        size, width = X.shape
        centred = X - X.mean(axis=0)
        coordinates = _leading_coordinates(centred)
        self._names = names = _tree_order(coordinates, np.arange(size))
        self._starts = starts = np.arange(0, size, _CELL)
        self._low, self._high = (end.reduceat(coordinates[names], starts) for end in (np.minimum, np.maximum))
        self._box_error = 8 * EPS * (width + 4) * np.maximum.reduceat(squared_lengths(centred)[names], starts)
        self._scale = 0.5 / max(float(centred.max()), -float(centred.min()), 1e-140)
        del centred, coordinates
        self._points = np.ascontiguousarray(X[names], dtype=float)
        self._slack = float(np.finfo(np.float32).eps) * (width + 8)  # twice the worst round-off, by the lengths
        self._reach = np.full(size, np.inf, np.float32)
        self._distances, self._nearest = np.full((size, count), np.inf), np.full((size, count), size, np.intp)
        self.multiplied = self.measured = 0  # pairs of rows

    def run(self) -> tuple[Indices, Array]:
        """Each row's nearest rows and their squared distances, in no order."""
        with workers(len(self._starts) // _CELLS_A_THREAD) as (pool, threads):
            for pairs in self._rounds():
                check_clock()
                shares = [pairs[thread::threads] for thread in range(min(threads, len(pairs)))]
                for multiplied, measured in (pool.map if pool else map)(self._meet, shares):
                    self.multiplied, self.measured = self.multiplied + multiplied, self.measured + measured
        places = np.argsort(self._names)
        return self._nearest[places], self._distances[places]

    def _rounds(self) -> Iterator[list[list[int]]]:
        """The first rows of cells that are to meet, near relatives first. No cell comes twice in one round."""
        cells, low, high = np.arange(len(self._starts)), self._low, self._high
        furthest = np.full(len(cells), np.inf)
        for turn in range(1 << (len(cells) - 1).bit_length()):
            home = cells[(cells <= cells ^ turn) & (cells ^ turn < len(cells))]
            away = home ^ turn
            gaps = squared_lengths(np.maximum(np.maximum(low[home] - high[away], low[away] - high[home]), 0.0))
            gaps = gaps * (1 - 1e-6) - self._box_error[home] - self._box_error[away]
            if (near := gaps <= np.maximum(furthest[home], furthest[away])).any():
                yield (_CELL * np.column_stack([home, away])[near]).tolist()
                if turn < 16 or 16 * near.sum() > len(cells):  # or else this pass would cost more than the round
                    furthest = np.maximum.reduceat(self._distances[:, 0], self._starts)

    def _meet(self, pairs: list[list[int]]) -> tuple[int, int]:
        points, scale, slack = self._points, self._scale, self._slack
        rows, halves = np.empty((2, _CELL, points.shape[1]), np.float32), np.empty((2, _CELL), np.float32)
        scratch, multiplied, measured = np.empty(_CELL**2, np.float32), 0, 0
        state = points, self._names, scale**2 * (1 + slack) / 2, self._reach, self._distances, self._nearest
        for home, away in pairs:
            ours, theirs = points[home : home + _CELL], points[away : away + _CELL]
            # With the origin in the cell, the margin stays narrow however far apart the clusters are.
            to_single(ours, ours[0], scale, slack, rows[0], halves[0])
            to_single(theirs, ours[0], scale, slack, rows[1], halves[1])
            products = scratch[: len(ours) * len(theirs)].reshape(len(ours), len(theirs))
            np.matmul(rows[0, : len(ours)], rows[1, : len(theirs)].T, out=products)
            multiplied, measured = multiplied + products.size, measured + select(products, halves, home, away, *state)
        return multiplied, measured

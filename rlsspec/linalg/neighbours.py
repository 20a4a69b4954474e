"""Exact nearest neighbours. Rows are split into compact cells, and cells are compared by matrix products."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, AnyMatrix, Array, Indices, dense
from rlsspec.linalg.distances import paired_distances, squared_lengths

_CELL, _AXES, _SAMPLE = 400, 8, 500
_MOST_WAITING = 1_000_000  # candidate pairs


def _leading_coordinates(X: AnyMatrix) -> Array:
    """The rows along a few orthonormal directions of wide spread, where no distance is longer than it truly is."""
    if not isinstance(X, np.ndarray) or len(X) <= _CELL:
        return np.zeros((X.shape[0], 1))
    if X.shape[1] <= _AXES:
        return X
    sample = X[:: len(X) // _SAMPLE + 1]
    axes = np.random.default_rng(0).standard_normal((X.shape[1], _AXES))
    for _ in range(6):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return X @ axes


def _cells(coordinates: Array, rows: Indices, largest: int) -> list[Indices]:
    if len(rows) <= largest:
        return [rows]
    values = coordinates[rows]
    halves = np.array_split(rows[np.argsort(values[:, values.var(axis=0).argmax()], kind="stable")], 2)
    return [cell for half in halves for cell in _cells(coordinates, half, largest)]


class _Shortlist:
    """The nearest rows found so far for one cell's rows."""

    def __init__(self, X: AnyMatrix, rows: Indices, first: Indices) -> None:
        self._X, self._rows, self._count = X, rows, first.shape[1]
        self.nearest, self.distances = first[:, :0], np.empty((len(rows), 0))
        self._waiting: list[tuple[Indices, Indices]] = []
        guessed = paired_distances(X, np.repeat(rows, self._count), X, first.ravel())
        self.reach = guessed.reshape(first.shape).max(axis=1) * (1 + 1e-12)  # no neighbour lies further than this

    def offer(self, places: Indices, others: Indices) -> None:
        self._waiting.append((places, others))

    @property
    def crowded(self) -> bool:
        return sum(len(places) for places, _ in self._waiting) > _MOST_WAITING

    def merge(self) -> None:
        if not self._waiting:
            return
        places, others = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting.clear()
        distances = paired_distances(self._X, self._rows[places], self._X, others)
        kept = (distances <= self.reach[places]) & (others != self._rows[places])
        every = np.arange(len(self._rows))
        places = np.concatenate([np.repeat(every, self.nearest.shape[1]), places[kept]])
        others = np.concatenate([self.nearest.ravel(), others[kept]])
        distances = np.concatenate([self.distances.ravel(), distances[kept]])
        order = np.lexsort((others, distances, places))
        best = order[np.searchsorted(places[order], every)[:, None] + np.arange(self._count)]
        self.nearest, self.distances = others[best], distances[best]
        self.reach = self.distances[:, -1]


def nearest_neighbours(X: AnyMatrix, count: int) -> tuple[Indices, Array]:
    """Each row's `count` nearest other rows, and their squared distances. A tie goes to the earlier row."""
    size = X.shape[0]
    centred = X - X.mean(axis=0) if isinstance(X, np.ndarray) else X
    coordinates = _leading_coordinates(centred)
    cells = _cells(coordinates, np.arange(size), max(_CELL, 2 * count + 2))
    low, high = (np.array([end(coordinates[cell], axis=0) for cell in cells]) for end in (np.min, np.max))
    middles = (low + high) / 2
    # Shortened by the products' round-off, so that no true neighbour is passed over.
    slack = 8 * EPS * (X.shape[1] + 4)
    lengths = squared_lengths(centred) * (1 - slack)
    sides = [_beside(centred[cell], -lengths[cell] / 2).T for cell in cells]
    nearest, distances = np.empty((size, count), dtype=np.intp), np.empty((size, count))
    for home, rows in enumerate(cells):
        check_clock()
        own = _beside(centred[rows], np.ones(len(rows)))
        closeness = dense(own @ sides[home])
        np.fill_diagonal(closeness, -np.inf)
        found = _Shortlist(X, rows, rows[np.argpartition(closeness, -count, axis=1)[:, -count:]])
        gaps = squared_lengths(np.maximum(np.maximum(low - high[home], low[home] - high), 0.0))
        gaps = gaps * (1 - 1e-6) - slack * lengths[rows].max()
        by_distance = np.argsort(squared_lengths(middles - middles[home]), kind="stable")
        for turn, other in enumerate([home, *by_distance[by_distance != home]], start=1):
            if gaps[other] <= found.reach.max():
                least = (lengths[rows] - found.reach * (1 + slack)) / 2
                hits = np.flatnonzero(dense(own @ sides[other]) >= least[:, None])
                places, columns = np.divmod(hits, len(cells[other]))
                found.offer(places, cells[other][columns])
            if turn in (4, 32, 256) or turn == len(cells) or (turn % 4 == 0 and found.crowded):
                found.merge()
        nearest[rows], distances[rows] = found.nearest, found.distances
    return nearest, distances


def _beside(matrix: AnyMatrix, column: Array) -> AnyMatrix:
    if isinstance(matrix, np.ndarray):
        return np.column_stack([matrix, column])
    from scipy import sparse

    return sparse.hstack([matrix, sparse.csr_array(column[:, None])], format="csr")

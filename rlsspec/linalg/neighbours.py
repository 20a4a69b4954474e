"""Exact nearest neighbours."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, AnyMatrix, Array, Indices, column_chunks, dense
from rlsspec.linalg.distances import paired_distances, squared_lengths

_CELLS_FROM = 1500  # rows; fewer are not worth loading numba for


def nearest_neighbours(X: AnyMatrix, count: int) -> tuple[Indices, Array]:
    """Each row's `count` nearest other rows, and their squared distances. A tie goes to the earlier row."""
    if not isinstance(X, np.ndarray) or len(X) < _CELLS_FROM:
        return _among_all_pairs(X, count)
    from rlsspec.linalg.neighbour_cells import CellSearch

    nearest, distances = CellSearch(X, count).run()
    order = np.lexsort((nearest, distances))
    return np.take_along_axis(nearest, order, axis=1), np.take_along_axis(distances, order, axis=1)


def _among_all_pairs(X: AnyMatrix, count: int) -> tuple[Indices, Array]:
    size, is_dense = X.shape[0], isinstance(X, np.ndarray)
    centred = X - np.median(X, axis=0) if is_dense else X
    transposed, lengths = centred.T if is_dense else centred.T.tocsr(), squared_lengths(centred)
    errors = 8 * EPS * (X.shape[1] + 4) * lengths  # each row's share of the round-off in a distance
    nearest, distances = np.empty((size, count), dtype=np.intp), np.empty((size, count))
    for rows in column_chunks(np.arange(size), 8 * size):
        check_clock()
        own = np.arange(len(rows))
        upper = dense((-2 * centred[rows]) @ transposed)  # less the row's own length, which changes no order
        upper += lengths + errors
        upper[own, rows] = np.inf
        reach = np.partition(upper, count - 1, axis=1)[:, count - 1] + 2 * errors[rows]
        upper -= 2 * errors
        places, others = np.divmod(np.flatnonzero(upper <= reach[:, None]), size)
        exact = paired_distances(X, rows[places], X, others)
        best = np.lexsort((exact, places))[np.searchsorted(places, own)[:, None] + np.arange(count)]
        nearest[rows], distances[rows] = others[best], exact[best]
    return nearest, distances

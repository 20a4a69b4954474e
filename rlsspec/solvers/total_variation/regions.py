"""The exact answer on the flat regions that approximate duals point to."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.graph_differences import GraphDifferences
from rlsspec.linalg.grid_differences import GridDifferences

Graph = GraphDifferences | GridDifferences
_GAP_MASS = 1e-6


def flattened(graph: Graph, y: Array, weights: Array, u: Array, signs: Array, guess: Array | None = None) -> Array:
    """For one target. `signs` is 0 on the edges taken to be flat, whose duals cancel in a region's mean.

    A signal with gaps needs a `guess`, which regions that are wholly gaps stay at.
    """
    from rlsspec.solvers.total_variation.region_kernel import region_means

    if guess is None:
        masses, values = weights + np.zeros_like(y), y - graph.adjoint(u) / weights
    else:
        pull = graph.adjoint(np.where(signs == 0, 0.0, u))
        masses = np.where(weights > 0, weights, _GAP_MASS * weights.mean()) + np.zeros_like(y)
        values = np.where(weights > 0, y, guess) - pull / masses
    tails, heads = map(np.ascontiguousarray, graph.ends)
    slack = 1e-13 * float(np.ptp(y))
    return region_means(values.ravel(), masses.ravel(), tails, heads, signs.ravel(), slack)[:, None]


def levelled(grid: GridDifferences, w: Array, flat_cells: Array) -> Array:
    """For isotropic tv: w with each flat cell and its next neighbours at their mean."""
    from rlsspec.solvers.total_variation.region_kernel import region_means

    tails, heads = (end.reshape(grid.size, -1)[flat_cells].ravel() for end in grid.ends)
    return region_means(w.ravel(), np.ones(len(w)), tails, heads, np.zeros(len(tails), np.int8), 0.0)[:, None]

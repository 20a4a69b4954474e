"""Making an approximate answer on a graph exactly flat."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.jit import inner_kernel, kernel

_PASSES = 20


@inner_kernel
def _root(parents: Indices, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def region_means(values: Array, masses: Array, tails: Indices, heads: Indices, signs: Array, slack: float) -> Array:
    """The weighted mean of the values over each node's region.

    An edge joins two regions if its sign is 0, or if their means do not differ that way by more than `slack`.
    """
    parents, totals, masses = np.arange(len(values)), (values - values[0]) * masses, masses.copy()
    edges, count = np.arange(len(tails)), len(tails)
    for sweep in range(_PASSES):
        kept = 0
        for edge in edges[:count]:
            if sweep or signs[edge] == 0:
                a, b = _root(parents, tails[edge]), _root(parents, heads[edge])
                if a == b:
                    continue
                if signs[edge] == 0 or signs[edge] * (totals[b] / masses[b] - totals[a] / masses[a]) <= slack:
                    a, b = min(a, b), max(a, b)
                    parents[b], totals[a], masses[a] = a, totals[a] + totals[b], masses[a] + masses[b]
                    continue
            edges[kept] = edge
            kept += 1
        if sweep and kept == count:
            break
        count = kept
    means = np.empty(len(values))
    for node in range(len(values)):  # a parent always comes before its children
        means[node] = values[0] + totals[node] / masses[node] if parents[node] == node else means[parents[node]]
    return means

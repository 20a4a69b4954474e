"""Differences across the edges of a graph."""

from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices
from rlsspec.linalg.operator import Operator


def definite_factor(matrix: AnyMatrix, ordered: bool = False) -> Any:
    """A sparse factorisation, with a `solve` method, of a positive definite matrix."""
    from scipy.sparse.linalg import splu

    ordering = "NATURAL" if ordered else "MMD_AT_PLUS_A"
    return splu(matrix.tocsc(), permc_spec=ordering, diag_pivot_thresh=0.0, options={"SymmetricMode": True})


class GraphDifferences(Operator):
    """w[head] − w[tail] for each edge."""

    def __init__(self, tails: Indices, heads: Indices, size: int) -> None:
        self.ends, self.size = (tails, heads), size

    @cached_property
    def matrix(self) -> AnyMatrix:
        from scipy import sparse

        positions = np.tile(np.arange(self.rows), 2), np.concatenate(self.ends)
        return sparse.csr_array((np.repeat([-1.0, 1.0], self.rows), positions), shape=(self.rows, self.size))

    @property
    def rows(self) -> int:
        return len(self.ends[0])

    def apply(self, w: Array) -> Array:
        return w[self.ends[1]] - w[self.ends[0]]

    @property
    def invertible(self) -> bool:
        return True

    @cached_property
    def _components(self) -> Indices:
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        links = sparse.csr_array((np.ones(self.rows), self.ends), shape=(self.size, self.size))
        return connected_components(links, directed=False)[1]

    @cached_property
    def null_space(self) -> AnyMatrix:
        from scipy import sparse

        return sparse.csr_array((np.ones(self.size), (np.arange(self.size), self._components)))

    @cached_property
    def _grounded(self) -> Any:
        """The Laplacian's factor, with one node of each component tied to 0."""
        from scipy import sparse

        ties = np.zeros(self.size)
        ties[np.unique(self._components, return_index=True)[1]] = 1.0
        return definite_factor(self.matrix.T @ self.matrix + sparse.diags_array(ties))

    def solve_adjoint(self, r: Array) -> Array:
        u = self.apply(self._grounded.solve(r))
        return u + self.apply(self._grounded.solve(r - self.adjoint(u)))

"""A graph's Laplacian, through a sparse square root."""

from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_chunks, reciprocal
from rlsspec.linalg.definite import gram_root
from rlsspec.linalg.graph_differences import definite_factor
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.linalg.operator import Operator

_MOST_QR_FLOPS = 1e9
_MOST_DENSE_COLUMNS = 3000


class GraphRoot(Operator):
    """B with BᵀB = L^power, for a symmetric sparse matrix of weights with an empty diagonal."""

    def __init__(self, weights: AnyMatrix, normalized: bool, power: int) -> None:
        from scipy import sparse

        self.weights, self.normalized, self.power, self.size = weights, normalized, power, weights.shape[0]
        degrees = weights.sum(axis=1)
        self._level = np.sqrt(degrees) if normalized else np.ones(self.size)  # L maps it to 0, in each component
        edges, inverse = sparse.triu(weights, 1, format="coo"), reciprocal(self._level)
        alone = np.flatnonzero(self._level == 0)  # such a row of I − D^−½WD^−½ is the identity's
        roots, numbers = np.sqrt(edges.data), np.arange(edges.nnz)
        values = np.concatenate([roots * inverse[edges.row], -roots * inverse[edges.col], np.ones(len(alone))])
        rows = np.concatenate([numbers, numbers, edges.nnz + np.arange(len(alone))])
        places = rows, np.concatenate([edges.row, edges.col, alone])
        incidence = sparse.csr_array((values, places), shape=(max(edges.nnz + len(alone), 1), self.size))
        self.laplacian = (incidence.T @ incidence).tocsr()
        self._factors = [self.laplacian] * (power // 2) + [incidence] * (power % 2)  # in the order they act

    @cached_property
    def matrix(self) -> AnyMatrix:
        from scipy import sparse

        return self.apply(sparse.eye_array(self.size, format="csr"))

    @property
    def rows(self) -> int:
        return int(self._factors[-1].shape[0])

    def apply(self, w: AnyMatrix) -> AnyMatrix:
        for factor in self._factors:
            w = factor @ w
        return w

    def adjoint(self, u: Array) -> Array:
        for factor in reversed(self._factors):
            u = factor.T @ u
        return u

    def magnitude(self, w: Array) -> Array:
        w = np.abs(w)
        for factor in self._factors:
            w = abs(factor) @ w
        return w

    def squared(self, f: Array) -> Array:
        """L^power·f."""
        for _ in range(self.power):
            f = self.laplacian @ f
        return f

    def gram(self, X: Array) -> Array:
        """Xᵀ·L^power·X."""
        X = X if self.normalized else X - X.mean(axis=0)
        width = max(64, len(column_chunks(np.arange(X.shape[1]), self.size)[0]))
        return np.hstack([X.T @ self.squared(X[:, start : start + width]) for start in range(0, X.shape[1], width)])

    def after(self, X: AnyMatrix) -> AnyMatrix:
        """A matrix R with ‖Rw‖ = ‖BXw‖, with no more rows than columns if it is dense."""
        columns = X.shape[1]
        if not isinstance(X, np.ndarray):
            product = self.apply(X.tocsr())
            return product if columns > _MOST_DENSE_COLUMNS else gram_root((product.T @ product).toarray())
        if self.rows <= columns:
            return self.apply(X)
        if self.rows * columns**2 <= _MOST_QR_FLOPS:
            return np.linalg.qr(self.apply(X if self.normalized else X - X[0]), mode="r")
        return gram_root(self.gram(X))

    @cached_property
    def components(self) -> Indices:
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.weights, directed=False)[1]

    @property
    def invertible(self) -> bool:
        return True

    @cached_property
    def null_space(self) -> AnyMatrix:
        """Orthonormal."""
        from scipy import sparse

        lengths = np.sqrt(np.bincount(self.components, self._level**2))
        values = self._level * reciprocal(lengths)[self.components]
        return sparse.csr_array((values, (np.arange(self.size), self.components)))[:, np.flatnonzero(lengths)]

    @cached_property
    def _grounded(self) -> Any:
        """L's factor, with one node of each component tied to 0."""
        from scipy import sparse

        ties, firsts = np.zeros(self.size), np.unique(self.components, return_index=True)[1]
        diagonal = self.laplacian.diagonal()[firsts]
        ties[firsts] = np.where(diagonal > 0, diagonal, 1.0) * (self._level[firsts] > 0)
        return definite_factor(self.laplacian + sparse.diags_array(ties))

    def _solve_once(self, r: Array) -> Array:
        for _ in range((self.power + 1) // 2):
            r = self._grounded.solve(r - self.null_space @ (self.null_space.T @ r))
        return self._factors[-1] @ r if self.power % 2 else r - self.null_space @ (self.null_space.T @ r)

    def solve_adjoint(self, r: Array) -> Array:
        u = self._solve_once(r)
        return u + self._solve_once(r - self.adjoint(u))


class GraphOnKernel(Operator):
    """B·K. As with the design, its adjoint is taken in the kernel's inner product."""

    def __init__(self, root: GraphRoot, design: KernelDesign) -> None:
        self.root, self._design = root, design

    @property
    def rows(self) -> int:
        return self.root.rows

    @property
    def invertible(self) -> bool:
        return False

    @cached_property
    def matrix(self) -> AnyMatrix:
        """The one whose transpose is `adjoint`."""
        return self.root.matrix

    def apply(self, w: Array) -> Array:
        return self.root.apply(self._design.apply(w))

    def adjoint(self, u: Array) -> Array:
        return self.root.adjoint(u)

    def magnitude(self, w: Array) -> Array:
        return self.root.magnitude(self._design.apply(w))

"""The Newton system of any sparse operator, by a sparse factorisation."""

import numpy as np
from scipy import sparse

from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.linalg.graph_differences import definite_factor

_STIFFEST = 1e12  # against the weights, which round-off would drown beyond this
_GAP_WEIGHT = 1e-9


class SparseSystem:
    def __init__(self, matrix: AnyMatrix, weights: Array) -> None:
        self._matrix = sparse.csr_array(matrix)
        self._transpose = self._matrix.T.tocsr()
        masses = np.where(weights > 0, weights, _GAP_WEIGHT * weights.mean())[:, 0] + np.zeros(matrix.shape[1])
        self._masses = sparse.diags_array(masses)
        self._least_compliance = self._matrix.power(2).sum(axis=1) / (_STIFFEST * weights.mean())
        # Gaps that have fused with each other, and with nothing else, would leave a pivot of pure round-off.
        self._lift = np.where(weights[:, 0] > 0, 1.0, 1 + 1e-14)
        self._ordered_entries = 0

    def factor(self, compliance: Array) -> None:
        count, width, _ = compliance.shape
        compliance = compliance + self._least_compliance.reshape(count, width, 1) * np.eye(width)
        blocks = 1 / compliance if width == 1 else np.linalg.inv(compliance)
        self._stiffness = sparse.bsr_array((blocks, np.arange(count), np.arange(count + 1))).tocsr()
        normal = self._masses + self._transpose @ (self._stiffness @ self._matrix)
        normal.setdiag(normal.diagonal() * self._lift)
        if normal.nnz > self._ordered_entries:
            self._factor, self._order = definite_factor(normal), np.arange(normal.shape[0])
            self._best_order, self._ordered_entries = np.argsort(self._factor.perm_c), normal.nnz
        else:  # the search for an order that keeps the factor sparse need not be repeated
            self._order = self._best_order
            self._factor = definite_factor(normal.tocsr()[self._order][:, self._order], ordered=True)

    def solve(self, slope: Array, u: Array, offset: Array) -> tuple[Array, Array, Array]:
        dw, du = np.zeros(len(slope)), -(self._stiffness @ offset.ravel())
        for _ in range(2):  # the second pass refines the first
            change = -slope.ravel() - self._masses @ dw - self._transpose @ (u.ravel() + du)
            change[self._order] = self._factor.solve(change[self._order])
            dw += change
            du += self._stiffness @ (self._matrix @ change)
        return dw[:, None], (self._matrix @ dw).reshape(u.shape), du.reshape(u.shape)

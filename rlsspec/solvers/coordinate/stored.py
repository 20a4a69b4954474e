"""The columns of a working set, copied out of the design."""

from typing import Any

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, Indices, dense, matrix_times
from rlsspec.linalg.design import Design, cross_product

_FLOPS_A_STEP = 1e10  # between looks at the clock


class StoredColumns:
    """Column j is matrix[:, j] − shift[j]. An intercept comes first, as a column of ones.

    Coefficients and gradients have a row for each target; predictions have a column for each.
    """

    def __init__(self, design: Design, intercept: bool) -> None:
        self._design, self.rows, self.lead, self.is_sparse = design, design.shape[0], int(intercept), design.is_sparse
        self._buffer = np.ones((self.lead, self.rows))
        self.matrix: Any = self._buffer.T
        if self.is_sparse:
            from scipy import sparse

            self.matrix = sparse.csc_array(self.matrix)
        self._transpose = self.matrix.T
        self.shift, self.norms = np.zeros(self.lead), np.full(self.lead, self.rows**0.5)

    def __len__(self) -> int:
        return len(self.shift)

    def extend(self, new: Indices) -> None:
        block, shift = self._design.explicit(new)
        old, size = len(self), len(self) + len(new)
        if self.is_sparse:
            from scipy import sparse

            self.matrix = sparse.hstack([self.matrix, block], format="csc")
        else:
            if size > len(self._buffer):
                self._buffer = np.empty((min(2 * size, self._design.shape[1] + self.lead), self.rows))
                self._buffer[:old] = self._transpose
            self._buffer[old:size] = block.T
            self.matrix = self._buffer[:size].T
        self._transpose = self.matrix.T
        self.shift, self.norms = np.append(self.shift, shift), np.append(self.norms, self._design.norms[new])

    def picked(self, columns: Indices) -> Array:
        """Those columns as dense rows."""
        return (
            dense(self._transpose[columns]) - self.shift[columns, None] if self.is_sparse else self._transpose[columns]
        )

    def apply(self, w: Array) -> Array:
        return self.matrix @ w.T - w @ self.shift if self.is_sparse else matrix_times(self.matrix, w.T)

    def adjoint(self, u: Array) -> Array:
        if self.is_sparse:
            return np.ascontiguousarray((self._transpose @ u).T) - np.outer(u.sum(axis=0), self.shift)
        return np.ascontiguousarray(matrix_times(self._transpose, u).T)

    def gram(self, weights: Array, picked: Indices | slice, others: Indices | slice | None = None) -> Array:
        """Aᵀ·diag(weights)·B, for A the picked columns and B the others, or A again."""
        parts = [(self.matrix[:, which], self.shift[which]) for which in (picked, others) if which is not None]
        step = max(256, int(_FLOPS_A_STEP / (1 + len(parts[0][1]) * len(parts[-1][1]))))
        if self.is_sparse or step >= self.rows:
            return cross_product(parts[0], None if others is None else parts[1], weights)
        total = np.zeros((len(parts[0][1]), len(parts[-1][1])))
        for start in range(0, self.rows, step):
            check_clock()
            rows = slice(start, start + step)
            left, right = ((matrix[rows], shift) for matrix, shift in (parts[0], parts[-1]))
            total += cross_product(
                left, None if others is None else right, weights[rows] if len(weights) > 1 else weights
            )
        return total

    def moments(self, weights: Array, start: int) -> tuple[Array, Array]:
        """The weighted sums of the unshifted columns from `start` on, and of their squares: (columns, targets) each."""
        block, weights = self._transpose[start:], np.broadcast_to(weights, (self.rows, weights.shape[1]))
        if self.is_sparse:
            return block @ weights, block.power(2) @ weights
        return block @ weights, np.stack([np.einsum("ji,ji,i->j", block, block, s) for s in weights.T.copy()], axis=1)

    def flat(self) -> tuple[Array, Array, Array]:
        """Values, starts and rows, without the intercept, as the sweep kernel takes them."""
        if self.is_sparse:
            return (
                self.matrix.data,
                self.matrix.indptr[self.lead :].astype(np.intp),
                self.matrix.indices.astype(np.uint32),
            )
        return self._transpose.ravel(), self.rows * np.arange(self.lead, len(self) + 1), np.empty(0, dtype=np.uint32)


class GrowingGram:
    """The weighted Gram matrix of those stored columns that have been asked for."""

    def __init__(self, stored: StoredColumns, weights: Array) -> None:
        self._stored, self._weights = stored, weights
        self._known, self._matrix = np.empty(0, dtype=np.intp), np.empty((0, 0))

    def _learn(self, new: Indices | slice, known: Indices | slice) -> None:
        if not (old := len(self._matrix)):
            self._matrix = np.ascontiguousarray(self._stored.gram(self._weights, new))
            return
        rows = self._stored.gram(self._weights, new, known)
        grown = np.empty((rows.shape[1], rows.shape[1]))
        grown[:old, :old], grown[old:], grown[:old, old:] = self._matrix, rows, rows[:, :old].T
        self._matrix = grown

    def whole(self) -> Array:
        """Of all columns. One object serves either this or `on`."""
        if len(self._matrix) < len(self._stored):
            self._learn(slice(len(self._matrix), None), slice(None))
        return self._matrix

    def on(self, columns: Indices) -> Array:
        if len(self._known) > 2 * len(columns):
            self._known, self._matrix = self._known[:0], np.empty((0, 0))
        if len(new := np.setdiff1d(columns, self._known)):
            self._known = np.append(self._known, new)
            self._learn(new, self._known)
        order = np.argsort(self._known)
        places = order[np.searchsorted(self._known, columns, sorter=order)]
        return self._matrix.take(places, axis=0).take(places, axis=1)

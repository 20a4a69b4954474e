"""A working set held as its columns, and solved by sweeps on the residual."""

from typing import Any

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, Indices, column_norms
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.inner import Restricted
from rlsspec.solvers.coordinate.support import box_rows
from rlsspec.solvers.least_squares import squared_loss

_ENTRIES_A_CALL = 2e8
_MOST_SWEEPS = 3000


class SweepSet(Restricted):
    growth = 4.0

    def __init__(self, problem: Problem, coef: Array, tolerance: float) -> None:
        super().__init__(problem, coef)
        self._design, self._loss, self._tolerance = problem.design, squared_loss(problem), min(tolerance, 1e-6)
        self._root = np.sqrt(self._loss.weights[:, 0]) * np.ones(self._design.shape[0])
        empty = np.empty(0)
        level = self._root if problem.intercept and self._design.is_sparse else empty
        self._stored: Any = (empty, np.zeros(1, dtype=np.intp), empty, empty, level)
        self._rows = np.empty(0, dtype=np.uint32) if self._design.is_sparse else None
        self._residuals = np.empty((0, 0))
        self._trend: tuple[Array, float] | None = None  # the last step along the path, and the change of l1 behind it
        self._l1 = 0.0

    @property
    def outgrown(self) -> bool:
        return False

    def admit(self, new: Indices) -> None:
        super().admit(new)
        matrix, shift = self._design.explicit(new)
        if self._rows is None:
            matrix = np.asfortranarray(matrix * self._root[:, None])
            values, ends = matrix.ravel(order="F"), len(matrix) * np.arange(1, len(new) + 1)
        else:
            matrix.data *= self._root[matrix.indices]
            values, ends = matrix.data, matrix.indptr[1:]
            self._rows = np.concatenate([self._rows, matrix.indices.astype(np.uint32)])
        lengths = np.where(
            self._design.norms[new] > 0, column_norms(matrix) ** 2 - shift**2 * (self._root @ self._root), 0
        )
        added = (values, ends + self._stored[1][-1], shift, lengths)
        self._stored = (*(np.concatenate(pair) for pair in zip(self._stored, added, strict=False)), self._stored[4])

    def anchor(self, gradient: Array) -> None:
        errors = self._design.apply(self.full_coef()) - self._loss.center
        self._residuals = np.ascontiguousarray(self._root * errors.T)

    def _follow_trend(self, box: Array, l1_change: float) -> None:
        """A lasso path is straight between its knots, so the last step, continued, is a better start."""
        from rlsspec.solvers.coordinate.sweep_kernel import move

        if self._trend is None or not 0 < (ratio := l1_change / self._trend[1]) < 2:
            return
        for w, step, residual in zip(self.coef, self._trend[0], self._residuals, strict=True):
            ahead = w.copy()
            ahead[: len(step)] += ratio * step
            move(self._stored, self._rows, w, np.clip(np.where(ahead * w > 0, ahead, 0.0), box[2], box[3]), residual)

    def solve(self, problem: Problem, effort: int) -> Array:
        from rlsspec.solvers.coordinate.sweep_kernel import descend

        box, start = box_rows(problem.box.rows(self.columns), len(self.columns)), self.coef.copy()
        l1_change = float(problem.box.l1.max()) - self._l1
        self._l1 += l1_change
        self._follow_trend(box, l1_change)
        most = max(20, int(_ENTRIES_A_CALL / (len(self._stored[0]) + 10 * len(self._root))))
        for w, residual in zip(self.coef, self._residuals, strict=True):
            sweeps, done = 0, False
            while not done and sweeps < _MOST_SWEEPS and seconds_left() > 0:
                allowed = self._allowed_errors(box, w, residual) * 0.1**effort
                made, done = descend(self._stored, self._rows, np.vstack([box, allowed]), w, residual, most)
                sweeps += made
        step = self.coef - start
        self._trend = (step, l1_change) if l1_change else None
        return step

    def _allowed_errors(self, box: Array, w: Array, residual: Array) -> Array:
        """A gradient that overshoots l1 by some share opens a gap of that share of the penalty."""
        square, penalty = residual @ residual, box[0] @ np.abs(w)
        share = self._tolerance * min(4.0, 1 + square / 2 / penalty if penalty else 1.0)
        round_off = np.sqrt(self._stored[3] * square)
        return np.maximum(np.where(box[0] > 0, share * box[0], 1e-13 * round_off), 1e-16 * round_off + 1e-300)

"""A working set held as its Gram matrix, and solved exactly."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.inner import Restricted
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.support import Support, box_rows, same_curvature
from rlsspec.solvers.least_squares import penalty_gradient, penalty_hessian, squared_loss


class GramSet(Restricted):
    def __init__(self, problem: Problem, coef: Array, most_columns: int) -> None:
        super().__init__(problem, coef)
        self._design, self._weights = problem.design, squared_loss(problem).weights
        self._most_columns = most_columns
        self._gram = np.empty((0, 0))
        self._supports: list[Support] = []
        self._gradient = self.coef
        self._last = problem
        self._noise = 1e-15 * (2 * problem.loss_at_zero) ** 0.5

    @cached_property
    def _stored(self) -> StoredColumns:
        return StoredColumns(self._design, intercept=False)

    @property
    def outgrown(self) -> bool:
        most = self._most_columns
        if len(self.columns) > most and self._design.is_sparse and not self._last.box.has_l2:
            # A path costs the factor about columns³, and sweeps a fixed multiple of the entries.
            most = max(most, int((2e4 * self._stored.matrix.nnz) ** (1 / 3)))
        return len(self.columns) > most

    def admit(self, new: Indices) -> None:
        old, size = len(self.columns), len(self.columns) + len(new)
        super().admit(new)
        if self.outgrown:
            return
        if len(new) == self._shape[0]:
            self._gram = np.ascontiguousarray(self._design.gram(self._weights))
            return
        if size > len(self._gram):
            capacity = min(self._shape[0], 2 * size)
            gram = np.empty((capacity, capacity | 8))
            gram[:old, :old] = self._gram[:old, :old]
            self._gram = gram
        self._stored.extend(new)
        self._gram[old:size, :size] = self._stored.gram(self._weights, slice(old, None), slice(None) if old else None)
        self._gram[:old, old:size] = self._gram[old:size, :old].T

    def anchor(self, gradient: Array) -> None:
        self._gradient = np.ascontiguousarray(gradient[self.columns].T)

    def candidate(self, problem: Problem, strength: float, effort: int, duals: Sequence[Array]) -> Candidate:
        step = self._solve(problem, effort)
        coef = self.full_coef()
        if not duals:
            return Candidate(coef, self.intercept)
        # Near interpolation the residual is smaller than the rounding of w, so the dual follows the exact step.
        change = np.zeros_like(coef)
        change[self.columns] = step.T
        moved, pairs = self._design.apply(change), zip(problem.terms, duals, strict=True)
        return Candidate(coef, self.intercept, [u + t.function.curvature(u) * t.apply(change, moved) for t, u in pairs])

    def _solve(self, problem: Problem, effort: int) -> Array:
        size, hessian, last = len(self.columns), self._gram, self._last
        if problem.blocks:
            hessian = hessian[:size, :size] + penalty_hessian(problem, self.columns)
            coef = self.full_coef()
            self._gradient += (penalty_gradient(problem, coef) - penalty_gradient(last, coef))[self.columns].T
        box = box_rows(problem.box.rows(self.columns), size)
        stale = effort > 1 or not same_curvature(problem, last)
        if not self._supports:
            self._supports, stale = [Support(w, box) for w in self.coef], True
        self._last = problem
        noise = self._noise * (1e-3 if effort else 1.0)
        steps = [
            support.minimise(hessian, box, w, gradient, stale, noise)
            for support, w, gradient in zip(self._supports, self.coef, self._gradient, strict=True)
        ]
        return np.array(steps)

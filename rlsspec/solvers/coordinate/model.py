"""A quadratic model of the loss on a working set, and the one that is held as a Gram matrix."""

from abc import ABC, abstractmethod

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.stored import GrowingGram, StoredColumns
from rlsspec.solvers.coordinate.support import Support, box_rows, same_curvature
from rlsspec.solvers.least_squares import penalty_hessian

_FREE = np.array([[0.0], [0.0], [-np.inf], [np.inf]])


def box_with_intercept(problem: Problem, columns: Indices, lead: int) -> Array:
    """The box's rows on these columns, after `lead` free ones."""
    return np.hstack([_FREE[:, :lead], box_rows(problem.box.rows(columns), len(columns))])


def gradient_noise(allowed: Array, diagonal: Array) -> float:
    """What `Support.minimise` may take for round-off, given the error allowed in each entry's gradient."""
    return 1e-3 * float((allowed / np.sqrt(np.maximum(diagonal, 1e-300))).min(where=diagonal > 0, initial=1.0))


class Model(ABC):
    """Its Hessian is Xᵀ·diag(weights)·X for each target. Columns may be added to `stored` between calls."""

    exact = False  # whether it ignores the allowed errors, and solves to round-off
    linked = False  # whether its Hessian also has the links between the targets
    cautious = False  # whether a concave penalty must keep from pulling a distant coefficient to 0

    def __init__(self, stored: StoredColumns) -> None:
        self.stored = stored
        self.weights = np.empty((0, 0))
        self.grams: list[GrowingGram] = []  # one for each column of the weights

    @property
    @abstractmethod
    def upkeep(self) -> float:
        """What `reweigh` costs, in Newton steps."""

    def reweigh(self, weights: Array, problem: Problem, predictions: Array) -> None:
        """Take the positive weights at these predictions: one row or one each, one column or one for each target."""
        self.weights, self.grams = weights, [GrowingGram(self.stored, column[:, None]) for column in weights.T]
        self.forget()

    def curved(self, change: Array) -> Array:
        """The change in the model's slope that follows this change in the predictions."""
        return self.weights * change

    def forget(self) -> None:  # noqa: B027
        """The next w will not be the last minimiser."""

    @abstractmethod
    def minimise(
        self, problem: Problem, columns: Indices, w: Array, gradient: Array, allowed: Array, guess: Array | None
    ) -> None:
        """Move w to the minimiser of the model plus the penalties, keeping `gradient` the model's.

        `allowed` is the error that each column's gradient may keep, and `guess` may be nearer the answer than w.
        """


class GramModel(Model):
    exact = True

    def __init__(self, stored: StoredColumns) -> None:
        super().__init__(stored)
        self._supports: list[Support] = []
        self._last: Problem | None = None
        self._allowed = np.empty(0)

    @property
    def upkeep(self) -> float:
        return 0.3 + len(self.stored) / 20

    def forget(self) -> None:
        self._supports = []

    def _follow(self, problem: Problem, columns: Indices, w: Array) -> bool:
        """Take this problem's penalties on these columns. True if the factors are now stale."""
        lead, last, self._last = self.stored.lead, self._last, problem
        if problem is last and self._box.shape[1] == w.shape[1]:
            return not self._supports
        self._box: Array = box_with_intercept(problem, columns, lead)
        stiff = problem.blocks and len(columns)
        self._stiffness = np.pad(penalty_hessian(problem, columns), (lead, 0)) if stiff else None
        return not self._supports or last is None or not same_curvature(problem, last)

    def minimise(
        self, problem: Problem, columns: Indices, w: Array, gradient: Array, allowed: Array, guess: Array | None
    ) -> None:
        stale = self._follow(problem, columns, w)
        self._supports = self._supports or [Support(row, self._box) for row in w]
        self.step = np.empty_like(w)  # free of the rounding of w
        if stale or allowed is not self._allowed:
            self._allowed, self._noises = allowed, [gradient_noise(allowed, g.whole().diagonal()) for g in self.grams]
        for t, support in enumerate(self._supports):
            gram = self.grams[t % len(self.grams)].whole()
            hessian = gram if self._stiffness is None else gram + self._stiffness
            noise = self._noises[t % len(self.grams)]
            self.step[t] = support.minimise(hessian, self._box, w[t], gradient[t], stale, noise)

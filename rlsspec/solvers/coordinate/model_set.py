"""A working set held as its columns, with a quadratic model of the loss on them."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import OutOfTime
from rlsspec.linalg.arrays import Array, Indices, norm, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.inner import Restricted
from rlsspec.solvers.coordinate.model import GramModel, Model
from rlsspec.solvers.coordinate.softmax_model import SoftmaxModel
from rlsspec.solvers.coordinate.splitting import Splitting
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.trend import Trend
from rlsspec.solvers.least_squares import penalty_gradient
from rlsspec.terms.functions.softmax import Softmax


@dataclass(frozen=True, slots=True)
class Point:
    w: Array  # the intercept, then the working set
    predictions: Array
    loss: float


class ModelSet(Restricted):
    """With `most_gram_columns` it holds a Gram matrix until it has outgrown that; with None it sweeps."""

    def __init__(
        self,
        problem: Problem,
        coef: Array,
        splitting: Splitting,
        tolerance: float,
        most_steps: int | None,
        most_gram_columns: int | None,
    ) -> None:
        super().__init__(problem, coef)
        self._splitting, self._tolerance, self._most_steps = splitting, tolerance, most_steps
        self._stored, self._most_columns = StoredColumns(problem.design, problem.intercept), most_gram_columns
        linked = isinstance(problem.loss, Softmax) and not problem.blocks
        self._model: Model = (SoftmaxModel if linked else GramModel)(self._stored)
        if most_gram_columns is None:
            from rlsspec.solvers.coordinate.sweeps import SweepModel

            self._model = SweepModel(self._stored, splitting, problem, most_steps)
            self.growth = 4.0 if problem.design.is_sparse else 1.0
        self._design, self._trend = problem.design, Trend()
        self._gradient: Array | None = None  # of a squared loss, at the current point
        self._point: Point | None = None
        self._slope_size = 0.0

    @property
    def outgrown(self) -> bool:
        return self._most_columns is not None and len(self.columns) > self._most_columns

    def admit(self, new: Indices) -> None:
        super().admit(new)
        if len(new) and not self.outgrown:
            self._stored.extend(new)

    def anchor(self, gradient: Array) -> None:
        outside = self.full_coef()
        outside[self.columns] = 0.0
        self._base: Any = self._design.apply(outside) if outside.any() else 0.0
        self._gradient = self._point = None

    def rewind(self, candidate: Candidate) -> None:
        self.coef, self.intercept = candidate.coef[self.columns].T.copy(), candidate.intercept
        self._model.forget()

    def _at(self, problem: Problem, w: Array) -> Point:
        predictions = self._stored.apply(w) + self._base
        return Point(w, predictions, problem.loss.value(predictions))

    def _full(self, w: Array) -> Array:
        coef = self.full_coef()
        coef[self.columns] = w[:, self._stored.lead :].T
        return coef

    def _pulled_back(self, problem: Problem, slope: Array, w: Array) -> Array:
        """The smooth terms' gradient, given the loss's in the predictions."""
        gradient = self._stored.adjoint(slope)
        if problem.blocks and self._splitting.plain:
            gradient[:, self._stored.lead :] += penalty_gradient(problem, self._full(w))[self.columns].T
        return gradient

    def _allowed(self, problem: Problem, w: Array, loss: float, effort: int) -> Array:
        """Errors in the gradient. One that overshoots l1 by some share opens a gap of that share of the penalty."""
        lead, scale = self._stored.lead, self._stored.norms * max(self._slope_size, 1e-6 * self._splitting.null_slope)
        kinks = np.zeros(len(scale))
        kinks[lead:] = problem.box.rows(self.columns).l1[:, 0] + self._splitting.radii(problem, self.columns) / 2
        penalty = float((np.abs(w) @ kinks).sum())
        share = self._tolerance * min(4.0, 1 + abs(loss) / penalty if penalty else 1.0) / 2
        sharpest = np.min(
            kinks * reciprocal(scale), where=kinks * scale > 0, initial=0.05 if self._splitting.scalar else 0.01
        )
        allowed = np.maximum(share * 0.1**effort * np.where(kinks > 0, kinks, sharpest * scale), 3e-16 * scale + 1e-300)
        return np.where(self._stored.norms > 0, allowed, 1e100)

    def candidate(self, problem: Problem, strength: float, effort: int, duals: Sequence[Array]) -> Candidate:
        lead = self._stored.lead
        w = np.ascontiguousarray(np.hstack([self.intercept[:, None][:, :lead], self.coef]))
        with np.errstate(all="ignore"), suppress(OutOfTime):  # a step that overflows is refused for not descending
            if w.size:
                self._solve(problem, w, effort, strength)
        # A zero dual for the penalty makes the verdict's gradient that of the smooth terms alone.
        coef = self.full_coef()
        guesses = [] if self._splitting.plain else [None, np.zeros_like(problem.blocks[0].apply(coef, coef))]
        return Candidate(coef, self.intercept, guesses)

    def _keep(self, w: Array) -> None:
        self.coef = w[:, self._stored.lead :]
        if self._stored.lead:
            self.intercept = w[:, 0].copy()

    @abstractmethod
    def _solve(self, problem: Problem, w: Array, effort: int, strength: float) -> None:
        """Starting from w, keep each better point."""


class SquaresSet(ModelSet):
    """A squared loss is its own model."""

    def _solve(self, problem: Problem, w: Array, effort: int, strength: float) -> None:
        if self._gradient is None:
            point = self._at(problem, w)
            slope = problem.loss.gradient(point.predictions)
            self._gradient, self._slope_size, self._loss = self._pulled_back(problem, slope, w), norm(slope), point.loss
        if not self._model.weights.size:
            weights = problem.loss.curvature(w)
            self._model.reweigh(np.maximum(weights, 1e-200 * weights.max()), problem, w)
        guess = self._trend.coefficients(strength, w) if problem.convex else None
        self._model.minimise(
            problem, self.columns, w, self._gradient, self._allowed(problem, w, self._loss, effort), guess
        )
        self._keep(w)
        self._trend.record(strength, w, w)

"""Proximal Newton on a working set. A squared loss is the case that takes one step.

The model's Hessian is renewed only when that pays. In between, Anderson's method corrects the model's linear term,
so every iterate is a model's minimiser and has exact zeros.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import OutOfTime, check_clock
from rlsspec.linalg.arrays import Array, Indices, norm, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.anderson import Anderson
from rlsspec.solvers.coordinate.coupled import coupled_point
from rlsspec.solvers.coordinate.inner import Restricted
from rlsspec.solvers.coordinate.model import GramModel, Model
from rlsspec.solvers.coordinate.splitting import Splitting, row_curvature
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.trend import Trend
from rlsspec.solvers.least_squares import penalty_gradient
from rlsspec.terms.functions.quadratic import Quadratic

_MOST_STEPS = 600
_MOST_RENEWALS = 100
_PATIENCE = 30  # steps, after which a loss that links the targets gets its true Hessian
_FORCING = 0.02  # an inexact model is solved to this share of the last error


@dataclass(frozen=True, slots=True)
class _Point:
    w: Array  # the intercept, then the working set
    predictions: Array
    loss: float


class NewtonSet(Restricted):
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
        self._splitting, self._tolerance, self._most_steps = splitting, tolerance, most_steps or _MOST_STEPS
        self._stored, self._most_columns = StoredColumns(problem.design, problem.intercept), most_gram_columns
        self._model: Model = GramModel(self._stored)
        if most_gram_columns is None:
            from rlsspec.solvers.coordinate.sweeps import SweepModel

            self._model = SweepModel(self._stored, splitting, problem, most_steps)
            self.growth = 4.0 if problem.design.is_sparse else 1.0
        self._design, self._quadratic, self._trend = problem.design, isinstance(problem.loss, Quadratic), Trend()
        self._debt, self._floor, self._inflation = np.inf, 1e-4, 1.0
        self._gradient: Array | None = None  # of a squared loss, at the current point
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

    def _at(self, problem: Problem, w: Array) -> _Point:
        predictions = self._stored.apply(w) + self._base
        return _Point(w, predictions, problem.loss.value(predictions))

    def _full(self, w: Array) -> Array:
        coef = self.full_coef()
        coef[self.columns] = w[:, self._stored.lead :].T
        return coef

    def _pulled_back(self, problem: Problem, slope: Array, w: Array) -> Array:
        """The smooth terms' gradient, given the loss's in the predictions."""
        gradient = self._stored.adjoint(slope)
        if problem.blocks and self._splitting.plain:
            gradient[:, self._stored.lead :] += np.asarray(penalty_gradient(problem, self._full(w)))[self.columns].T
        return gradient

    def _penalty(self, problem: Problem, w: Array) -> float:
        coef = self._full(w)
        return problem.box.value(coef) + sum(block.function.value(block.apply(coef, coef)) for block in problem.blocks)

    def _allowed(self, problem: Problem, w: Array, loss: float, effort: int) -> Array:
        """Errors in the gradient. One that overshoots l1 by some share opens a gap of that share of the penalty."""
        lead, scale = self._stored.lead, self._stored.norms * max(self._slope_size, 1e-6 * self._splitting.null_slope)
        kinks = np.zeros(len(scale))
        kinks[lead:] = problem.box.rows(self.columns).l1[:, 0] + self._splitting.radii(problem, self.columns) / 2
        penalty = float((np.abs(w) @ kinks).sum())
        share = self._tolerance * min(4.0, 1 + abs(loss) / penalty if penalty else 1.0) / 2
        sharpest = np.min(kinks * reciprocal(scale), where=kinks * scale > 0, initial=0.01)
        allowed = np.maximum(share * 0.1**effort * np.where(kinks > 0, kinks, sharpest * scale), 3e-16 * scale + 1e-300)
        return np.where(self._stored.norms > 0, allowed, 1e100)

    def candidate(self, problem: Problem, strength: float, effort: int, duals: Sequence[Array]) -> Candidate:
        lead = self._stored.lead
        w = np.ascontiguousarray(np.hstack([self.intercept[:, None][:, :lead], self.coef]))
        with np.errstate(all="ignore"), suppress(OutOfTime):  # a step that overflows is refused for not descending
            if w.size:
                (self._solve_quadratic if self._quadratic else self._solve_smooth)(problem, w, effort, strength)
        # A zero dual for the penalty makes the verdict's gradient that of the smooth terms alone.
        coef = self.full_coef()
        guesses = [] if self._splitting.plain else [None, np.zeros_like(problem.blocks[0].apply(coef, coef))]
        return Candidate(coef, self.intercept, guesses)

    def _keep(self, w: Array) -> None:
        self.coef = w[:, self._stored.lead :]
        if self._stored.lead:
            self.intercept = w[:, 0].copy()

    def _solve_quadratic(self, problem: Problem, w: Array, effort: int, strength: float) -> None:
        if self._gradient is None:
            point = self._at(problem, w)
            slope = problem.loss.gradient(point.predictions)
            self._gradient, self._slope_size, self._loss = self._pulled_back(problem, slope, w), norm(slope), point.loss
        if not self._model.weights.size:
            weights = problem.loss.curvature(w)
            self._model.reweigh(np.maximum(weights, 1e-200 * weights.max()))
        guess = self._trend.coefficients(strength, w) if problem.convex else None
        self._model.minimise(
            problem, self.columns, w, self._gradient, self._allowed(problem, w, self._loss, effort), guess
        )
        self._keep(w)
        self._trend.record(strength, w, w)

    def _weights(self, problem: Problem, point: _Point, slope: Array) -> Array:
        """The curvature, kept above a share of the slope so that a flat stretch of the loss still bounds the step."""
        curvature, size = row_curvature(problem, point.predictions), np.abs(slope)
        floor = (size + 0.01 * size.mean()) * ((self._floor if curvature.any() else 1.0) / problem.unit)
        return np.maximum(self._inflation * curvature, floor + 1e-100)

    def _solve_smooth(self, problem: Problem, w: Array, effort: int, strength: float) -> None:
        model, loss, point = self._model, problem.loss, self._point or self._at(problem, w)
        # A convex scalar penalty's value may be slow, and the model's slope bounds its rise.
        by_slope = self._splitting.scalar and problem.convex
        penalty, slope = 0.0 if by_slope else self._penalty(problem, w), loss.gradient(point.predictions)
        ahead = self._trend.predictions(strength) if problem.convex else None
        guess = None if ahead is None or model.exact else self._trend.coefficients(strength, w)
        renewals, looseness, worst = _MOST_RENEWALS // (1 + 3 * effort), 1.0 if model.exact or effort else 1e5, np.inf
        gradient: Array | None = None
        next_leap = _PATIENCE
        for step in range(self._most_steps // (1 + min(effort, 2))):
            check_clock()
            if step >= next_leap and gradient is not None:
                landing = self._leap(problem, point, slope, effort)
                next_leap = step + (2 if landing else _PATIENCE)
                if landing:
                    point, slope, gradient = landing, loss.gradient(landing.predictions), None
                    penalty = self._penalty(problem, point.w)
            if fresh := self._debt >= model.upkeep:
                if (renewals := renewals - 1) < 0:
                    break
                there = point if ahead is None else _Point(w, ahead, 0.0)
                model.reweigh(self._weights(problem, there, slope))
                self._debt, gradient = 0.0, None
            if gradient is None:
                start = slope if ahead is None else loss.gradient(ahead) + model.weights * (point.predictions - ahead)
                if not np.isfinite(start.sum() + model.weights.sum()):
                    self._debt, ahead = np.inf, None
                    continue
                gradient, self._slope_size = self._pulled_back(problem, start, point.w), norm(slope)
                allowed = self._allowed(problem, point.w, point.loss, effort)
                mixer = Anderson(reciprocal(self._stored.norms), w.shape)
            fresh, w = fresh and ahead is None, point.w.copy()
            model.minimise(problem, self.columns, w, gradient, looseness * allowed, guess)
            ahead = guess = None
            trial = self._at(problem, w)
            rise = -float(np.vdot(gradient, w - point.w)) if by_slope else self._penalty(problem, w) - penalty
            if not trial.loss + rise <= point.loss + 1e-13 * (abs(point.loss) + penalty):
                self._debt = np.inf
                if fresh and not problem.convex:
                    self._floor, self._inflation = min(1.0, 30 * self._floor), 2 * self._inflation
                elif fresh:
                    self._floor = min(1.0, 10 * self._floor)
                    if (shorter := _backtrack(problem, point, trial, rise)) is None:
                        model.forget()
                        break
                    point, slope = shorter, loss.gradient(shorter.predictions)
                    penalty = 0.0 if by_slope else self._penalty(problem, point.w)
                    self._keep(point.w)
                continue
            still = norm(trial.predictions - point.predictions) <= 1e-15 * norm(trial.predictions)
            point, slope, penalty = trial, loss.gradient(trial.predictions), 0.0 if by_slope else penalty + rise
            self._keep(w)
            if fresh:
                self._floor, self._inflation = max(1e-9, self._floor / 5), max(1.0, self._inflation / 1.5)
            error = self._pulled_back(problem, slope, w) - gradient
            if norm(slope) < self._slope_size / 3:
                self._slope_size = norm(slope)
                allowed = self._allowed(problem, w, point.loss, effort)
            before, worst = worst, float((np.abs(error) / allowed).max())
            if (worst <= 1 or still) and looseness == 1:
                break
            looseness = 1.0 if model.exact or still else max(1.0, min(_FORCING * worst, 1e6))
            self._debt += self._staleness(problem, point, slope, worst > before / 2)
            gradient += mixer.step(error) if problem.convex else error
        self._point = point
        self._trend.record(strength, point.w, point.predictions)

    def _leap(self, problem: Problem, point: _Point, slope: Array, effort: int) -> _Point | None:
        if problem.loss.elementwise:
            return None
        gradient, allowed = (
            self._pulled_back(problem, slope, point.w),
            self._allowed(problem, point.w, point.loss, effort),
        )
        w = coupled_point(
            problem, self._splitting, self._stored, self.columns, point.w, point.predictions, gradient, allowed
        )
        if w is None:
            return None
        ceiling = (point.loss + self._penalty(problem, point.w)) * (1 + 1e-13)
        for reach in 0.4 ** np.arange(8):
            trial = self._at(problem, point.w + reach * (w - point.w))
            if trial.loss + self._penalty(problem, trial.w) <= ceiling:
                self._model.forget()
                self._keep(trial.w)
                return trial
        return None

    def _staleness(self, problem: Problem, point: _Point, slope: Array, slow: bool) -> float:
        """Roughly what share of the next step the old weights will waste."""
        old = self._model.weights
        drift = float(np.abs(self._weights(problem, point, slope) - old).sum() / old.sum())
        # Only where the loss splits by entry does its curvature give the true Hessian, and so a cure for slowness.
        cure = 0.34 if slow and problem.loss.elementwise else 0.01
        return min(1.0, 2 * drift) + cure * self._model.upkeep


def _backtrack(problem: Problem, point: _Point, trial: _Point, rise: float) -> _Point | None:
    """A point on the way to `trial` that descends, given how much the convex penalty rises over the whole way."""
    step = trial.predictions - point.predictions
    promised, reach = float(np.vdot(problem.loss.gradient(point.predictions), step)) + rise, 1.0
    while promised * (reach := reach / 2) < -1e-16 * abs(point.loss) and reach > 1e-60:
        predictions = point.predictions + reach * step
        if (loss := problem.loss.value(predictions)) + reach * rise <= point.loss + 0.1 * reach * promised:
            return _Point(point.w + reach * (trial.w - point.w), predictions, loss)
    return None

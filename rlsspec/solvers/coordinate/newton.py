"""Proximal Newton on a working set.

The model's Hessian is renewed only when that pays. In between, Anderson's method corrects the model's linear term,
so every iterate is a model's minimiser and has exact zeros.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, norm, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.coupled import coupled_point, steps_worth_a_leap
from rlsspec.solvers.coordinate.model import GramModel
from rlsspec.solvers.coordinate.model_set import ModelSet, Point
from rlsspec.solvers.coordinate.splitting import row_curvature

_MOST_STEPS = 600
_MOST_RENEWALS = 100
_FORCING = 0.02  # an inexact model is solved to this share of the last error


class NewtonSet(ModelSet):
    soon = 1.01  # a spare column costs something in every step, which outweighs redoing a batch now and then
    _debt = np.inf  # the steps wasted on old weights since they were renewed
    _floor, _inflation = 1e-4, 1.0

    def candidate(self, problem: Problem, strength: float, effort: int, duals: Sequence[Array]) -> Candidate:
        candidate, model, point = super().candidate(problem, strength, effort, duals), self._model, self._point
        if not (effort % 2 and point and isinstance(model, GramModel) and problem.loss.elementwise):
            return candidate
        # The loss may bend within the rounding of w, so the dual follows one more step, which is not rounded.
        slope, w = problem.loss.gradient(point.predictions), point.w.copy()
        model.reweigh(self._weights(problem, point, slope), problem, point.predictions)
        gradient, allowed = self._pulled_back(problem, slope, w), self._allowed(problem, w, point.loss, effort)
        model.minimise(problem, self.columns, w, gradient, allowed, None)
        model.forget()
        return replace(candidate, duals=[slope + model.weights * self._stored.apply(model.step)])

    def _penalty(self, problem: Problem, w: Array) -> float:
        """Less a constant, for the columns outside."""
        if not problem.blocks:
            box = problem.box if problem.box.l1.size == problem.box.l2.size == 1 else problem.box.rows(self.columns)
            return box.value(w[:, self._stored.lead :].T)
        coef = self._full(w)
        return problem.box.value(coef) + sum(block.function.value(block.apply(coef, coef)) for block in problem.blocks)

    def _weights(self, problem: Problem, point: Point, slope: Array) -> Array:
        """The curvature, kept above a share of the slope so that a flat stretch of the loss still bounds the step."""
        curvature, size = row_curvature(problem, point.predictions), np.abs(slope)
        floor = (size + 0.01 * size.mean()) * ((self._floor if curvature.any() else 1.0) / problem.unit)
        return np.maximum(self._inflation * curvature, floor + 1e-100)

    def _solve(self, problem: Problem, w: Array, effort: int, strength: float) -> None:
        from rlsspec.solvers.coordinate.anderson import Anderson

        model, loss, point = self._model, problem.loss, self._point or self._at(problem, w)
        # A convex scalar penalty's value may be slow, and the model's slope bounds its rise.
        by_slope = self._splitting.scalar and problem.convex
        penalty, slope = 0.0 if by_slope else self._penalty(problem, w), loss.gradient(point.predictions)
        ahead = self._trend.predictions(strength) if problem.convex else None
        guess = None if ahead is None or model.exact else self._trend.coefficients(strength, w)
        renewals, looseness, worst = _MOST_RENEWALS // (1 + 3 * effort), 1.0 if model.exact or effort else 1e5, np.inf
        gradient: Array | None = None
        next_leap = patience = steps_worth_a_leap(self._stored, int(np.count_nonzero(w)))
        model.cautious, drift = False, 1.0
        for step in range(self._most_steps or _MOST_STEPS // (1 + min(effort, 2))):
            check_clock()
            if step >= next_leap and gradient is not None:
                landing = self._leap(problem, point, slope, effort)
                next_leap = step + (2 if landing else patience)
                if landing:
                    point, slope, gradient = landing, loss.gradient(landing.predictions), None
                    penalty = 0.0 if by_slope else self._penalty(problem, point.w)
            if fresh := self._debt >= model.upkeep:
                if (renewals := renewals - 1) < 0:
                    break
                there = point if ahead is None else Point(w, ahead, 0.0)
                model.reweigh(self._weights(problem, there, slope), problem, there.predictions)
                self._debt, gradient = 0.0, None
            if gradient is None:
                start = slope if ahead is None else loss.gradient(ahead) + model.curved(point.predictions - ahead)
                if not np.isfinite(start.sum() + model.weights.sum()):
                    self._debt, ahead = np.inf, None
                    continue
                gradient, self._slope_size = self._pulled_back(problem, start, point.w), norm(slope)
                allowed = self._allowed(problem, point.w, point.loss, effort)
                mixer = Anderson(reciprocal(self._stored.norms), w.shape)
            fresh, w = fresh and ahead is None, point.w.copy()
            model.minimise(
                problem, self.columns, w, gradient, allowed if looseness == 1 else looseness * allowed, guess
            )
            ahead = guess = None
            trial = self._at(problem, w)
            rise = -float(np.vdot(gradient, w - point.w)) if by_slope else self._penalty(problem, w) - penalty
            if not trial.loss + rise <= point.loss + 1e-13 * (abs(point.loss) + penalty):
                self._debt = np.inf
                if fresh and not (problem.convex or model.cautious):
                    model.cautious = True
                elif fresh and not problem.convex:
                    self._floor, self._inflation = min(1.0, 30 * self._floor), 2 * self._inflation
                elif fresh:
                    self._floor = min(1.0, 10 * self._floor)
                    if (shorter := _backtrack(problem, point, trial, rise)) is None:
                        model.forget()
                        if looseness == 1:
                            break
                        looseness = 1.0
                        continue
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
            if not worst < before / 5 or before == np.inf:  # the weights hardly move while the steps shrink fast
                drift = self._drift(problem, point, slope)
            # A renewal cures slowness only where the model is the true Hessian.
            cure = 0.34 if worst > before / 2 and (loss.elementwise or model.linked) else 0.01
            self._debt += drift + cure * model.upkeep
            gradient += mixer.step(error) if problem.convex else error
        self._point = point
        self._trend.record(strength, point.w, point.predictions)

    def _leap(self, problem: Problem, point: Point, slope: Array, effort: int) -> Point | None:
        if problem.loss.elementwise or self._model.linked:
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
        ceiling = point.loss + self._penalty(problem, point.w)
        ceiling += 1e-13 * abs(ceiling)
        for reach in 0.4 ** np.arange(8):
            trial = self._at(problem, point.w + reach * (w - point.w))
            if trial.loss + self._penalty(problem, trial.w) <= ceiling:
                self._model.forget()
                self._keep(trial.w)
                return trial
        return None

    def _drift(self, problem: Problem, point: Point, slope: Array) -> float:
        """Roughly what share of the next step the old weights will waste."""
        old = self._model.weights
        return min(1.0, 2 * float(np.abs(self._weights(problem, point, slope) - old).sum() / old.sum()))


def _backtrack(problem: Problem, point: Point, trial: Point, rise: float) -> Point | None:
    """A point on the way to `trial` that descends, given how much the convex penalty rises over the whole way."""
    step = trial.predictions - point.predictions
    promised, reach = float(np.vdot(problem.loss.gradient(point.predictions), step)) + rise, 1.0
    while promised * (reach := reach / 2) < -1e-16 * abs(point.loss) and reach > 1e-60:
        predictions = point.predictions + reach * step
        if (loss := problem.loss.value(predictions)) + reach * rise <= point.loss + 0.1 * reach * promised:
            if problem.loss.piecewise_quadratic:
                reach = _lowest(problem, point, step, rise, 2 * reach)
                loss = problem.loss.value(predictions := point.predictions + reach * step)
            return Point(point.w + reach * (trial.w - point.w), predictions, loss)
    return None


def _lowest(problem: Problem, point: Point, step: Array, rise: float, high: float) -> float:
    """The best reach, by bisection. It lands a row in the loss's curved piece however narrow that is."""
    low, least = 0.0, -1e-5 * abs(float(np.vdot(problem.loss.gradient(point.predictions), step)) + rise)
    for _ in range(55):
        middle = (low + high) / 2
        slope = float(np.vdot(problem.loss.gradient(point.predictions + middle * step), step)) + rise
        if least <= slope <= 0:
            return middle
        low, high = (middle, high) if slope < 0 else (low, middle)
    return low

"""Descent for a smooth loss and a chain: proximal steps find the blocks, and Newton steps solve for them."""

from typing import NamedTuple

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, inner
from rlsspec.problem.problem import Problem
from rlsspec.solvers.solver import SolverFailure
from rlsspec.solvers.total_variation.blocks import block_step
from rlsspec.solvers.total_variation.chain import chain_step
from rlsspec.solvers.total_variation.signal import with_ridge

_ROUND_OFF = 1e-14


class Point(NamedTuple):
    coef: Array
    intercept: Array
    predictions: Array

    def towards(self, other: Point, share: float) -> Point:
        return Point(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))


class BlockDescent:
    """Holds the current point, which starts each problem of a path."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.point = self._at(problem.start(), np.zeros(problem.targets))
        squares = np.asarray(problem.design.norms)[:, None] ** 2
        typical = squares.mean() or 1.0
        alike = squares.max() <= 4 * typical and np.median(squares) >= typical / 4
        self._metric = np.full((1, 1), typical) if alike else np.where(squares > 0, squares, typical)
        self._stiffness = 1.0 if problem.design.is_identity else float(self._curvature().mean()) or 1.0
        self._caution = 0.0  # added to every row's curvature, relatively, after Newton steps that overshot

    def _at(self, coef: Array, intercept: Array) -> Point:
        return Point(coef, intercept, self.problem.design.apply(coef) + intercept)

    def _curvature(self) -> Array:
        return np.broadcast_to(self.problem.loss.curvature(self.point.predictions), self.point.predictions.shape)

    def _objective(self, point: Point) -> float:
        return self.problem.value(point.coef, point.predictions)

    def proximal_step(self, origin: Point) -> tuple[Point, Array]:
        """The next point, and the chain's duals there."""
        problem, loss = self.problem, self.problem.loss
        value, slope = loss.value(origin.predictions), loss.gradient(origin.predictions)
        gradient, rows = problem.design.adjoint(slope), len(slope)
        while self._stiffness < 1e300:
            weights = self._stiffness * self._metric
            coef, duals = chain_step(problem, *with_ridge(problem.box, origin.coef - gradient / weights, weights))
            lift = slope.sum(axis=0) * (-problem.intercept / (self._stiffness * rows))
            point, move = self._at(coef, origin.intercept + lift), coef - origin.coef
            change = point.predictions - origin.predictions
            allowed = (inner(weights, move * move) + self._stiffness * rows * (lift @ lift)) / 2
            with np.errstate(over="ignore", invalid="ignore"):
                bend = loss.value(point.predictions) - value - inner(slope, change)
                if bend <= allowed or abs(bend) <= 1e3 * _ROUND_OFF * value:
                    return point, duals
                # Near an exact fit the values above are mostly round-off, and the slopes are not.
                if inner(loss.gradient(point.predictions) - slope, change) <= allowed:
                    return point, duals
            self._stiffness *= 2
        raise SolverFailure("found no step that lowers the objective")

    def accelerate(self, steps: int) -> None:
        if self.problem.design.is_identity:  # the Hessian is diagonal, so the proximal step can be Newton's
            curvature = self._curvature().max(axis=1, keepdims=True)
            self._metric = np.maximum(curvature, 1e-3 * (curvature.mean() or self._metric.mean()))
            self._stiffness = max(self._stiffness, 2.0)
        self._stiffness /= 2
        origin, age = self.point, 0
        for _ in range(steps):
            point = self.proximal_step(origin)[0]
            age = 0 if inner(origin.coef - point.coef, point.coef - self.point.coef) > 0 else age + 1
            origin, self.point = point.towards(self.point, -age / (age + 3)), point
            if seconds_left() <= 0:
                return

    def newton_step(self) -> float:
        """Returns the share of the objective that it saved."""
        problem, point = self.problem, self.point
        slopes, before = problem.loss.gradient(point.predictions), self._objective(point)
        curvature = self._curvature()
        curvature = curvature + self._caution * curvature.max()
        steps = [block_step(problem, *parts) for parts in zip(point.coef.T, slopes.T, curvature.T, strict=True)]
        self._caution /= 10
        trial = self._at(np.column_stack([w for w, _ in steps]), point.intercept + [lift for _, lift in steps])
        for _ in range(12):
            with np.errstate(over="ignore", invalid="ignore"):
                after = self._objective(trial)
            if after <= before * (1 + _ROUND_OFF):
                self.point = trial
                return (before - after) / (before or 1.0)
            trial, self._caution = point.towards(trial, 0.25), min(max(10 * self._caution, 1e-6), 1.0)
        return 0.0

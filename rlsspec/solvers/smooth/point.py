"""An iterate of the inexact Newton method."""

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, norm, weighted_square
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import penalty_gradient
from rlsspec.solvers.line_search import flat_reach
from rlsspec.solvers.smooth.hessian import Hessian

_LOOSEST, _TIGHTEST = 0.03, 1e-10  # shares of the gradient's square that a step may leave
_FAINT = 1e-14  # of the objective: steps that gain less, and do not cut the gradient, have met round-off


class Point:
    """x holds the coefficients, and then the intercept."""

    def __init__(self, problem: Problem, x: Array) -> None:
        self._problem, self.x, self.steps = problem, x, 0
        # Near interpolation the rows lie nearer their kinks than a loose step's own error.
        on_kinks = problem.loss.piecewise_quadratic and problem.design.shape[0] <= problem.design.shape[1]
        self._loosest = _TIGHTEST if on_kinks and not problem.design.is_sparse else _LOOSEST
        self._predictions = problem.design.apply(x[:-1]) + x[-1]
        self._slopes = problem.loss.gradient(self._predictions)

    def _resistance(self, coef: Array) -> Array:
        """The penalties' gradient."""
        return self._problem.box.l2 * coef + penalty_gradient(self._problem, coef)

    def minimise(self, hessian: Hessian, goal: float, most_steps: int) -> bool:
        """Step until the relative gap seems to be within the goal, or round-off is reached. False if it gave up."""
        problem, least, error, gain = self._problem, np.inf, 1.0, np.inf
        while True:
            resistance = self._resistance(self.x[:-1])
            gradient = np.vstack([problem.design.adjoint(self._slopes) + resistance, self._slopes.sum(axis=0)])
            if error > 1e-2:
                size = abs(problem.value(self.x[:-1], self._predictions)) or 1.0
            hessian.move_to(problem, self._predictions, 0.1 * min(error, 1.0) * np.abs(self._slopes) / problem.unit)
            target, softness = -gradient * hessian.units, hessian.units**2
            softness[:-1] = np.where(problem.box.l2 > 0, 1 / problem.box.l2, softness[:-1])
            error = weighted_square(softness, gradient) / (2 * size)
            if error <= goal or (error > least / 2 and min(error, gain) < _FAINT):
                return True
            if self.steps >= most_steps or seconds_left() <= 0 or not error < np.inf:
                return False
            share = min(self._loosest, max(min(error, norm(target) ** 2 / size) ** 0.5, 0.1 * goal / error, _TIGHTEST))
            if (move := hessian.solve(target, share)) is None or not (decrement := float(np.vdot(move, target))) > 0:
                return False
            self._advance(move * hessian.units, decrement, resistance)
            least, gain, self.steps = min(least, error), decrement / size, self.steps + 1

    def _advance(self, move: Array, decrement: float, resistance: Array) -> None:
        problem, start = self._problem, self._predictions
        change, pull = problem.design.apply(move[:-1]) + move[-1], float(np.vdot(resistance, move[:-1]))
        bend = float(np.vdot(self._resistance(self.x[:-1] + move[:-1]) - resistance, move[:-1]))

        def slope_at(reach: float) -> float:
            self._predictions = start + reach * change
            self._slopes = problem.loss.gradient(self._predictions)
            return float(np.vdot(self._slopes.T, change.T)) + pull + reach * bend

        self.x = self.x + flat_reach(slope_at, decrement) * move

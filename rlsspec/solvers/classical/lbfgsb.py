"""SciPy's L-BFGS-B. An l1 penalty becomes smooth once w is written as u − v with u, v ≥ 0."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, norm
from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.composite import Composite, why_not_smooth_loss
from rlsspec.solvers.classical.loop import Iterative, Run
from rlsspec.solvers.classical.stack import candidate_at
from rlsspec.solvers.proximal import is_smooth

_RESTARTS = 6
_NEAR = 1e-6  # the residual below which differences of values are mostly round-off


class Lbfgsb(Iterative):
    default_iterations = 10_000

    def refusal(self, problem: Problem) -> str | None:
        for block in problem.blocks:
            if not is_smooth(block):
                return f"needs smooth penalties, besides a lasso and bounds; {block.label} is not smooth"
        return why_not_smooth_loss(problem)

    def minimise(self, run: Run) -> None:
        from scipy.optimize import Bounds, minimize

        smooth = _SmoothProblem(run.problem, run.start)
        parts, finished = smooth.start, False

        def after_iteration(intermediate_result: Any) -> None:
            nonlocal finished
            if finished := not run.continues(lambda: smooth.report(intermediate_result.x)):
                raise StopIteration

        options = {"ftol": 0.0, "gtol": 0.0, "maxiter": 2**30, "maxfun": 2**30, "maxcor": 20, "maxls": 50}
        for _ in range(_RESTARTS):
            objective = smooth.near(parts) if smooth.report(parts)[1] < _NEAR else smooth.value_and_gradient
            bounds = Bounds(smooth.lower, smooth.upper)
            parts = minimize(
                objective, parts, jac=True, method="L-BFGS-B", bounds=bounds, callback=after_iteration, options=options
            ).x
            if finished or run.judge(lambda parts=parts: smooth.report(parts)):  # type: ignore[misc]
                return


class _SmoothProblem:
    """The problem in `parts`: every entry of u, then the entries of v that have an l1 penalty, all of a size near 1."""

    def __init__(self, problem: Problem, start: Array) -> None:
        box, self._shape = problem.box, start.shape
        self._composite = composite = Composite(problem)

        def flat(by_row: Array, for_intercept: float) -> Array:
            return np.append(np.broadcast_to(by_row, problem.coef_shape), np.full(problem.targets, for_intercept))

        l1, self._l2 = flat(box.l1, 0.0), flat(box.l2, 0.0)
        lower, upper, x = flat(box.lower, -np.inf), flat(box.upper, np.inf), start.ravel()
        self._split = split = l1 > 0
        self._cost = composite.size(np.zeros_like(start)) ** 2
        unit = np.sqrt(self._cost / (np.repeat(composite.metric, problem.targets) + self._l2))
        self._unit, self._l1 = np.append(unit, unit[split]), np.append(l1, l1[split])

        def as_parts(for_u: Array, for_v: Array) -> Array:
            return np.append(np.where(split, np.maximum(for_u, 0), for_u), np.maximum(-for_v[split], 0)) / self._unit

        self.start, self.lower, self.upper = as_parts(x, x), as_parts(lower, upper), as_parts(upper, lower)

    def _x(self, parts: Array) -> Array:
        x, v = np.split(parts * self._unit, [len(self._split)])
        x[self._split] -= v
        return x

    def value_and_gradient(self, parts: Array) -> tuple[float, Array]:
        composite, x = self._composite, self._x(parts)
        point = composite.at(x.reshape(self._shape))
        value = composite.smooth_value(point.arguments) + self._l2 @ x**2 / 2 + self._l1 @ (parts * self._unit)
        slope = composite.adjoint(point.slopes).ravel() + self._l2 * x
        return value / self._cost, (np.append(slope, -slope[self._split]) + self._l1) * self._unit / self._cost

    def near(self, anchor: Array) -> Any:
        """The objective less its value at `anchor`, by the trapezium rule on gradients, which keeps the last digits."""
        slope_there = self.value_and_gradient(anchor)[1]

        def value_and_gradient(parts: Array) -> tuple[float, Array]:
            slope = self.value_and_gradient(parts)[1]
            return float((slope + slope_there) @ (parts - anchor)) / 2, slope

        return value_and_gradient

    def report(self, parts: Array) -> tuple[Candidate, float]:
        projected = parts - np.clip(parts - self.value_and_gradient(parts)[1], self.lower, self.upper)
        candidate = candidate_at(self._x(parts).reshape(self._shape))
        inside = self._composite.problem.box.clip(candidate.coef)  # scaling a bound and back may cross it
        return replace(candidate, coef=inside), norm(projected) / (1 + norm(parts))

"""Newton's method for smooth losses. Its steps solve a `KernelSystem`, and its line search needs no product with K."""

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, norm
from rlsspec.problem.problem import Problem
from rlsspec.solvers.kernel.curvature import Curvature, SoftmaxCurvature
from rlsspec.solvers.kernel.parts import KernelParts, row_weights, why_not_plain, with_duals_at
from rlsspec.solvers.kernel.system import KernelSystem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.softmax import Softmax

_MOST_STEPS = 300
_MOST_IDLE_STEPS = 4
_SETTLED = 1e-9  # the gradient, as a share of the terms that cancel in it
_SEARCH_STEPS = 60


class KernelNewton(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if not (problem.loss.can("gradient") and problem.loss.can("curvature")):
            return f"needs a loss with a first and a second derivative, unlike {problem.loss_label}"
        return why_not_plain(problem)

    def run(self, referee: Referee) -> None:
        coef, intercept = referee.first.start(), np.zeros(referee.first.targets)
        for index in referee.pending:
            coef, intercept = _minimise(referee, index, coef, intercept)


class _Point:
    """An iterate, with the gradient in the kernel's inner product."""

    def __init__(
        self, problem: Problem, parts: KernelParts, coef: Array, intercept: Array, updated: Array | None = None
    ) -> None:
        self.problem, self.parts, self.coef, self.intercept = problem, parts, coef, intercept
        self.outputs = outputs = parts.design.apply(coef)
        self._updated = outputs if updated is None else updated  # the last point's outputs, plus the step's
        self.predictions = outputs + intercept
        self.slopes = problem.loss.gradient(self.predictions)
        self.resistance = parts.ridge * coef + parts.graph_gradient(outputs)
        imbalance = norm(self.slopes.sum(axis=0)) / len(coef) ** 0.5 * problem.intercept
        self.error = (norm(self.slopes + self.resistance) + imbalance) / (norm(self.slopes) or 1e-300)

    def curvatures(self) -> list[tuple[slice, Curvature]]:
        """For each set of targets that form one system."""
        loss, graphs, intercept = self.problem.loss, self.parts.graphs, self.problem.intercept
        weights = row_weights(self.problem)[:, None]
        if isinstance(loss, Softmax):
            return [(slice(None), SoftmaxCurvature(weights * loss.probabilities(self.predictions), graphs, intercept))]
        rows = np.broadcast_to(loss.curvature(self.predictions), self.coef.shape)
        # A loss that is straight in some rows, such as Huber's, is damped there until the optimum is near.
        damping = 0.1 * min(self.error, 1.0) ** 2 * np.abs(self.slopes) / self.problem.unit
        rows = np.where(rows > 0, rows, damping)
        if (rows == rows[:, :1]).all():
            return [(slice(None), Curvature(rows[:, :1], graphs, intercept))]
        return [(slice(k, k + 1), Curvature(rows[:, [k]], graphs, intercept)) for k in range(rows.shape[1])]

    def step(self) -> _Point:
        parts, design = self.parts, self.parts.design
        move, image, rise = np.zeros_like(self.coef), np.zeros_like(self.coef), np.zeros_like(self.intercept)
        accuracy = float(np.clip(min(0.1 * self.error, 1e-2), 0.03 * _SETTLED / max(self.error, _SETTLED), 0.1))
        for part, curvature in self.curvatures():
            pull = curvature.less_level(-self.slopes[:, part]) - self.resistance[:, part]
            system = KernelSystem(design, curvature, parts.ridge)
            move[:, part] = system.solve(pull, accuracy)
            image[:, part] = design.apply(move[:, part])
            rise[part] = curvature.level(-self.slopes[:, part] - curvature.of_loss(image[:, part]))
        length = self._search(move, image, rise)
        coef, intercept = self.coef + length * move, self.intercept + length * rise
        return _Point(self.problem, parts, coef, intercept, self.outputs + length * image)

    def _search(self, move: Array, image: Array, rise: Array) -> Array:
        """For each target, a length near which the objective's slope along the step is 0. It is 1 if that will do."""
        loss, change = self.problem.loss, image + rise

        def total(a: Array, b: Array) -> Array:
            return np.einsum("ij,ij->j", a, b) if loss.elementwise else np.array([np.vdot(a, b)])

        start = total(self.resistance, image)
        bend = total(self.parts.ridge * move + self.parts.graph_gradient(image), image)
        first = total(self.slopes, change) + start
        low, high, length = np.zeros_like(first), np.full_like(first, np.inf), np.ones_like(first)
        # So near the optimum, round-off hides the slope.
        done = np.abs(first) <= 1e-14 * total(np.abs(self.slopes), np.abs(change))
        done |= (first >= 0) & (self.error < 1e-3)
        for _ in range(_SEARCH_STEPS):
            with np.errstate(over="ignore", invalid="ignore"):
                slope = total(loss.gradient(self.predictions + length * change), change) + start + length * bend
            done |= (slope >= 0.1 * first) & (slope <= -0.01 * first)
            if done.all():
                break
            low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
            inside = np.where(low > 0, (low + high) / 2, high / 4)
            length = np.where(done, length, np.where(np.isinf(high), 2 * length, inside))
        return np.where(done, length, low)

    def candidates(self) -> list[Candidate]:
        """The dual that the coefficients imply is the better guess under a weak ridge, and the gradient otherwise."""
        implied = self.parts.candidate(self.coef, self.intercept, -self.resistance)
        return [implied, with_duals_at(self.problem, self.coef, self.intercept, self._updated)]

    def tidied(self) -> _Point:
        """With no graph, a row on a flat part of the loss has a coefficient of exactly 0."""
        if self.parts.graphs or not (idle := (self.slopes == 0) & (self.coef != 0)).any():
            return self
        return _Point(self.problem, self.parts, np.where(idle, 0.0, self.coef), self.intercept)


def _minimise(referee: Referee, index: int, coef: Array, intercept: Array) -> tuple[Array, Array]:
    problem = referee.problem(index)
    point = _Point(problem, KernelParts.of(problem), coef, intercept)
    best, least_error, idle, steps = np.inf, np.inf, 0, 0
    try:
        while steps < (referee.max_iterations or _MOST_STEPS) and idle < _MOST_IDLE_STEPS:
            if point.error <= _SETTLED and _certified(referee, index, point, steps):
                return point.coef, point.intercept
            check_clock()
            point, steps = point.step(), steps + 1
            value = problem.value(point.coef, point.predictions)
            idle = 0 if value < best * (1 - 1e-12) or point.error < least_error / 2 else idle + 1
            best, least_error = min(best, value), min(least_error, point.error)
    finally:
        if not referee.certified[index]:
            _certified(referee, index, point, steps)
    return point.coef, point.intercept


def _certified(referee: Referee, index: int, point: _Point, steps: int) -> bool:
    tidy = point.tidied()
    for candidate in tidy.candidates() + ([] if tidy is point else point.candidates()):
        referee.submit(index, candidate, steps)
        if referee.certified[index]:
            return True
    return False

"""A problem as a smooth part and a part with a prox, and the step that the gradient methods share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import EPS, Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.stack import Stack, candidate_at
from rlsspec.solvers.proximal import JointProx, is_smooth, why_no_joint_prox
from rlsspec.solvers.solver import SolverFailure
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic

_MOST_BACKTRACKS = 200


def why_not_smooth_loss(problem: Problem) -> str | None:
    return None if is_smooth(problem.terms[0]) else f"needs a loss with a gradient; {problem.loss_label} has none"


def why_not_convex(problem: Problem) -> str | None:
    label = next((term.label for term in problem.terms if not term.function.convex), None)
    return None if label is None else f"needs convex terms; {label} is not convex"


def why_not_composite(problem: Problem) -> str | None:
    return why_not_smooth_loss(problem) or why_no_joint_prox(problem)


class Point(NamedTuple):
    x: Array
    arguments: list[Array]  # A·x for each smooth term
    slopes: list[Array]  # each one's gradient there


class Composite(Stack):
    """f(x) + g(x). Steps are 1/(L·metric): the metric is diagonal, and evens out the columns' scales."""

    def __init__(self, problem: Problem) -> None:
        self.prox = JointProx(problem)
        terms = [term for term in problem.terms if is_smooth(term)]
        if self.prox.ridge_left_out is not None:
            terms.append(Block(Quadratic(self.prox.ridge_left_out, np.zeros((1, 1)))))
        super().__init__(problem, terms)
        self._quadratic = all(isinstance(term.function, Quadratic) for term in terms)
        self.penalty_stiffness = np.zeros_like(self.stiffness)
        for term in terms[1:]:
            if isinstance(term.function, Quadratic):
                weights = term.function.weights
                by_row = term.operator is None and not term.on_predictions
                self.penalty_stiffness[:-1] += self.gram_diagonal(term)[:-1] * (weights if by_row else weights.mean())
        self.metric = self.stiffness + self.penalty_stiffness
        self.metric[:-1] = self.prox.metric(self.metric[:-1])
        self.lipschitz = 1.0
        self._last_move: tuple[Array, Array, Array] | None = None

    def at(self, x: Array, arguments: list[Array] | None = None) -> Point:
        arguments = arguments or self.apply(x)
        return Point(x, arguments, [term.function.gradient(z) for term, z in zip(self.terms, arguments, strict=True)])

    def smooth_value(self, arguments: Sequence[Array]) -> float:
        return sum(term.function.value(z) for term, z in zip(self.terms, arguments, strict=True))

    def penalty_gradient(self, x: Array) -> Array | float:
        """The gradient of the smooth terms besides the loss."""
        if len(self.terms) == 1:
            return 0.0
        gradient = np.zeros_like(x)
        for term in self.terms[1:]:
            gradient[:-1] += term.adjoint(term.function.gradient(term.apply(x[:-1], x)))
        return gradient

    def objective(self, point: Point) -> float:
        return self.problem.value(point.x[:-1], point.arguments[0])

    def forward_backward(self, x: Array, gradient: Array, steps: Array) -> Array:
        moved = x - steps * gradient
        moved = np.concatenate([self.prox(moved[:-1], steps[:-1]), moved[-1:]])
        self._last_move = x, moved, steps
        return moved

    def descend(self, origin: Point) -> Point:
        """A proximal gradient step, halved until the quadratic model lies above f."""
        gradient = self.adjoint(origin.slopes)
        if self.problem.convex:  # otherwise the fixed points depend on the step, which has to settle
            self.lipschitz = max(0.97 * self.lipschitz, 1e-12)
        for _ in range(_MOST_BACKTRACKS):
            point = self.at(self.forward_backward(origin.x, gradient, 1 / (self.lipschitz * self.metric)))
            if self._model_holds(origin, point):
                return point
            self.lipschitz *= 2
        raise SolverFailure("found no step that lowers the objective")

    def _model_holds(self, origin: Point, point: Point) -> bool:
        move = point.x - origin.x
        length = float(np.vdot(self.metric * move, move))
        allowed = self.lipschitz * length
        # Differences of slopes keep their digits long after differences of values have lost theirs.
        changes = [new - old for new, old in zip(point.arguments, origin.arguments, strict=True)]
        bend = sum(np.vdot(new - old, dz) for new, old, dz in zip(point.slopes, origin.slopes, changes, strict=True))
        if bend <= (allowed if self._quadratic else allowed / 2):
            return True
        if bend <= allowed:
            before = self.smooth_value(origin.arguments)
            linear = sum(np.vdot(slope, dz) for slope, dz in zip(origin.slopes, changes, strict=True))
            return bool(self.smooth_value(point.arguments) <= before + linear + allowed / 2 + 1e-13 * abs(before))
        return bool(np.isfinite(bend) and length <= (8 * EPS) ** 2 * np.vdot(self.metric * point.x, point.x))

    def report(self) -> tuple[Candidate, float]:
        """The end of the last step, and the fixed-point residual that the step shows."""
        assert self._last_move is not None
        origin, x, steps = self._last_move
        return candidate_at(x, self.prox.duals()), self.residual(x, (origin - x) / steps)

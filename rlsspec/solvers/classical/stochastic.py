"""What SAGA and SVRG share: the loss as a sum over mini-batches of rows, and a step that the data decide."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, norm
from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.composite import Composite, Point, why_not_composite, why_not_convex
from rlsspec.solvers.classical.loop import Iterative, Run
from rlsspec.terms.functions.function import Function
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.row_loss import RowLoss

Move = Callable[[Array, Array], Array]  # the next x, from x and an estimate of the loss's gradient there

_SEED = 0
_STEP = 0.8  # times 1/L. The proofs ask for 1/3; a step that proves too long is shortened
_MOST_BATCHES = 256


def _loss_on_rows(loss: Function, rows: Indices) -> Function:
    def cut(values: Array) -> Array:
        return values if len(values) == 1 else values[rows]

    if isinstance(loss, Quadratic):
        return Quadratic(cut(loss.weights), cut(loss.center))
    assert isinstance(loss, RowLoss)
    offset = None if loss.offset is None else cut(loss.offset)
    return replace(loss, y=cut(loss.y), weights=cut(loss.weights), offset=offset)


class Batch:
    """Some rows of [X 1], and their share of the loss. Sparse rows stay sparse, with the centring kept apart."""

    def __init__(self, problem: Problem, matrix: AnyMatrix, shift: Array, rows: Indices) -> None:
        self.rows, self._loss = rows, _loss_on_rows(problem.loss, rows)
        self._matrix = matrix[rows]
        self._transpose = self._matrix.T
        self._level = np.append(-shift, float(problem.intercept))[:, None]

    def apply(self, x: Array) -> Array:
        return self._matrix @ x[:-1] + self._level.T @ x

    def adjoint(self, u: Array) -> Array:
        total = self._level * u.sum(axis=0)
        total[:-1] += self._transpose @ u
        return total

    def slopes(self, x: Array) -> Array:
        """The loss's derivative in each of its rows' predictions."""
        return self._loss.gradient(self.apply(x))

    def lipschitz(self, curvature: Array, metric: Array, start: Array) -> float:
        """The largest eigenvalue of its Hessian in the metric, by the power method."""
        root, direction, largest = np.sqrt(metric), start, 0.0
        for _ in range(6):
            direction = self.adjoint(curvature[self.rows] * self.apply(direction / root)) / root
            largest = norm(direction)
            direction /= largest or 1.0
        return largest


class Stochastic(Iterative):
    """An iteration is an epoch: as many steps as there are batches, about √n, each on one drawn at random."""

    default_iterations = 2000

    def refusal(self, problem: Problem) -> str | None:
        if not isinstance(problem.loss, Quadratic | RowLoss):
            return f"needs a loss that is a sum over rows; {problem.loss_label} is not one"
        for block in problem.blocks:
            if block.on_predictions:
                return f"needs terms that act on the coefficients, unlike {block.label}"
        return why_not_convex(problem) or why_not_composite(problem)

    @abstractmethod
    def epochs(self, composite: Composite, batches: list[Batch], start: Point, move: Move) -> Iterator[Array]:
        """x after each epoch."""

    def minimise(self, run: Run) -> None:
        composite = Composite(run.problem)
        if "batches" not in run.memory:
            run.memory["batches"] = _batches(run.problem)
        batches, point = run.memory["batches"], composite.descend(composite.at(run.start))
        steps, trust = np.zeros(0), 1.0

        def move(x: Array, gradient: Array) -> Array:
            return composite.forward_backward(x, gradient + composite.penalty_gradient(x), steps)

        def report() -> tuple[Candidate, float]:
            composite.descend(point)  # a step on all rows shows the duals and the residual; the method does not keep it
            candidate, residual = composite.report()
            return replace(candidate, coef=point.x[:-1], intercept=point.x[-1]), residual

        recent = deque([composite.objective(point)], maxlen=5)
        epochs, lipschitz = self.epochs(composite, batches, point, move), 1.0
        while True:
            if run.iteration & (run.iteration - 1) == 0:  # the curvature changes less and less
                lipschitz = _largest_lipschitz(composite, batches, point)
            steps = trust * _STEP / (lipschitz * composite.metric)
            after = composite.at(next(epochs))
            if (objective := composite.objective(after)) <= max(recent) + 1e-12 * abs(recent[-1]):
                point, trust = after, min(1.0, 1.2 * trust)
                recent.append(objective)
            else:  # the curvature along the way was greater than here
                epochs, trust = self.epochs(composite, batches, point, move), trust / 4
            if not run.continues(report):
                return


def draws(batches: list[Batch]) -> Iterator[list[Batch]]:
    """Each epoch's batches, drawn with replacement."""
    generator = np.random.default_rng(_SEED)
    while True:
        yield [batches[index] for index in generator.integers(len(batches), size=len(batches))]


def _batches(problem: Problem) -> list[Batch]:
    matrix, shift = problem.design.explicit()
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
    order = np.random.default_rng(_SEED).permutation(matrix.shape[0])
    count = min(int(len(order) ** 0.5), _MOST_BATCHES)
    return [Batch(problem, matrix, shift, rows) for rows in np.array_split(order, count)]


def _largest_lipschitz(composite: Composite, batches: list[Batch], point: Point) -> float:
    """Of the gradient's estimates, each of which is one batch's gradient times their number."""
    loss, predictions = composite.problem.loss, point.arguments[0]
    local = loss.curvature(predictions) if loss.can("curvature") else np.full((1, 1), composite.curvature)
    curvature = np.broadcast_to(np.maximum(local, composite.curvature / 10), predictions.shape)
    start = np.random.default_rng(_SEED).standard_normal(point.x.shape)
    # Coefficients that the prox holds at 0 do not move, and on a wide design they would make the step far too short.
    metric = np.where((point.x != 0) | (not point.x[:-1].any()), composite.metric, np.inf)
    largest = max(batch.lipschitz(curvature, metric, start) for batch in batches)
    return len(batches) * largest + float((composite.penalty_stiffness / composite.metric).max()) or 1.0

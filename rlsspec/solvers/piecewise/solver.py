from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.piecewise.screening import Effort, solve_target
from rlsspec.solvers.piecewise.sweeps import sweep_target
from rlsspec.solvers.piecewise.target import Point, Target
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.functions.row_loss import RowLoss

_LARGEST_GRAM = 5000
_SPARSE_SWEEPS_FROM, _DENSE_SWEEPS_FROM = 300, 2000  # rows and columns
_MOST_ROTATED_ENTRIES = 1e8
_TRIAL_ROUNDS, _MOST_ROUNDS = 200, 5000


class PiecewiseLinear(Solver):
    """Hinge, quantile, absolute and epsilon-insensitive losses under lasso, ridge and bounds.

    An interior point method runs on the rows near their kinks, and an exact solve on the margin finishes it.
    Under a ridge, a matrix that is large both ways gets sweeps over the dual first.
    """

    def refusal(self, problem: Problem) -> str | None:
        if not isinstance(problem.loss, RowLoss) or problem.loss.pieces is None:
            return f"needs a hinge, quantile, absolute or epsilon_insensitive loss; {problem.loss_label} is not one"
        if problem.blocks:
            return f"takes only lasso, ridge and bounds, unlike {problem.blocks[0].label}"
        if not (_ridge_alone(problem) or _gram_fits(problem)):
            return f"takes more than {_LARGEST_GRAM:,} columns only under a lasso, or a ridge with no bounds"
        return None

    def suits(self, problem: Problem) -> bool:
        return _ridge_alone(problem) or not problem.design.is_identity

    def run(self, referee: Referee) -> None:
        matrix, shift = referee.first.design.explicit()
        matrix = np.ascontiguousarray(matrix) if isinstance(matrix, np.ndarray) else matrix.tocsr()
        starts: list[Point | None] = [None] * referee.first.targets
        for index in referee.pending:
            problem = referee.problem(index)
            for points in _attempts(problem, _targets(problem, matrix), starts, referee):
                coef = np.column_stack([point.coef for point in points])
                # A sparse matrix stays uncentred here, and the intercept makes up for it.
                intercept = np.array([point.intercept for point in points]) + shift @ coef
                referee.submit(index, Candidate(coef, intercept, [np.column_stack([p.duals for p in points])]))
                check_clock()
                if referee.certified[index]:
                    starts = list(points)
                    break


def _ridge_alone(problem: Problem) -> bool:
    return problem.box.has_l2 and not (problem.box.has_l1 or problem.box.has_bounds)


def _rotates(problem: Problem) -> bool:
    rows, columns = problem.design.shape
    return _ridge_alone(problem) and rows < columns and rows * columns <= _MOST_ROTATED_ENTRIES


def _gram_fits(problem: Problem) -> bool:
    rows, columns = problem.design.shape
    always_in = np.count_nonzero(np.broadcast_to(problem.box.l1, (columns, 1)) == 0)
    return bool((rows if _rotates(problem) else always_in) <= _LARGEST_GRAM)


def _column(values: Array, shape: tuple[int, int], target: int) -> Array:
    return np.array(np.broadcast_to(values, shape)[:, target], dtype=float)


def _targets(problem: Problem, matrix: AnyMatrix) -> list[Target]:
    assert isinstance(problem.loss, RowLoss)
    pieces, box, shape = problem.loss.pieces, problem.box, (matrix.shape[0], problem.targets)
    assert pieces is not None
    targets = []
    for k in range(problem.targets):
        low, high, kink = (_column(part, shape, k) for part in (pieces.low, pieces.high, pieces.kink))
        flat_box = ElasticBox(
            *(_column(part, problem.coef_shape, k) for part in (box.l1, box.l2, box.lower, box.upper))
        )
        targets.append(Target(matrix, Pieces(low, high, kink, pieces.epsilon), flat_box, problem.intercept))
    return targets


def _attempts(
    problem: Problem, targets: list[Target], starts: list[Point | None], referee: Referee
) -> Iterator[list[Point]]:
    """A point for each target, by one method after another."""
    pairs, design = list(zip(targets, starts, strict=True)), problem.design
    large = min(design.shape) > (_SPARSE_SWEEPS_FROM if design.is_sparse else _DENSE_SWEEPS_FROM)
    if _ridge_alone(problem) and (large or not _gram_fits(problem)):
        rounds = referee.max_iterations or (_TRIAL_ROUNDS if _gram_fits(problem) else _MOST_ROUNDS)
        swept = [sweep_target(target, start, referee.tolerance / 100, rounds) for target, start in pairs]
        yield swept
        pairs = list(zip(targets, swept, strict=True))
    if not _gram_fits(problem):
        return
    for accuracy in (1e-11, 1e-14):
        effort = Effort(accuracy, referee.max_iterations)
        if _rotates(problem):
            answers = _solve_rotated(targets, effort)
        else:
            answers = [solve_target(target, start, effort) for target, start in pairs]
        for choice in (0, -1):
            yield [points[choice] for points in answers]


def _solve_rotated(targets: list[Target], effort: Effort) -> list[list[Point]]:
    small, free, penalised, back = targets[0].rotated()
    answers = []
    for target in targets:
        points = []
        for point in solve_target(replace(small, pieces=target.pieces), None, effort):
            coef = np.zeros(target.matrix.shape[1])
            coef[free], coef[penalised] = point.coef[: len(free)], back @ point.coef[len(free) :]
            points.append(point._replace(coef=coef))
        answers.append(points)
    return answers

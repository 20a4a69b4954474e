"""A smooth loss with total variation or an ordering along a chain, and any lasso, ridge and uniform bounds."""

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.total_variation.chain import why_not_one_chain
from rlsspec.solvers.total_variation.descent import BlockDescent
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.softmax import Softmax

_MOST_ROUNDS = 300
_FIRST_BURST, _LONGEST_BURST = 10, 100
_STALLS = 8


class FusedLasso(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if not (problem.loss.convex and problem.loss.can("gradient") and problem.loss.can("curvature")):
            return f"needs a smooth loss; {problem.loss_label} is not one"
        return why_not_one_chain(problem)

    def run(self, referee: Referee) -> None:
        descent = BlockDescent(referee.first)
        for place, index in enumerate(referee.pending):
            descent.problem = referee.problem(index)
            _descend(referee, index, descent, 1 if place else _FIRST_BURST)


def _pattern(coef: Array) -> bytes:
    return (coef[1:] == coef[:-1]).tobytes() + (coef == 0).tobytes()


def _most_rounds(problem: Problem, others_follow: bool) -> int:
    if others_follow and isinstance(problem.loss, Softmax):
        return 24  # the Newton steps take one class at a time, which can crawl
    rows, columns = problem.design.shape
    return 64 if others_follow and rows * columns <= 20_000 else _MOST_ROUNDS  # a conic back end is then quick


def _descend(referee: Referee, index: int, descent: BlockDescent, burst: int) -> None:
    is_quadratic = isinstance(descent.problem.loss, Quadratic)
    most, stalls = referee.max_iterations or _most_rounds(descent.problem, referee.automatic), 0
    best_gap = best_objective = np.inf
    for count in range(1, most + 1):
        descent.accelerate(burst)
        for _ in range(1 if is_quadratic else 4):
            if seconds_left() <= 0 or descent.newton_step() < 1e-10:
                break
        settled = descent.point
        descent.point, duals = descent.proximal_step(settled)
        same_blocks = _pattern(settled.coef) == _pattern(descent.point.coef)
        if same_blocks or count % 8 == 0 or count == most or seconds_left() <= 0:
            if same_blocks:  # once more, to remove the damping's bias and the round-off of the walk
                descent.newton_step()
                settled, duals = descent.point, descent.proximal_step(descent.point)[1]
            candidate = Candidate(settled.coef, settled.intercept, (None, duals), converged=same_blocks)
            verdict = referee.submit(index, candidate, count)
            gained = verdict.relative_gap < best_gap or verdict.objective < (1 - 1e-10) * best_objective
            best_gap, best_objective = min(best_gap, verdict.relative_gap), min(best_objective, verdict.objective)
            stalls = 0 if gained else stalls + same_blocks
            if referee.certified[index] or stalls == _STALLS:
                return
        check_clock()
        burst = min(1 + count, _LONGEST_BURST)

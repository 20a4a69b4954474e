import numpy as np

from rlsspec.clock import check_clock, seconds_left
from rlsspec.problem.problem import Problem
from rlsspec.solvers.lagrangian.bends import has_bend
from rlsspec.solvers.lagrangian.envelope import bends_smoothly
from rlsspec.solvers.lagrangian.method import Multipliers, always_free, dense_rows
from rlsspec.solvers.lagrangian.system import why_too_large
from rlsspec.solvers.polish import polish
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver

_SOFTEST, _WARM, _STIFFEST = 0.5, 30.0, 1e9
_CLEAN = 3e3  # beyond this stiffness, round-off in the multipliers starts to show in the gap
_GROWTH, _SLACK = 3.0, 10.0
_CLOSE, _EXACT = 1e-9, 3e-14
_FEWEST_STEPS, _MOST_STEPS = 200, 600
_ENTRIES_A_STEP = 100  # of the terms' matrices, which cost CVXPY about as much as a Newton step costs here
_PATIENCE = 4  # updates at the full stiffness that fail to halve the error, or answers that fail to certify


class AugmentedLagrangian(Solver):
    """For terms with no joint prox, such as a lasso under linear constraints, or overlapping groups."""

    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        for term in problem.terms:
            function = term.function
            if not (function.convex and function.can("conjugate") and (bends_smoothly(function) or has_bend(function))):
                return f"needs convex terms with a conjugate and a known curvature or prox, unlike {term.label}"
        if problem.targets > 1:
            return "takes one target"
        if problem.design.is_identity:
            return "is not for a signal"
        return why_too_large(int(always_free(problem).sum()), dense_rows(problem))

    def run(self, referee: Referee) -> None:
        method: Multipliers | None = None
        for index in referee.pending:
            stiffness = _SOFTEST if method is None else _WARM
            method = method or Multipliers(referee.problem(index))
            method.move_to(referee.problem(index))
            _solve(referee, index, method, stiffness)
            check_clock()
            if referee.automatic and not referee.certified[index]:
                referee.set_aside(index)
                return


def _step_limit(referee: Referee) -> int:
    """Near a linear program a step may pass only one kink, so hand on once CVXPY would have finished."""
    if not referee.cvxpy_follows:
        return _MOST_STEPS
    entries = dense_rows(referee.first) * referee.first.design.shape[1]
    return min(max(entries // _ENTRIES_A_STEP, _FEWEST_STEPS), _MOST_STEPS)


def _solve(referee: Referee, index: int, method: Multipliers, stiffness: float) -> None:
    most, least, stalls, tries = referee.max_iterations or _step_limit(referee), np.inf, 0, 0
    while True:
        error = method.advance(stiffness, most, _SLACK)
        slow, stalls = error > least / 10, 0 if error < least / 2 or stiffness < _STIFFEST else stalls + 1
        last = stalls >= _PATIENCE or method.steps >= most or seconds_left() <= 0 or not error < np.inf
        if last and not error <= _CLOSE and referee.automatic and not referee.max_iterations and seconds_left() > 0:
            return  # too far off to be worth a polish
        # The last digits come cheaply, and they are what makes the zeros of A·w exact.
        if last or error <= (_CLOSE if slow else _EXACT):
            last, tries = last or tries >= _PATIENCE, tries + 1
            if stiffness > 10 * _CLEAN or tries > 1:
                method.advance(_CLEAN, most, 0.0)
            candidate = method.candidate()
            verdict = referee.submit(index, candidate, method.steps)
            if (
                method.hovers(candidate.coef, 1e3 * error + 1e-11)
                if referee.certified[index]
                else last and not referee.max_iterations
            ):
                polish(referee, index, candidate, verdict)
            if referee.certified[index] or last:
                return
        if slow or stiffness < _CLEAN:
            stiffness = min(_GROWTH * stiffness, _STIFFEST)
        least = min(least, error)

"""Solving exactly on an approximate answer's support, so that zeros are exact and the last digits are right."""

import math

from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.solvers.least_squares import why_not_least_squares
from rlsspec.solvers.referee import Referee


def polish(referee: Referee, index: int, candidate: Candidate, verdict: Verdict) -> None:
    """Submit the polished answer too. The referee keeps it only if it is at least as good."""
    from rlsspec.solvers.polish.least_squares import polish_least_squares
    from rlsspec.solvers.polish.newton import polish_by_newton

    problem = referee.problem(index)
    if verdict.gradient is None or not math.isfinite(verdict.objective):
        return
    if why_not_least_squares(problem, "") is None and not problem.design.is_identity:
        polish_least_squares(referee, index, candidate, verdict.gradient)
    elif problem.convex:
        polish_by_newton(referee, index, candidate, verdict)

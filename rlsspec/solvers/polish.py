"""Solving exactly on an approximate answer's support, so that zeros are exact and the last digits are right."""

import numpy as np

from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.linalg.arrays import nonzero_rows, reciprocal
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.least_squares import squared_loss, why_not_least_squares
from rlsspec.solvers.referee import Referee


def polish(referee: Referee, index: int, candidate: Candidate, verdict: Verdict) -> None:
    """Submit the polished answer too. The referee keeps it only if it is at least as good."""
    problem = referee.problem(index)
    if verdict.gradient is None or not np.isfinite(verdict.objective) or why_not_least_squares(problem, ""):
        return
    box, rest = problem.box, problem.start()
    curvature = squared_loss(problem).weights.mean() * np.asarray(problem.design.norms)[:, None] ** 2
    step = reciprocal(curvature)
    snapped = np.where(step > 0, box.prox(candidate.coef - step * verdict.gradient, step), candidate.coef)
    start = np.where((snapped == 0) | (snapped == box.lower) | (snapped == box.upper), snapped, candidate.coef)
    doubtful = box.pull(rest, verdict.gradient) >= 0.99 * box.l1
    support = nonzero_rows((start != rest) | doubtful)
    WorkingSetMethod(referee, problem, start, confined_to=support).run([index], problem)

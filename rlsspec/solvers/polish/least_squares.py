"""Polishing for the lasso family, by its exact support method."""

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, nonzero_rows, reciprocal
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.solvers.referee import Referee


def polish_least_squares(referee: Referee, index: int, candidate: Candidate, gradient: Array) -> None:
    problem = referee.problem(index)
    box, rest = problem.box, problem.start()
    step = reciprocal(squared_loss(problem).weights.mean() * problem.design.norms[:, None] ** 2)
    unseen = candidate.coef if problem.blocks else rest
    snapped = np.where(step > 0, box.prox(candidate.coef - step * gradient, step), unseen)
    start = np.where((snapped == 0) | (snapped == box.lower) | (snapped == box.upper), snapped, candidate.coef)
    doubtful = box.pull(rest, gradient) >= 0.99 * box.l1
    support = nonzero_rows((start != rest) | doubtful)
    WorkingSetMethod(referee, problem, start, confined_to=support).run([index], problem)

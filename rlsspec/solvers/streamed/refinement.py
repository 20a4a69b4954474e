"""The exact finish for a loss that is linear in most rows."""

from dataclasses import replace

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.problem.problem import Family
from rlsspec.problem.streamed.aggregation import aggregated, kept_rows
from rlsspec.progress import listening
from rlsspec.solvers.driver import Settings, solve
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.streamed.model import predictions, streamed_loss

_REFINEMENTS = 4


def refine(referee: Referee, index: int, start: Candidate, effort: int, iteration: int) -> None:
    """Solve the aggregated problem, whose bound holds on all the rows, and split the groups that its answer cuts."""
    problem = referee.problem(index)
    loss, kept = streamed_loss(problem), kept_rows(problem, min(effort, 20))
    z = predictions(problem, start)
    thetas, best = [loss.theta(z)], problem.value(start.coef, z)
    for _ in range(_REFINEMENTS):
        check_clock()
        with listening(None):
            outcome = solve(Family(aggregated(problem, thetas, kept)), Settings(tolerance=referee.tolerance / 4))[0]
        answer, bound = outcome.answer, outcome.answer.verdict.bound
        candidate = Candidate(answer.coef, answer.intercept, bound=bound)
        z = predictions(problem, candidate)
        objective = problem.value(answer.coef, z)
        exact = objective - answer.verdict.objective <= 1e-12 * abs(objective)
        referee.submit(index, replace(candidate, converged=exact and answer.converged), iteration)
        if referee.certified[index] or exact:
            return
        thetas.insert(0 if objective < best else len(thetas), loss.theta(z))
        best = min(best, objective)

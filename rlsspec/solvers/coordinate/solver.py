from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.least_squares import why_not_least_squares
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver


class CoordinateDescent(Solver):
    """A squared loss under lasso, ridge, Tikhonov and bounds."""

    name = "coordinate_descent"
    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        return why_not_least_squares(problem, "penalties that split by coefficient or group")

    def run(self, referee: Referee) -> None:
        pending = referee.pending
        problem = referee.problem(pending[0])
        WorkingSetMethod(referee, problem, problem.start()).run(pending, problem)

"""The protocol of a solver."""

from abc import ABC, abstractmethod
from typing import ClassVar

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.referee import Referee


class Solver(ABC):
    """One route to an answer. Several routes may go by one name, each for its own kind of problem."""

    name: str  # given by its line in `spec/routes.py`
    heuristic: ClassVar[bool] = False  # whether its finished answers claim only to be `local`
    default_tolerance: ClassVar[float] = DEFAULT_TOLERANCE
    through_cvxpy: ClassVar[bool] = False  # then only one fit runs at a time, and folds need no threads
    takes_compressed: ClassVar[bool] = False  # whether a tall least squares problem may be made square first

    @abstractmethod
    def refusal(self, problem: Problem) -> str | None:
        """Why it cannot take the problem, in the spec's words, as it would follow the solver's name."""

    def suits(self, problem: Problem) -> bool:
        """Whether `auto` should try it on a problem that it accepts."""
        return True

    def speaks_for(self, problem: Problem) -> bool:
        """Whether its refusal is worth showing, when a later route of the same name refuses too."""
        return True

    def own_grid(self, family: Family) -> Array | None:
        """The strengths that a path takes by default when this solver is named, if it has its own."""
        return None

    def reaches_zero(self, family: Family) -> bool:
        """Whether, when it is named, a family may end at strength 0, which is otherwise solved without the term."""
        return False

    @abstractmethod
    def run(self, referee: Referee) -> None:
        """Submit candidates for the referee's pending problems. Long loops call `check_clock`."""


class SolverFailure(Exception):
    """A solver gave up, for the reason given. The next one may still succeed."""

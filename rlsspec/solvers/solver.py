"""The protocol of a solver."""

from abc import ABC, abstractmethod
from typing import ClassVar

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee


class Solver(ABC):
    """One route to an answer. Several routes may go by one name, each for its own kind of problem."""

    name: ClassVar[str]
    heuristic: ClassVar[bool] = False  # whether its finished answers claim only to be `local`
    default_tolerance: ClassVar[float] = DEFAULT_TOLERANCE
    takes_compressed: ClassVar[bool] = False  # whether a tall least squares problem may be made square first

    @abstractmethod
    def refusal(self, problem: Problem) -> str | None:
        """Why it cannot take the problem, in the spec's words, as it would follow the solver's name."""

    def suits(self, problem: Problem) -> bool:
        """Whether `auto` should try it on a problem that it accepts."""
        return True

    @abstractmethod
    def run(self, referee: Referee) -> None:
        """Submit candidates for the referee's pending problems. Long loops call `check_clock`."""


class SolverFailure(Exception):
    """A solver gave up, for the reason given. The next one may still succeed."""

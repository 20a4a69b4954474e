"""The loop that the iterative methods share: when to judge, when to stop, warm starts, and the final polish."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.clock import check_clock, seconds_left, unlimited
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.polish import polish
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver

Report = Callable[[], tuple[Candidate, float]]  # the current answer, and its relative fixed-point residual

_SETTLED = 1e-12  # the residual that counts as convergence where no bound can exist
_ROUND_OFF = 1e-15  # the residual below which more iterations change nothing
_ENTRIES_READ = 1e10  # the default limit keeps iterations × the design's entries below this
_LIMITS_A_PATH = 5  # a whole path gets about this many times one problem's iterations
_MOST_PROBED = 500
_PATIENCE = 400  # under `auto`, the iterations before slow progress counts as a stall


def polish_at(referee: Referee, index: int, candidate: Candidate, verdict: Verdict, iteration: int) -> None:
    """Polish, and mark those steps of the history as no part of the method's own curve."""
    if (answer := referee.answers[index]) is None:
        return
    history, own = answer.history, len(answer.history)
    try:
        polish(referee, index, candidate, verdict)
    finally:
        history[own:] = [step._replace(solver="polish", iteration=iteration) for step in history[own:]]


class Run:
    """One method on one problem. The method calls `continues` after each iteration."""

    def __init__(self, referee: Referee, index: int, start: Array, limit: int, memory: dict[str, Any]) -> None:
        self.problem, self.start = referee.problem(index), start
        self.memory = memory  # what the method keeps from one problem of a path for the next
        self.iteration, self.stalled = 0, False
        self.last: tuple[Candidate, Verdict] | None = None
        self._referee, self._index, self._limit = referee, index, limit
        self._bounded = self.problem.has_certificate
        self._impatient = referee.cvxpy_follows
        # About the iterations that cost as much as an interior point method's factorisations.
        self._worth_waiting = max(5 * _PATIENCE, 20 * min(self.problem.design.shape) * self.problem.targets)
        self._least_interval = 8 if referee.automatic else 1
        self._next_look = 1
        self._least_error, self._halved_at = np.inf, 0
        # Polishing a small problem may probe its prox once for each entry. A few more steps give those digits for less.
        self._finish_by, self.finished = np.inf if referee.automatic and start.size <= _MOST_PROBED else 0, False

    def continues(self, report: Report) -> bool:
        self.iteration += 1
        if self.iteration < min(self._next_look, self._limit) and seconds_left() > 0:
            return True
        # Evenly spaced on a log axis: judging stays a small share of the work, and so does running past the end.
        self._next_look = self.iteration + max(self._least_interval, self.iteration // 6)
        return not self.judge(report) and self.iteration < self._limit

    def judge(self, report: Report) -> bool:
        """Submit the current answer. True if it is certified, or more iterations would be in vain."""
        referee = self._referee
        candidate, residual = report()
        settled = residual <= (_ROUND_OFF if self._bounded else _SETTLED)
        if referee.certified[self._index] and not self._may_end(residual):
            return False
        candidate = replace(candidate, converged=settled and not self._bounded)
        with unlimited():
            verdict = referee.submit_all([self._index], [candidate], [self.problem], self.iteration)[0]
        self.last = candidate, verdict
        if referee.certified[self._index]:
            self._finish_by = min(self._finish_by, 2 * self.iteration, self._limit)
            return self._may_end(residual)
        check_clock()
        error = max(verdict.relative_gap, verdict.violation) if self._bounded else residual
        if error < self._least_error / 2:
            self._least_error, self._halved_at = error, self.iteration
        self.stalled = self._impatient and self.iteration > min(_PATIENCE + 1.5 * self._halved_at, self._worth_waiting)
        return settled or self.stalled

    def _may_end(self, residual: float) -> bool:
        self.finished = self._finish_by > 0 and residual <= _SETTLED
        return self.finished or self.iteration >= self._finish_by or seconds_left() <= 0


class Iterative(Solver):
    """A method that improves one point step by step."""

    default_iterations: ClassVar[int] = 20_000

    def suits(self, problem: Problem) -> bool:
        return False

    def lands_on_kinks(self, problem: Problem) -> bool:
        """Whether its iterates have exact zeros and ties, so that one that has settled needs no polish."""
        return True

    @abstractmethod
    def minimise(self, run: Run) -> None:
        """Iterate from `run.start`, the coefficients with the intercept as a last row, while `run.continues`."""

    def run(self, referee: Referee) -> None:
        usual = self.default_iterations if referee.automatic else self._usual_limit(referee.first)
        budget = _LIMITS_A_PATH * usual
        x = np.zeros((referee.first.design.shape[1] + 1, referee.first.targets))
        memory: dict[str, Any] = {}
        for index in referee.pending:
            limit = referee.max_iterations or max(min(usual, budget), usual // 20)
            run = Run(referee, index, x, limit, memory)
            x[:-1] = run.problem.box.clip(x[:-1])
            with np.errstate(all="ignore"):  # too long a trial step overflows, and is then shortened
                self.minimise(run)
            budget -= run.iteration
            # Someone who asks for k iterations wants to see the k-th iterate.
            if (
                run.last is not None
                and not (run.finished and self.lands_on_kinks(run.problem))
                and (referee.certified[index] or run.iteration != referee.max_iterations)
            ):
                polish_at(referee, index, *run.last, run.iteration)
            if run.stalled and not referee.certified[index]:
                return
            answer = referee.answers[index]
            x = x.copy() if answer is None else np.vstack([answer.coef, answer.intercept])

    def _usual_limit(self, problem: Problem) -> int:
        rows, columns = problem.design.shape
        entries = problem.targets * (50 * (rows + columns) if problem.design.is_sparse else rows * columns)
        return int(np.clip(_ENTRIES_READ / entries, self.default_iterations / 50, self.default_iterations))

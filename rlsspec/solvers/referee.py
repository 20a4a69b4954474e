"""Keeps the best answer and the best bound for each problem of a family."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.linalg.arrays import Array, Indices, nonzero_rows
from rlsspec.problem.problem import Family, Problem
from rlsspec.progress import report_progress

_ENTRIES_A_BATCH = 5_000_000


class Step(NamedTuple):
    """One judged candidate, for plots of convergence."""

    solver: str
    iteration: int
    seconds: float
    objective: float
    relative_gap: float


@dataclass
class Answer:
    """The best point for one problem. Along a path only the non-zero rows of its coefficients are kept."""

    shape: tuple[int, int]
    rows: Indices | slice
    values: Array
    intercept: Array
    verdict: Verdict
    solver: str
    converged: bool
    history: list[Step]
    details: dict[str, Any] = field(default_factory=dict)  # a solver's own findings, such as the knots of `lars`

    @property
    def coef(self) -> Array:
        return self.values.copy() if isinstance(self.rows, slice) else self.shared_coef

    @property
    def shared_coef(self) -> Array:
        """The same, for a caller that will not change it."""
        if isinstance(self.rows, slice):
            return self.values
        coef = np.zeros(self.shape)
        coef[self.rows] = self.values
        return coef


class Referee:
    def __init__(self, family: Family, tolerance: float, max_iterations: int | None = None, automatic: bool = False):
        self.automatic = automatic  # whether other solvers will follow one that gives up
        self.family, self.tolerance, self.max_iterations = family, tolerance, max_iterations
        self.first: Problem = family[0]
        self.answers: list[Answer | None] = [None] * len(family.strengths)
        self.certified = [False] * len(family.strengths)
        self.solver = ""
        self._started = perf_counter()
        self._aside: dict[int, Answer] = {}

    def problem(self, index: int) -> Problem:
        return self.family[index] if index else self.first

    @property
    def pending(self) -> list[int]:
        """The problems that have no certified answer yet, in the order to solve them."""
        return [index for index, done in enumerate(self.certified) if not done]

    @property
    def cvxpy_follows(self) -> bool:
        """Whether a method that is making slow progress had better give up."""
        return self.automatic and all(term.function.can("cvxpy") for term in self.first.terms)

    @property
    def batch_size(self) -> int:
        """How many candidates can be judged at once in modest memory."""
        return max(1, _ENTRIES_A_BATCH // (max(self.first.design.shape) * self.first.targets))

    def submit(self, index: int, candidate: Candidate, iteration: int = 0) -> Verdict:
        return self.submit_all([index], [candidate], [self.problem(index)], iteration)[0]

    def submit_all(
        self,
        indices: Sequence[int],
        candidates: Sequence[Candidate],
        problems: Sequence[Problem] | None = None,
        iteration: int = 0,
    ) -> list[Verdict]:
        """Judge several candidates with one pass over the data. `problems` saves building them again."""
        verdicts = judge(problems or [self.problem(index) for index in indices], candidates, self.tolerance)
        done = True
        for index, candidate, verdict in zip(indices, candidates, verdicts, strict=True):
            self._record(index, candidate, verdict, iteration)
            done &= self.certified[index]
        remark = "" if done else f"gap {verdicts[-1].relative_gap:.1e}"
        report_progress(self.solver, sum(self.certified), len(self.certified), remark)
        return verdicts

    def set_aside(self, index: int) -> None:
        """Give the next solver a clean start: a point that breaks a constraint by a hair would outbid better ones."""
        if (answer := self.answers[index]) is not None and answer.solver == self.solver:
            self._aside[index], self.answers[index] = answer, None

    def recall(self) -> None:
        """Let the answers that were set aside compete, where nothing has been certified since."""
        for index, answer in self._aside.items():
            if (later := self.answers[index]) is not None:
                later.history[:0] = answer.history
            if later is None:
                self.answers[index] = answer
            elif not self.certified[index]:
                self.solver, candidate = answer.solver, Candidate(answer.coef, answer.intercept)
                self._record(index, candidate, answer.verdict, answer.history[-1].iteration)

    def _record(self, index: int, candidate: Candidate, verdict: Verdict, iteration: int) -> None:
        best = self.answers[index]
        history = [] if best is None else best.history
        history.append(
            Step(self.solver, iteration, perf_counter() - self._started, verdict.objective, verdict.relative_gap)
        )
        if not math.isfinite(verdict.objective):
            return
        bound = verdict.bound if best is None or verdict.bound.value >= best.verdict.bound.value else best.verdict.bound
        new = Verdict(verdict.objective, verdict.violation, bound, verdict.floor)
        if best is not None and not new.certifies(self.tolerance) and verdict.certifies(self.tolerance):
            new = replace(new, bound=verdict.bound)
        if best is None or self._beats(new, best.verdict, self.certified[index]):
            coef = candidate.coef
            packed = coef.size > 1000 and len(self.answers) > 1 and not self.first.design.is_identity
            rows = nonzero_rows(coef) if packed else slice(None)
            best = Answer(
                coef.shape,
                rows,
                coef[rows] if packed or candidate.handed_over else coef.copy(),
                candidate.intercept.copy(),
                new,
                self.solver,
                candidate.converged,
                history,
            )
            self.answers[index] = best
        elif not self.certified[index]:
            best.verdict = replace(best.verdict, bound=bound)
            best.converged |= candidate.converged and verdict.violation <= self.tolerance
        self.certified[index] = best.verdict.certifies(self.tolerance)

    def _beats(self, new: Verdict, old: Verdict, old_certified: bool) -> bool:
        # Among answers that differ only by round-off the later one wins, since it is the polished one.
        as_good = new.objective <= old.objective + 1e-11 * max(abs(old.objective), old.floor)
        if old_certified:
            return new.certifies(self.tolerance) and (as_good or new.relative_gap <= max(old.relative_gap, 1e-10))
        if new.certifies(self.tolerance):
            return True
        if max(new.violation, old.violation) > self.tolerance:
            return new.violation <= old.violation
        return as_good

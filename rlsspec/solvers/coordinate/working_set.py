"""Solving a run of problems on a few columns, then checking them all against every column with one product."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array, Indices, nonzero_rows, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.checks import Check, by_certificate, by_stationarity
from rlsspec.solvers.coordinate.gram import GramSet
from rlsspec.solvers.coordinate.inner import Restricted
from rlsspec.solvers.coordinate.model_set import ModelSet, SquaresSet
from rlsspec.solvers.coordinate.newton import NewtonSet
from rlsspec.solvers.coordinate.splitting import Splitting
from rlsspec.solvers.least_squares import smooth_gradient
from rlsspec.solvers.referee import Referee
from rlsspec.terms.functions.quadratic import Quadratic

_BATCH = 10
_LONGEST_REACH = 0.55  # a batch ends before l1 falls below this share of where it began
_FEWEST_ADMITTED = 100
_MOST_TRIES = 4


class WorkingSetMethod:
    """`confined_to` limits it to some columns, for polishing another solver's answer on its support."""

    def __init__(self, referee: Referee, problem: Problem, coef: Array, confined_to: Indices | None = None) -> None:
        self.referee, self._design, self._splitting = referee, problem.design, Splitting(problem)
        self._outside = np.ones(len(coef), dtype=bool) if confined_to is None else np.zeros(len(coef), dtype=bool)
        self._gradient = smooth_gradient(problem, coef)
        if not self._splitting.plain:
            self._inner: Restricted = self._model_set(problem, coef, None)
        elif isinstance(problem.loss, Quadratic):
            self._inner = GramSet(problem, coef, self._most_gram_columns(problem))
        else:
            self._inner = self._model_set(problem, coef, self._most_gram_columns(problem))
        if confined_to is None:
            everything = len(coef) <= 64 or self._design.has_gram
            confined_to = np.arange(len(coef)) if everything else nonzero_rows(coef - self._splitting.rest)
        self._admit(problem, confined_to)

    def _model_set(self, problem: Problem, coef: Array, most_gram_columns: int | None) -> ModelSet:
        # Two more digits cost a single fit little, and are all that vouches for an answer with no certificate.
        finer = len(self.referee.family) == 1 or not (self._splitting.scalar or problem.has_certificate)
        tolerance = min(self.referee.tolerance, 1e-8) * (0.01 if finer else 1.0)
        kind = SquaresSet if isinstance(problem.loss, Quadratic) else NewtonSet
        return kind(problem, coef, self._splitting, tolerance, self.referee.max_iterations, most_gram_columns)

    def _most_gram_columns(self, problem: Problem) -> int:
        """Beyond this, sweeps are cheaper than the Gram matrix and its factor."""
        if problem.blocks or self._design.has_gram:
            return 20_000
        if self._design.is_sparse:
            return 300
        if problem.box.has_l2 and len(self.referee.family) > 1:
            return 1200 if self._design.shape[0] > self._design.shape[1] else 500  # each lambda needs a new factor
        return 5000 if isinstance(problem.loss, Quadratic) else min(2500, int((3e7 / problem.targets) ** 0.5))

    def _admit(self, problem: Problem, new: Indices) -> None:
        if len(new):
            new = self._splitting.whole(new)
            self._outside[new] = False
            self._inner.admit(new)
        self._is_whole = not np.count_nonzero(self._outside)
        if self._inner.outgrown:
            inner = self._model_set(problem, self._inner.full_coef(), None)
            inner.admit(np.sort(self._inner.columns))
            inner.intercept, self._inner = self._inner.intercept, inner
        self._inner.anchor(self._gradient)

    def _wanted(self, forecasts: Sequence[tuple[Problem, Array, float]]) -> Indices:
        """The columns outside whose pull passes some share of l1 under some forecast gradient, strongest first."""
        if self._is_whole:
            return np.empty(0, dtype=np.intp)
        excess = np.zeros(len(self._outside))
        for forecast in forecasts:
            np.maximum(excess, self._splitting.excess(*forecast), out=excess)
        wanted = np.flatnonzero((excess > 0) & self._outside)
        room = max(_FEWEST_ADMITTED, int(self._inner.growth * np.count_nonzero(self._inner.coef.any(axis=0))))
        if len(wanted) > room:
            wanted = np.sort(
                wanted[np.argpartition(-excess[wanted] * reciprocal(self._design.norms[wanted]), room)[:room]]
            )
        return wanted

    def _next_batch(self, pending: list[int]) -> list[int]:
        strengths, limit = self.referee.family.strengths, self.referee.batch_size
        if self._is_whole:
            return pending[: min(limit, 50)]
        reach = _LONGEST_REACH * strengths[pending[0]]
        return [index for index in pending[: min(limit, _BATCH)] if strengths[index] >= reach]

    def run(self, pending: list[int], start: Problem) -> None:
        """Solve these problems of the referee's. The coefficients as they stand are `start`'s."""
        referee, strengths = self.referee, self.referee.family.strengths
        forecasts: list[tuple[Problem, Array, float]] = []
        slope: Array | None = None  # of the gradient, along the path
        strength, effort, rounds = 0.0, 0, Counter[int]()
        certifiable, most_rounds = start.has_certificate, referee.max_iterations or np.inf
        checks: list[Check] = []
        while pending:
            check_clock()
            batch = pending[:1] if effort else self._next_batch(pending)
            problems = [referee.problem(index) for index in batch]
            ahead = self._gradient if slope is None else self._gradient + slope * (strengths[batch[-1]] - strength)
            self._admit(start, self._wanted([*forecasts, (problems[-1], ahead, self._inner.soon)]))
            duals = checks[-1].duals if effort and strength == strengths[batch[0]] else ()
            candidates = []
            for index, problem in zip(batch, problems, strict=True):
                candidates.append(self._inner.candidate(problem, strengths[index], effort, duals))
                if seconds_left() <= 0:
                    break
            batch, problems = batch[: len(candidates)], problems[: len(candidates)]
            rounds.update(batch)
            if certifiable:
                checks = by_certificate(referee, batch, problems, candidates, self._splitting)
            else:
                last_chance = effort >= _MOST_TRIES or rounds[batch[0]] >= most_rounds
                checks = by_stationarity(referee, batch, problems, candidates, self._splitting, last_chance)
            if not checks:
                return
            start, strength, self._gradient = problems[-1], strengths[batch[-1]], checks[-1].gradient
            if (span := strength - strengths[batch[len(batch) // 3]]) != 0:
                slope = (self._gradient - checks[len(batch) // 3].gradient) / span
            failed = [k for k, check in enumerate(checks) if not check.passed]
            forecasts = [(problems[k], checks[k].gradient, 1.0) for k in failed]
            stuck = bool(failed) and not len(self._wanted(forecasts[:1]))
            effort = effort + 1 if stuck else 0
            unfinished = [batch[k] for k in failed]
            if failed and failed[0] < len(batch) - 1:
                self._inner.rewind(candidates[failed[0]])
            hopeless = stuck and (effort > _MOST_TRIES or referee.certified[unfinished[0]])
            if hopeless or (failed and rounds[unfinished[0]] >= most_rounds and referee.answers[unfinished[0]]):
                unfinished, effort = unfinished[1:], 0
            pending = unfinished + pending[len(batch) :]

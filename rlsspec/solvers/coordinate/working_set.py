"""Solving a run of problems on a few columns, then checking them all against every column with one product."""

from collections.abc import Sequence

import numpy as np

from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array, Indices, nonzero_rows, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.gram import GramSet
from rlsspec.solvers.coordinate.inner import Restricted
from rlsspec.solvers.coordinate.sweeps import SweepSet
from rlsspec.solvers.least_squares import smooth_gradient
from rlsspec.solvers.referee import Referee

_BATCH = 10
_LONGEST_REACH = 0.55  # a batch ends before l1 falls below this share of where it began
_SOON = 0.85  # a column is admitted once its pull is forecast to reach this share of its l1
_FEWEST_ADMITTED = 100
_MOST_TRIES = 4


class WorkingSetMethod:
    """`confined_to` limits it to some columns, for polishing another solver's answer on its support."""

    def __init__(self, referee: Referee, problem: Problem, coef: Array, confined_to: Indices | None = None) -> None:
        self._referee, self._design = referee, problem.design
        self._outside = np.ones(len(coef), dtype=bool) if confined_to is None else np.zeros(len(coef), dtype=bool)
        self._per_length = reciprocal(self._design.norms)
        self._rest = problem.start()
        self._gradient = smooth_gradient(problem, coef)
        self._inner: Restricted = GramSet(problem, coef, self._most_gram_columns(problem))
        if confined_to is None:
            everything = len(coef) <= 64 or self._design.has_gram
            confined_to = np.arange(len(coef)) if everything else nonzero_rows(coef - self._rest)
        self._admit(problem, confined_to)

    def _most_gram_columns(self, problem: Problem) -> int:
        """Beyond this, sweeps are cheaper than the Gram matrix and its factor."""
        if problem.blocks or self._design.has_gram:
            return 20_000
        if self._design.is_sparse:
            return 300
        return 1200 if problem.box.has_l2 and len(self._referee.family) > 1 else 5000

    def _admit(self, problem: Problem, new: Indices) -> None:
        if len(new):
            self._outside[new] = False
            self._inner.admit(new)
        if self._inner.outgrown:
            self._restart(SweepSet(problem, self._inner.full_coef(), self._referee.tolerance))
        self._inner.anchor(self._gradient)

    def _restart(self, inner: Restricted) -> None:
        inner.admit(np.sort(self._inner.columns))
        self._inner = inner

    def _wanted(self, forecasts: Sequence[tuple[Problem, Array, float]]) -> Indices:
        """The columns outside whose pull passes some share of l1 under some forecast gradient, strongest first."""
        if not self._outside.any():
            return np.empty(0, dtype=np.intp)
        excess = np.zeros(len(self._outside))
        for problem, gradient, share in forecasts:
            over = problem.box.pull(self._rest, gradient) - share * problem.box.l1
            np.maximum(excess, over[:, 0] if over.shape[1] == 1 else over.max(axis=1), out=excess)
        wanted = np.flatnonzero((excess > 0) & self._outside)
        room = max(_FEWEST_ADMITTED, int(self._inner.growth * np.count_nonzero(self._inner.coef.any(axis=0))))
        if len(wanted) > room:
            wanted = np.sort(wanted[np.argpartition(-excess[wanted] * self._per_length[wanted], room)[:room]])
        return wanted

    def _next_batch(self, pending: list[int]) -> list[int]:
        strengths, limit = self._referee.family.strengths, self._referee.batch_size
        if not self._outside.any():
            return pending[: min(limit, 50)]
        reach = _LONGEST_REACH * strengths[pending[0]]
        return [index for index in pending[: min(limit, _BATCH)] if strengths[index] >= reach]

    def _candidate(self, problem: Problem, effort: int, earlier: Verdict | None) -> Candidate:
        step = self._inner.solve(problem, effort)
        coef, intercept = self._inner.full_coef(), np.zeros(problem.targets)
        if earlier is None or not earlier.duals:
            return Candidate(coef, intercept)
        # Near interpolation the residual is smaller than the rounding of w, so the dual follows the exact step.
        change = np.zeros_like(coef)
        change[self._inner.columns] = step.T
        moved = self._design.apply(change)
        pairs = zip(problem.terms, earlier.duals, strict=True)
        return Candidate(coef, intercept, [u + t.function.curvature(u) * t.apply(change, moved) for t, u in pairs])

    def run(self, pending: list[int], start: Problem) -> None:
        referee, strengths = self._referee, self._referee.family.strengths
        forecasts: list[tuple[Problem, Array, float]] = []
        slope: Array | None = None  # of the gradient, along the path
        strength, effort = 0.0, 0
        last: Verdict | None = None
        while pending:
            check_clock()
            batch = pending[:1] if effort else self._next_batch(pending)
            problems = [referee.problem(index) for index in batch]
            ahead = self._gradient if slope is None else self._gradient + slope * (strengths[batch[-1]] - strength)
            self._admit(start, self._wanted([*forecasts, (problems[-1], ahead, _SOON)]))
            candidates = []
            for problem in problems:
                candidates.append(
                    self._candidate(problem, effort, last if effort and strength == strengths[batch[0]] else None)
                )
                if seconds_left() <= 0:
                    break
            batch, problems = batch[: len(candidates)], problems[: len(candidates)]
            verdicts = referee.submit_all(batch, candidates, problems)
            last, start, strength = verdicts[-1], problems[-1], strengths[batch[-1]]
            if last.gradient is None or not np.isfinite(last.objective):
                return
            self._gradient = last.gradient
            if (span := strength - strengths[batch[len(batch) // 3]]) != 0:
                slope = (last.gradient - verdicts[len(batch) // 3].gradient) / span
            # A violator left outside is worth another round even when it costs less than the tolerance.
            failed = [k for k, verdict in enumerate(verdicts) if not verdict.certifies(min(referee.tolerance, 1e-8))]
            forecasts = [(problems[k], verdicts[k].gradient, 1.0) for k in failed if verdicts[k].gradient is not None]
            stuck = bool(failed) and not len(self._wanted(forecasts[:1]))
            effort = effort + 1 if stuck else 0
            unfinished = [batch[k] for k in failed]
            if stuck and (effort > _MOST_TRIES or referee.certified[unfinished[0]]):
                unfinished, effort = unfinished[1:], 0
            pending = unfinished + pending[len(batch) :]

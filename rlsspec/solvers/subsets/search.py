"""The best subset and the best bound so far, for problems that differ only in their prices and limits."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from rlsspec.certificate.verdict import Bound, Candidate, Evidence
from rlsspec.clock import OutOfTime, limited_to, seconds_left, unlimited
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem, infeasible
from rlsspec.progress import report_progress
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.subsets.restriction import Refit, Restriction
from rlsspec.solvers.subsets.squares import Squares
from rlsspec.solvers.subsets.switches import Switches, never_negative, without_counts
from rlsspec.terms.functions.count import Count

DEFAULT_SECONDS = 60.0
_EXACT_FIT = 1e-24  # of the loss at 0: what round-off leaves of an objective that is 0


class Search:
    def __init__(self, problems: Sequence[Problem], tolerance: float, solver: str) -> None:
        self.problems, self.tolerance, self.solver = problems, tolerance, solver
        self.convex, self.switches = without_counts(problems[0]), Switches(problems)
        self.restriction = Restriction(self.convex, tolerance)
        self.fits: list[Refit | None] = [None] * len(problems)
        self.values = np.full(len(problems), np.inf)
        self.bounds = np.full(len(problems), 0.0 if never_negative(self.convex) else -np.inf)
        self.evidence: Evidence = "checked"
        self.nodes = 0
        self.negligible = _EXACT_FIT * self.convex.loss_at_zero

    @cached_property
    def squares(self) -> Squares:
        return Squares(self.convex)

    def release(self) -> None:
        """Give back the memory of the caches."""
        vars(self).pop("squares", None)
        self.restriction.forget()

    @property
    def cutoffs(self) -> Array:
        """A node whose bound reaches these is not worth searching."""
        return self.values * (1 - np.sign(self.values) * self.tolerance / 4) - self.negligible

    @property
    def open(self) -> list[int]:
        """The problems that are not settled yet, the most regularised first."""
        enough = self.values * (1 - np.sign(self.values) * self.tolerance / 2) - 2 * self.negligible
        unsettled = np.flatnonzero(self.bounds < enough).tolist()
        return sorted(unsettled, key=lambda at: int(self.switches.limits[at].sum()))

    def offer(self, on: Array) -> Refit:
        """Refit on a subset, and keep it for each problem that it improves."""
        refit = self.restriction.fit(self.switches.allowed(on))
        self.keep(refit)
        return refit

    def keep(self, refit: Refit, only: int | None = None) -> None:
        values = refit.value + self.switches.costs(self.switches.used(refit.coef))
        for at in np.flatnonzero(values < self.values):
            if only in (None, at):
                self.fits[at], self.values[at] = refit, values[at]

    def raise_bound(self, at: int, bound: float) -> None:
        if bound > self.bounds[at]:
            self.bounds[at] = bound

    def report(self) -> None:
        if unsettled := self.open:
            value, bound = float(self.values[unsettled[0]]), float(self.bounds[unsettled[0]])
            gap = (value - bound) / abs(value) if 0 < abs(value) < math.inf else math.inf
            remark = f"best {value:.6g}, gap {gap:.1e}" + f", {self.nodes:,} nodes" * bool(self.nodes)
            report_progress(self.solver, len(self.problems) - len(unsettled), len(self.problems), remark)

    def candidate(self, at: int, converged: bool) -> Candidate:
        fit, problem, value = self.fits[at], self.problems[at], float(self.bounds[at])
        if fit is None and value == math.inf:
            raise infeasible(problem)
        bound = Bound(value, self.evidence) if value > -math.inf else None
        if fit is None:
            return Candidate(problem.start(), np.zeros(problem.targets), bound=bound)
        return Candidate(fit.coef, fit.intercept, converged=converged, bound=bound)


def run_searches(referee: Referee, stages: Sequence[Callable[[Search], None]], heuristic: bool = False) -> None:
    """Take all pending problems through each stage in turn, and submit what was found however that ends."""
    pending = referee.pending
    shared = all(isinstance(block.function, Count) for block in referee.family.varying)
    batches = [pending] if shared else [[index] for index in pending]
    searches = [Search([referee.problem(i) for i in batch], referee.tolerance, referee.solver) for batch in batches]
    by_default, finished = math.isinf(seconds_left()) and not heuristic, set()
    try:
        with limited_to(DEFAULT_SECONDS if by_default else None):
            for stage in stages:
                for search in searches:
                    stage(search)
                    if len(searches) > 1:
                        search.release()
                    if stage is stages[-1]:
                        finished.add(search)
    except KeyboardInterrupt:
        raise OutOfTime("it was interrupted") from None
    except OutOfTime as cause:
        if by_default and not cause.args:
            raise OutOfTime(f"the default time limit of {DEFAULT_SECONDS:g} s was reached; set time_limit") from None
        raise
    finally:
        with unlimited():
            for batch, search in zip(batches, searches, strict=True):
                for at, index in enumerate(batch):
                    candidate = search.candidate(at, heuristic and search in finished)
                    referee.submit_all([index], [candidate], [search.problems[at]], search.nodes)

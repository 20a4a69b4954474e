"""Forward selection and backward elimination."""

from abc import abstractmethod

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver, SolverFailure
from rlsspec.solvers.subsets.search import Search, run_searches
from rlsspec.solvers.subsets.stepwise import Stepper, sparsest_first
from rlsspec.solvers.subsets.subset import Refitted, Subset, Swept, can_sweep
from rlsspec.solvers.subsets.switches import counted_alike, why_not_subsets

_MOST_BOUNDED = 500  # coefficients, for the fit on them all to be cheap beside the selection


def _subset(search: Search, on: Array) -> Subset:
    box = search.convex.box
    exact = can_sweep(search) and not (box.has_l1 or box.has_bounds)
    return Swept(search, on) if exact else Refitted(search, on, hasty=False)


def _bound_by_full_fit(search: Search) -> None:
    """No subset fits better than all columns, and any but the smallest pays for one more switch."""
    switches, (rows, columns) = search.switches, search.convex.design.shape
    if columns > min(rows, _MOST_BOUNDED):
        return
    ends = (switches.forced, np.ones_like(switches.forced))
    least, full = (search.restriction.fit(switches.allowed(on), bounded=True).bound for on in ends)
    if least.evidence == full.evidence == "checked":
        for at, prices in enumerate(switches.prices):
            spare = ~switches.forced & (switches.room(at, switches.forced) > 0)[switches.layer]
            larger = full.value + prices[spare].min(initial=np.inf)
            search.raise_bound(at, float(prices @ switches.forced) + min(least.value, larger))


class _Greedy(Solver):
    heuristic = True
    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        return why_not_subsets(problem)

    def suits(self, problem: Problem) -> bool:
        return False

    def run(self, referee: Referee) -> None:
        run_searches(referee, [self._select], heuristic=True)
        if any(answer is None or answer.verdict.violation > referee.tolerance for answer in referee.answers):
            raise SolverFailure("found no subset that meets the constraints; branch_and_bound tries them all")

    def _select(self, search: Search) -> None:
        subset = _subset(search, self.first(search))
        for at in self.order(search):
            subset = self.step(Stepper(search, at), subset)
            search.keep(search.restriction.fit(search.switches.allowed(subset.on)), only=at)
            search.report()
        _bound_by_full_fit(search)

    @abstractmethod
    def first(self, search: Search) -> Array: ...

    @abstractmethod
    def order(self, search: Search) -> list[int]: ...

    @abstractmethod
    def step(self, stepper: Stepper, subset: Subset) -> Subset: ...


class Forward(_Greedy):
    def refusal(self, problem: Problem) -> str | None:
        if (reason := why_not_subsets(problem)) or counted_alike(problem):
            return reason
        return "needs l0 and cardinality terms that all have the same groups and the same columns always in"

    def first(self, search: Search) -> Array:
        return search.switches.forced

    def order(self, search: Search) -> list[int]:
        return sparsest_first(search)

    def step(self, stepper: Stepper, subset: Subset) -> Subset:
        return stepper.forward(subset)


class Backward(_Greedy):
    def first(self, search: Search) -> Array:
        return np.ones_like(search.switches.forced)

    def order(self, search: Search) -> list[int]:
        return sparsest_first(search)[::-1]

    def step(self, stepper: Stepper, subset: Subset) -> Subset:
        return stepper.backward(subset)

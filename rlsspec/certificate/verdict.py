"""What solvers propose, and what the certificate says of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rlsspec.linalg.arrays import Array

Evidence = Literal["checked", "reported", "none"]
DEFAULT_TOLERANCE = 1e-8


@dataclass(frozen=True, slots=True)
class Bound:
    """A number that the optimum does not lie below."""

    value: float
    evidence: Evidence = "checked"
    reason: str | None = None  # why there is no bound, or only a trivial one


@dataclass(frozen=True, slots=True)
class Candidate:
    """A solver's answer, in the problem's coordinates."""

    coef: Array  # (p, targets)
    intercept: Array  # (targets,)
    duals: Sequence[Array | None] = ()  # guesses, in the order of `Problem.terms`; the box needs none
    converged: bool = False  # by the solver's own test, which counts only where no bound can exist
    bound: Bound | None = None  # from a search tree, for problems that have no single dual point
    final: bool = False  # nothing more will be made of it, so where no bound can exist it needs no gradient


@dataclass(frozen=True, slots=True)
class Verdict:
    objective: float
    violation: float  # the worst constraint's, relative to its scale
    bound: Bound
    floor: float  # an objective below this is mostly round-off
    gradient: Array | None = None  # Σ Aᵀu over `Problem.terms` before any repair, for screening
    duals: Sequence[Array] = ()  # the u in that sum

    @property
    def lower_bound(self) -> float:
        # A bound above the objective shows round-off, or an infeasible point, of at least that size.
        return min(self.bound.value, 2 * self.objective - self.bound.value)

    @property
    def relative_gap(self) -> float:
        gap, scale = self.objective - self.lower_bound, max(abs(self.objective), self.floor)
        if gap == 0:
            return 0.0
        return gap / scale if 0 < scale < float("inf") and gap == gap else float("inf")

    def certifies(self, tolerance: float) -> bool:
        return self.relative_gap <= tolerance and self.violation <= tolerance

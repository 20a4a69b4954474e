"""What solvers propose, and what the certificate says of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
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
    round_off: float = 0.0  # already taken off `value`. The objective has as much, so the gap leaves it out.


@dataclass(frozen=True, slots=True)
class Candidate:
    """A solver's answer, in the problem's coordinates."""

    coef: Array  # (p, targets)
    intercept: Array  # (targets,)
    duals: Sequence[Array | None] = ()  # guesses, in the order of `Problem.terms`; the box needs none
    converged: bool = False  # by the solver's own test, which counts only where no bound can exist
    bound: Bound | None = None  # from a search tree, for problems that have no single dual point
    final: bool = False  # nothing more will be made of it, so where no bound can exist it needs no gradient
    handed_over: bool = False  # the solver never writes to `coef` again, so the referee need not copy it
    plain_duals: bool = False  # the duals are the solver's own iterate, and only the first repair is worth trying


@dataclass(frozen=True, slots=True)
class Verdict:
    objective: float
    violation: float  # the worst constraint's, relative to its scale
    bound: Bound
    floor: float  # an objective below this is mostly round-off
    gradient: Array | None = None  # Σ Aᵀu over `Problem.terms` before any repair, for screening
    duals: Sequence[Array] = ()  # the u in that sum
    lower_bound: float = field(init=False)
    relative_gap: float = field(init=False)

    def __post_init__(self) -> None:
        # A bound above the objective shows round-off, or an infeasible point, of at least that size.
        computed = self.bound.value + self.bound.round_off
        lower = min(computed, 2 * self.objective - computed)
        gap, scale = self.objective - lower, max(abs(self.objective), self.floor)
        if gap != 0:
            gap = gap / scale if 0 < scale < math.inf and gap == gap else math.inf
        object.__setattr__(self, "lower_bound", lower - self.bound.round_off)
        object.__setattr__(self, "relative_gap", gap)

    def certifies(self, tolerance: float) -> bool:
        return self.relative_gap <= tolerance and self.violation <= tolerance

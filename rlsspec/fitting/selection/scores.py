"""What each method works out, and the rules that turn it into a choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rlsspec.errors import SolverError, SpecError
from rlsspec.linalg.arrays import Array
from rlsspec.results.selection import SelectionCurve
from rlsspec.solvers.driver import OUT_OF_TIME, Outcome

# A fit further than this from its bound says too little about its lambda to be compared with the others.
USABLE_GAP = 1e-4


@dataclass(frozen=True, eq=False)
class Shortfall:
    """How far the fits along a path stopped from a certificate."""

    gaps: Array  # 0 where the fit finished
    reason: str | None
    out_of_time: bool

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Shortfall:
        gaps, reason = np.zeros(len(outcomes)), None
        for index, outcome in enumerate(outcomes):
            if outcome.status == "stopped":
                verdict, reason = outcome.answer.verdict, outcome.why_stopped
                gaps[index] = max(verdict.relative_gap, verdict.violation, outcome.tolerance)
        return cls(gaps, reason, any(outcome.why_stopped == OUT_OF_TIME for outcome in outcomes))

    @classmethod
    def worst(cls, parts: Sequence[Shortfall]) -> Shortfall:
        reasons = [part.reason for part in parts if part.reason]
        gaps = np.max([part.gaps for part in parts], axis=0)
        return cls(gaps, reasons[0] if reasons else None, any(part.out_of_time for part in parts))


@dataclass(frozen=True, eq=False)
class Scores:
    metric: str
    lambdas: Array  # the most regularised first
    values: Array  # NaN where the method gives none
    standard_errors: Array | None = None
    degrees_of_freedom: Array | None = None
    fold_scores: Array | None = None
    shortfall: Shortfall | None = None
    sigma: float | None = None
    fixed_choice: int | None = None  # for a method that does not choose by the best score
    refusal: str | None = None  # why the choice would mislead; a grid passes over such scores
    outcome_at: Callable[[int], Outcome | None] | None = None  # on all the data, if the method has it to hand

    @property
    def costs(self) -> Array:
        """Lower is better, and inf where a value cannot be chosen."""
        unfit = np.isnan(self.values) | (self.refusal is not None)
        costs = np.where(unfit, np.inf, -self.values if self.metric == "auc" else self.values)
        return costs if self.shortfall is None else np.where(self.shortfall.gaps <= USABLE_GAP, costs, np.inf)

    @property
    def usable(self) -> bool:
        return self.fixed_choice is not None or bool((self.costs < np.inf).any())

    @property
    def best(self) -> int:
        if self.fixed_choice is not None:
            return self.fixed_choice
        costs = self.costs
        # A difference at round-off is a tie, and goes to the stronger penalty.
        return int((costs <= costs.min() + 1e-12 * abs(costs.min())).argmax())

    @property
    def within_one_se(self) -> int | None:
        if self.standard_errors is None:
            return None
        return int((self.costs <= self.costs[self.best] + self.standard_errors[self.best]).argmax())

    def chosen(self, rule: str) -> int:
        return self.best if rule == "min" or self.within_one_se is None else self.within_one_se

    def curve(self, method: str, rule: str) -> SelectionCurve:
        if self.refusal is not None:
            raise SpecError(self.refusal)
        if not self.usable:
            cause = self.shortfall and self.shortfall.reason
            raise SolverError(
                f"select: no value could be scored, because {cause or 'no score is finite'}. "
                "Raise any limit, give fewer or stronger `lambdas`, or give the value marked auto a number."
            )
        uncertified = () if self.shortfall is None else tuple(np.flatnonzero(self.shortfall.gaps).tolist())
        return SelectionCurve(
            method,
            self.metric,
            rule,
            self.lambdas,
            self.values,
            self.standard_errors,
            self.chosen(rule),
            self.best,
            self.within_one_se,
            self.degrees_of_freedom,
            fold_scores=self.fold_scores,
            uncertified=uncertified,
            sigma=self.sigma,
        )

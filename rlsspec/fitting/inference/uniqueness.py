"""Whether a lasso has one solution, and the smallest one when it has many."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate
from rlsspec.errors import SpecError
from rlsspec.fitting.arguments import bound
from rlsspec.fitting.inference.by_column import ByColumn, output_names
from rlsspec.fitting.inference.solution_set import Ties, Undecided, movable, row_space, ties_of
from rlsspec.fitting.inference.solved import Solved, check_dense_size, check_has_columns, rejoined
from rlsspec.fitting.solving import solve_at, warn_if_stopped
from rlsspec.linalg.arrays import Array, Indices, column_norms, norm
from rlsspec.problem.problem import Problem
from rlsspec.results.fit import Fit, fit_of
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.solvers.referee import Answer
from rlsspec.spec.spec import Spec
from rlsspec.terms.constraints.bounds import Bounds


@dataclass(frozen=True, eq=False, repr=False)
class Uniqueness(ByColumn):
    coef: Array
    tied: Array  # flags the equicorrelation set: the columns that pull on the loss as hard as the penalty holds them
    varies: Array  # flags the coefficients that differ between solutions

    @property
    def unique(self) -> bool:
        return not self.varies.any()

    def __bool__(self) -> bool:
        return self.unique

    @property
    def ambiguous(self) -> tuple[str, ...]:
        """The columns whose coefficients differ between solutions."""
        return tuple(self.names[int(at)] for at in np.unique(np.nonzero(self.varies)[0]))

    def _heading(self) -> str:
        if self.unique:
            return "The solution is unique."
        return "The solution is not unique: these coefficients can change with no change in the objective."

    def _values(self) -> dict[str, Array]:
        return {"coef": self.coef, "tied": self.tied, "varies": self.varies}

    def _order(self) -> Indices:
        return np.flatnonzero(self.varies)


def uniqueness(fit: Fit, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Uniqueness:
    """Whether the fit is the only solution, for a smooth loss with any lassos, ridges and bounds."""
    solved = rejoined(fit, X, y, sample_weight, offset)
    tied, varies = np.zeros((2, *solved.coef.shape), dtype=bool)
    for target, (ties, moving) in enumerate(_solutions(solved)):
        tied[ties.columns, target] = varies[moving.columns, target] = True
    return Uniqueness(fit.names, output_names(fit), fit.coef, solved.like_coef(tied), solved.like_coef(varies))


def minimum_norm(fit: Fit, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Fit:
    """The solution with the least ‖w‖₂ (of sd·w under `standardize`). A unique fit is returned as it is.

    Its certificate is about the fit's own objective. `details["norm_gap"]` is the proven relative gap of ‖w‖².
    """
    solved = rejoined(fit, X, y, sample_weight, offset)
    problem, coef, searches = solved.problem, solved.coef.copy(), []
    for target, (_, moving) in enumerate(_solutions(solved)):
        if len(moving.columns):
            coef[moving.columns, target], search = _smallest(problem, moving)
            searches.append(search)
    if not searches:
        return fit
    tolerance = fit.certificate.tolerance
    (verdict,) = judge([problem], [Candidate(coef, solved.intercept)], tolerance)
    if verdict.bound.value < fit.certificate.lower_bound:
        verdict = replace(verdict, bound=replace(verdict.bound, value=fit.certificate.lower_bound))
    details = {"norm_gap": max(search.answer.verdict.relative_gap for search in searches)}
    answer = Answer(coef.shape, slice(None), coef, solved.intercept, verdict, fit.solver, True, [], details)
    outcome = Outcome(answer, "optimal", tolerance)
    if not verdict.certifies(tolerance) or any(search.status != "optimal" for search in searches):
        outcome = Outcome(answer, "stopped", tolerance, "the smallest solution could not be found accurately")
    warn_if_stopped([outcome])
    return replace(fit_of(solved.binding, outcome, fit.lam), spec=fit.spec, selection=fit.selection)


def _solutions(solved: Solved) -> list[tuple[Ties, Ties]]:
    """For each target, the tied columns and those of them that can move."""
    check_has_columns(solved, "uniqueness")
    problem = solved.problem
    try:
        if solved.fit.status != "optimal":
            raise Undecided(f"the fit's status is {solved.fit.status}, not optimal")
        if problem.convex and problem.box.l2.all():
            return []
        every = ties_of(problem, solved.coef, solved.intercept)
        widest = max(len(ties.columns) for ties in every)
        check_dense_size(max(problem.design.shape[0], widest), widest, "uniqueness")
        return [(ties, movable(problem, ties)) for ties in every]
    except Undecided as reason:
        raise SpecError(f"uniqueness cannot be decided: {reason}. A small ridge makes any convex fit unique.") from None


def _smallest(problem: Problem, ties: Ties) -> tuple[Array, Outcome]:
    """The point of the solution set nearest 0, which is itself a spec: a signal of zeros, under constraints."""
    matrix = problem.design.columns(ties.columns)
    seen = np.linalg.qr(row_space(matrix) * column_norms(matrix)[:, None])[0].T
    size = norm(ties.values) or 1.0
    level = seen @ ties.values / size
    same_predictions = {"type": "linear", "matrix": seen, "lower": level, "upper": level}
    constraints = [same_predictions, Bounds(lower=ties.low / size, upper=ties.high / size)]
    spec = Spec(loss="squared", model="signal", constraints=constraints)
    outcome = solve_at(bound(spec, None, np.zeros(len(ties.columns)), None, None), None, Settings())
    return np.clip(size * outcome.answer.coef[:, 0], ties.low, ties.high), outcome

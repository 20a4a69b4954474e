"""The convex fit on the entries that a subset allows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Bound, Candidate
from rlsspec.clock import check_clock, unlimited
from rlsspec.errors import InfeasibleError, NoMinimiserError, SolverError
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.moments import Moments
from rlsspec.problem.problem import Family, Problem
from rlsspec.progress import listening
from rlsspec.solvers.driver import Settings, solve
from rlsspec.solvers.least_squares import squared_loss, why_not_least_squares
from rlsspec.solvers.subsets.squares import least_squares_on
from rlsspec.solvers.subsets.switches import Switches, without_counts
from rlsspec.terms.functions.box import ElasticBox

_MOST_REMEMBERED = 20_000_000  # numbers
_OVERHEAD = 100  # of one remembered fit, in numbers
_UNKNOWN = Bound(-math.inf, "none")


@dataclass(frozen=True)
class Refit:
    coef: Array
    intercept: Array
    value: float  # of the convex terms; inf if the point is not feasible
    bound: Bound  # on the least such value


def pinned(problem: Problem, allowed: Array) -> Problem:
    """The problem with all other entries held at 0."""
    allowed = allowed.reshape(problem.coef_shape)
    if allowed.all():
        return problem
    if (allowed == allowed[:, :1]).all():
        allowed = allowed[:, :1]
    reach = np.where(allowed, np.inf, 0.0)
    return replace(problem, box=problem.box + ElasticBox(lower=-reach, upper=reach))


def on_support(problem: Problem, coef: Array) -> Problem:
    """The convex problem on the subset that these coefficients use."""
    switches = Switches([problem])
    return pinned(without_counts(problem), switches.allowed(switches.used(coef)))


class Restriction:
    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem = problem
        self.is_squares = why_not_least_squares(problem, "") is None
        self._tolerance = min(tolerance, DEFAULT_TOLERANCE)
        self._known: dict[tuple[bool, bytes], Refit] = {}

    def fit(self, allowed: Array, bounded: bool = False) -> Refit:
        """Unless `bounded`, the result may come with no bound."""
        key = (bounded or not self.is_squares, np.packbits(allowed).tobytes())
        if key not in self._known:
            if len(self._known) * (allowed.size + _OVERHEAD) > _MOST_REMEMBERED:
                self.forget()
            direct = None if key[0] else self._direct(allowed)
            self._known[key] = direct or self.solve(self.problem.box, allowed)
        return self._known[key]

    def forget(self) -> None:
        self._known.clear()

    def _direct(self, allowed: Array) -> Refit | None:
        problem = self.problem
        if problem.box.has_l1:
            return None
        coef, intercept = least_squares_on(problem, allowed), np.zeros(problem.targets)
        if (problem.box.clip(coef) != coef).any():
            return None
        return Refit(coef, intercept, problem.objective(coef, intercept), _UNKNOWN)

    def solve(self, box: ElasticBox, allowed: Array) -> Refit:
        """The fit under another box."""
        problem = replace(self.problem, box=box)
        allowed, coef = allowed.reshape(problem.coef_shape), np.zeros(problem.coef_shape)
        if self.is_squares and not problem.blocks and (allowed != allowed[:, :1]).any():
            return self._by_target(box, allowed)
        kept = np.arange(len(coef))
        if all(block.on_predictions for block in problem.blocks) and not problem.design.is_sparse:
            kept = np.flatnonzero(allowed.any(axis=1)) if allowed.any() else kept[:1]
            design = problem.design
            moments = Moments(np.zeros(len(kept)), design.norms[kept] / design.shape[0] ** 0.5, kept[:0])
            problem = replace(problem, design=MatrixDesign(design.columns(kept), moments), box=box.rows(kept))
        problem = pinned(problem, allowed[kept])
        try:
            with listening(None):
                answer = solve(Family(problem), Settings(tolerance=self._tolerance / 10))[0].answer
        except InfeasibleError:
            return Refit(coef, np.zeros(problem.targets), math.inf, Bound(math.inf, "reported"))
        except SolverError, NoMinimiserError:
            check_clock()
            return Refit(coef, np.zeros(problem.targets), math.inf, _UNKNOWN)
        coef[kept], verdict = problem.box.clip(answer.coef), answer.verdict
        bound = replace(verdict.bound, value=verdict.lower_bound)
        if bound.evidence == "none" and answer.converged:
            bound = Bound(verdict.objective, "reported")
        feasible = verdict.violation <= self._tolerance
        return Refit(coef, answer.intercept, verdict.objective if feasible else math.inf, bound)

    def _by_target(self, box: ElasticBox, allowed: Array) -> Refit:
        """Targets on different columns are quicker to fit, and to certify, apart."""
        loss, fits = squared_loss(self.problem), []
        for target, own in enumerate(allowed.T):
            alone = replace(self.problem, loss=replace(loss, center=loss.center[:, [target]]), targets=1)
            fits.append(Restriction(alone, self._tolerance).solve(box, own))
        weakest = next((fit.bound for fit in fits if fit.bound.evidence != "checked"), fits[0].bound)
        return Refit(
            np.hstack([fit.coef for fit in fits]),
            np.concatenate([fit.intercept for fit in fits]),
            sum(fit.value for fit in fits),
            Bound(sum(fit.bound.value for fit in fits), weakest.evidence),
        )

    def at(self, coef: Array, intercept: Array) -> Refit:
        """A given point, as it stands."""
        with unlimited():
            verdict = judge([self.problem], [Candidate(coef, intercept, bound=_UNKNOWN)], math.inf)[0]
        feasible = verdict.violation <= self._tolerance
        return Refit(coef, intercept, verdict.objective if feasible else math.inf, _UNKNOWN)

"""The proof: objective(answer) − objective(reference) ≤ excess ≤ objective(answer) − a lower bound."""

import math
from dataclasses import dataclass

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Bound, Candidate
from rlsspec.linalg.arrays import norm
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Problem
from rlsspec.solvers.driver import Outcome
from rlsspec.terms.functions.kernel_norm import KernelNorm
from rlsspec.verification.answer import Point
from rlsspec.verification.result import VerdictName

_EPSILON = float(np.finfo(float).eps)
_EXACT_FIT = 1e-11  # the relative error in the predictions that solving for an exact fit may leave
_IN_SPAN = 1e-3  # of a kernel model's coefficients: what round-off may put outside an ill-conditioned basis


@dataclass(frozen=True)
class Interval:
    objective: float
    bound: Bound
    ceiling: float  # the optimum does not lie above it
    excess: tuple[float, float]
    floor: float  # an excess below this is round-off

    def verdict(self, tolerance: float) -> VerdictName:
        """Each end is held against the optimum that suits it least."""
        low, high = self.excess
        if math.isfinite(high) and high <= max(tolerance * abs(self.bound.value), self.floor):
            return "optimal"
        return "suboptimal" if low > max(tolerance * abs(self.ceiling), self.floor) else "unknown"


def objective_at(problem: Problem, point: Point) -> float:
    """For a point in the problem's coordinates. One that overflows is infinitely bad."""
    with np.errstate(all="ignore"):
        value = problem.objective(*point)
    return math.inf if math.isnan(value) else float(value)


def prove(binding: Binding, problem: Problem, answer: Point, feasible: bool, outcome: Outcome | None) -> Interval:
    """`feasible` says that the answer meets every constraint exactly, and so cannot beat the optimum."""
    theirs = Point(*binding.units.to_working(*answer))
    objective = objective_at(problem, theirs)
    bounds = [Bound(-math.inf, "none", "no solver gave one")]
    ceiling, doubt, floor = math.inf, 0.0, 0.0
    if outcome is not None:
        ours, verdict = Point(outcome.answer.coef, outcome.answer.intercept), outcome.answer.verdict
        bounds = [verdict.bound]
        if verdict.violation <= DEFAULT_TOLERANCE:
            ceiling = objective_at(problem, ours)
            doubt = _round_off(problem, ours, ceiling) + 10 * verdict.violation * abs(ceiling)
            floor = _floor(binding, problem, ours, ceiling)
    slack = _round_off(problem, theirs, objective) if math.isfinite(objective) else 0.0
    # A point far worse than ours adds nothing to the bound, and its round-off could spoil it.
    if math.isfinite(objective) and objective <= ceiling + abs(ceiling) and not binding.unresolved:
        point = Candidate(theirs.coef, theirs.intercept * problem.intercept)
        bounds.append(judge([problem], [point], _EPSILON)[0].bound)
    best = min(ceiling, objective) if feasible else ceiling
    margin = DEFAULT_TOLERANCE * abs(best) + doubt + slack + floor
    refuted = Bound(-math.inf, "none", "a feasible point lies below the bound that was found")
    bound = max((b if b.value <= best + margin else refuted for b in bounds), key=lambda b: b.value)
    # A bound above a feasible point shows round-off of at least that size.
    overshoot = max(bound.value - best, 0.0)
    bound = Bound(float(bound.value - 2 * overshoot), bound.evidence, bound.reason)
    low = objective - ceiling - overshoot - doubt - slack if math.isfinite(ceiling) else -math.inf
    if binding.unresolved and norm(binding.units.to_data(*theirs)[0] - answer.coef) > _IN_SPAN * norm(answer.coef):
        low = -math.inf  # `objective` lacks the answer's part in the lost directions, which may be what makes it good
    high = objective - bound.value + slack
    if feasible:
        low, high = max(low, 0.0), max(high, 0.0)
    return Interval(objective, bound, best, (float(low), float(high)), floor)


def _prediction_size(problem: Problem, point: Point) -> float:
    """That of the terms summed into a prediction."""
    effects = np.abs(point.coef) * np.asarray(problem.design.norms)[:, None] / problem.design.shape[0] ** 0.5
    if problem.design.is_kernel:  # there the norms are the roots of K's diagonal
        effects = effects * norm(np.asarray(problem.design.norms))
    return norm(effects) + float(np.abs(point.intercept).max())


def _round_off(problem: Problem, point: Point, objective: float) -> float:
    """The likely error in the objective, several times over."""
    slopes = problem.loss.subgradient(problem.design.apply(point.coef) + point.intercept)
    # wᵀKw is computed from the predictions too, and w may be huge where K is singular.
    ridges = [block.function for block in problem.blocks if isinstance(block.function, KernelNorm)]
    steepness = norm(slopes) + sum(norm(ridge.gradient(point.coef)) for ridge in ridges)
    error = 4 * _EPSILON * (abs(objective) + _prediction_size(problem, point) * steepness)
    return error if math.isfinite(error) else 4 * _EPSILON * abs(objective)


def _floor(binding: Binding, problem: Problem, ours: Point, objective: float) -> float:
    """The excess that comes of writing the minimiser in doubles. It matters only where the optimum is next to 0."""
    units, size = binding.units, _prediction_size(problem, ours)
    level = np.abs(units.level).max()
    if units.mean is not None:
        coef = units.to_data(*ours)[0] if units.basis is None else ours.coef
        level += (np.abs(units.mean) @ np.abs(coef)).max()
    predictions, loss = problem.design.apply(ours.coef) + ours.intercept, problem.loss

    def rise(error: float) -> float:
        return float(loss.value(predictions + error) + loss.value(predictions - error) - 2 * loss.value(predictions))

    error = _EPSILON * (8 * size + level)
    loose = rise(4 * error + _EXACT_FIT * min(size, 1e3 * problem.unit))
    return loose if abs(objective) <= loose else max(rise(error), 0.0)

"""Holding an answer against another problem."""

import math
from dataclasses import dataclass

from rlsspec.clock import check_clock
from rlsspec.errors import DataError, Error
from rlsspec.fitting.solving import solve_at
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Settings
from rlsspec.verification.answer import Point
from rlsspec.verification.findings import violations
from rlsspec.verification.hypothesis import Hypothesis
from rlsspec.verification.interval import objective_at

_LOOSEST = 1e-3  # the relative excess of a solver at its default tolerance
_EXACT = 1e-11


@dataclass(frozen=True)
class Trial:
    hypothesis: Hypothesis
    excess: float
    optimum: float

    @property
    def exact(self) -> bool:
        return self.excess <= _EXACT * abs(self.optimum)


def minimiser(binding: Binding) -> Point | None:
    """In the problem's coordinates; None if it has none, or none was reached."""
    check_clock()
    try:
        outcome = solve_at(binding, binding.strength, Settings())
    except Error:
        return None
    check_clock()
    return None if outcome.status == "stopped" else Point(outcome.answer.coef, outcome.answer.intercept)


def tried(hypothesis: Hypothesis, allowed: float, tolerance: float) -> Trial | None:
    """The trial, if the answer's excess on the other problem is small, and no more than `allowed`."""
    check_clock()
    binding = hypothesis.binding
    problem = binding.at(binding.strength)
    try:
        theirs, rival = (Point(*binding.units.to_working(*point)) for point in (hypothesis.answer, hypothesis.rival))
    except DataError:  # a Nyström model on other rows
        return None
    objective, loosest = objective_at(problem, theirs), max(_LOOSEST, tolerance)
    allowed = min(allowed, loosest * abs(objective))
    if not math.isfinite(objective):
        return None
    if not violations(binding, problem, hypothesis.rival, hypothesis.rival):
        # Most hypotheses fall without a solve, to a step towards the spec's own minimiser.
        for share in (1.0, 0.1, 0.01):
            step = Point(*(start + share * (end - start) for start, end in zip(theirs, rival, strict=True)))
            if objective - objective_at(problem, step) > allowed:
                return None
    if (best := minimiser(binding)) is None:
        return None
    broken = violations(binding, problem, hypothesis.answer, Point(*binding.units.to_data(*best)))
    optimum = objective_at(problem, best)
    if (broken and broken[0].relative > max(tolerance, 1e-5)) or not abs(objective - optimum) <= allowed:
        return None
    return Trial(hypothesis, abs(objective - optimum), optimum)

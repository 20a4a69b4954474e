"""Finding the top of a path by fits, where no formula gives it."""

from collections.abc import Sequence

import numpy as np

from rlsspec.fitting.null_fit import PRECISE, NullFit, has_one_dual
from rlsspec.linalg.arrays import Array, inner, norm
from rlsspec.problem.problem import Family, Problem
from rlsspec.problem.scales import coefficient_units, zero_objective
from rlsspec.solvers.driver import Settings, solve
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block

_MARGIN = 1e-4
_FIRST_SHARES = (0.97, 0.7, 0.3, 0.1, 1e-2, 1e-3, 1e-5)  # of the estimate, which is seldom too low
_MOST_FITS = 40
_SETTLED = 1e-3  # of the whole distance that the fit moves along the path


def search_lambda_max(null: NullFit, penalty: Sequence[Block], estimate: float) -> float:
    """lambda_max, at most 0.02% too high.

    It is the greatest ratio of what the other terms gain to what the penalty costs, over all moves from the null fit.
    A fit below lambda_max is a move whose ratio is higher than its own lambda, so it gives the next lambda to try.
    """
    estimate = estimate or natural_lambda(null.problem, penalty)
    ratios = (_ratio(null, penalty, share * estimate) for share in _FIRST_SHARES)
    low = next(filter(None, ratios), 0.0)
    for _ in range(_MOST_FITS):
        if not low or not (higher := _ratio(null, penalty, low * (1 + _MARGIN))):
            break
        low = higher
    # Just below lambda_max a fit gains too little to be seen, but the move from a little further down is nearly best.
    return low and max(low, _ratio(null, penalty, low * (1 - 10 * _MARGIN))) * (1 + 2 * _MARGIN)


def _ratio(null: NullFit, penalty: Sequence[Block], strength: float) -> float:
    """A number from `strength` up to lambda_max, or 0 if no fit at this strength beats the null fit."""
    family = Family(null.problem, tuple(penalty), (strength,))
    answer = solve(family, PRECISE)[0].answer
    resting = family[0].objective(null.coef, null.intercept)
    noise = null.gap + abs(resting) * (1e-12 + 10 * answer.verdict.violation)
    if resting - family[0].objective(answer.coef, answer.intercept) <= noise:
        return 0.0
    design = null.problem.design
    start = null.coef, design.apply(null.coef) + null.intercept
    end = answer.coef, design.apply(answer.coef) + answer.intercept
    gain = -sum(_slope(block, start, end) for block in (*null.problem.terms, Block(null.problem.box)))
    cost = sum(_slope(block, start, end) for block in penalty)
    return max(gain / cost, strength) if cost > 0 else 0.0


def _slope(block: Block, start: tuple[Array, Array], end: tuple[Array, Array]) -> float:
    """The block's derivative along the move where it has one, and else its rise, which is no less."""
    function, before, after = block.function, block.apply(*start), block.apply(*end)
    if has_one_dual(function):
        return float(np.vdot(function.subgradient(before), after - before))
    bend = inner(function.l2, (after - before) ** 2) / 2 if isinstance(function, ElasticBox) else 0.0
    return function.value(after) - function.value(before) - bend


def natural_lambda(problem: Problem, penalty: Sequence[Block]) -> float:
    """The lambda at which the penalty, on coefficients of their natural size, matches the objective at 0."""
    coef = coefficient_units(problem) * np.random.default_rng(0).standard_normal(problem.coef_shape)
    predictions = problem.design.apply(coef)
    cost = sum(abs(block.function.value(block.apply(coef, predictions))) for block in penalty) / len(coef)
    natural = abs(zero_objective(problem)) / cost if cost else 0.0
    return natural if 0 < natural < np.inf else 1.0


def settling_lambda(problem: Problem, penalty: Sequence[Block]) -> float:
    """About the smallest lambda beyond which the predictions hardly change. It asks nothing of the penalty but fits."""

    def predictions(strengths: Array) -> list[Array]:
        outcomes = solve(Family(problem, tuple(penalty), tuple(strengths)), Settings())
        return [problem.design.apply(outcome.answer.coef) + outcome.answer.intercept for outcome in outcomes]

    natural = natural_lambda(problem, penalty)
    strengths = natural * np.geomspace(1e5, 1e-5, 11)
    fits = predictions(strengths)
    settled, near = fits[0], _SETTLED * norm(fits[0] - fits[-1])
    if near <= 1e-9 * norm(settled):
        return natural
    for _ in range(2):
        moved = next(index for index, fit in enumerate(fits) if norm(fit - settled) > near)
        strengths = np.geomspace(strengths[moved - 1], strengths[moved], 6)
        fits = [fits[moved - 1], *predictions(strengths[1:-1]), fits[moved]]
    return float(strengths[sum(norm(fit - settled) <= near for fit in fits) - 1])

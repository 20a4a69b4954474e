"""Choosing the midpoint where an interval of intercepts is optimal."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.row_loss import RowLoss

_ROUND_OFF = 1e-13
# A solver's intercept may be at an end of the interval, or just outside. An outlier can inflate the unit.
_PROBES = (1e-9, -1e-9, 1e-5, -1e-5, 1e-13, -1e-13)


def central_intercept(problem: Problem, coef: Array, intercept: Array) -> Array:
    """The same object if no target has a bounded interval. All is in the problem's coordinates."""
    if problem.design.is_streamed:
        from rlsspec.problem.streamed.aggregation import exact_near

        problem = exact_near(problem, coef, intercept)
    loss = problem.loss
    if (
        not (problem.intercept and isinstance(loss, RowLoss) and loss.can("subgradient"))
        or loss.loss.may_lack_minimiser
    ):
        return intercept
    predictions = problem.design.apply(coef) + intercept
    for target in range(problem.targets):
        is_optimal = partial(_is_optimal, problem, predictions, target)
        inside = next((probe * problem.unit for probe in _PROBES if is_optimal(probe * problem.unit)), None)
        if inside is None:
            continue
        middle = (_end(is_optimal, inside, -problem.unit) + _end(is_optimal, inside, problem.unit)) / 2
        if np.isfinite(middle):
            shift = middle * (np.arange(problem.targets) == target)
            intercept, predictions = intercept + shift, predictions + shift
    return intercept


def _is_optimal(problem: Problem, predictions: Array, target: int, shift: float) -> bool:
    """Whether the loss is flat at the shifted intercept, and the other terms on predictions are no worse."""
    moved = predictions.copy()
    moved[:, target] += shift
    slopes = problem.loss.subgradient(moved)[:, target]
    if not abs(slopes.sum()) <= _ROUND_OFF * np.abs(slopes).sum():
        return False
    size = np.full((1, 1), problem.unit)
    return all(
        f.value(moved) <= f.value(predictions) * (1 + _ROUND_OFF)
        and f.violation(moved, size) <= f.violation(predictions, size)
        for f in (block.function for block in problem.blocks if block.on_predictions)
    )


def _end(holds: Callable[[float], bool], inside: float, step: float) -> float:
    """Where, going from `inside` in the direction of `step`, the condition ends. NaN if it does not."""
    for _ in range(20):
        if not holds(inside + step):
            break
        inside, step = inside + step, 8 * step
    else:
        return np.nan
    for _ in range(52):
        step /= 2
        inside += step * holds(inside + step)
    return inside

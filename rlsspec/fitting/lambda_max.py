"""The smallest lambda at which a penalty's argument is 0.

That is the least lambda whose subdifferential at 0 can cancel the other terms' gradient at the null fit.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rlsspec.fitting.lambda_search import search_lambda_max
from rlsspec.fitting.null_fit import NullFit, has_one_dual, null_fit
from rlsspec.fitting.scales import coefficient_curvatures
from rlsspec.linalg.arrays import EPS, Array, reciprocal
from rlsspec.linalg.operator import Selection
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import joins_box
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block, Function
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.sorted_norm import SortedNorm

_FAR_OUT = 2.0**300  # beyond any conjugate's domain that has an end, and its square is finite
_WIDEST_BISECTION = 1e12
# Solvers round differently, and a null fit that was iterated to has an error of its own.
_ROUNDING_MARGIN, _SOLVING_MARGIN = 1e-13, 1e-9


def lambda_max(binding: Binding) -> float:
    """For the varied penalty, rounded up a hair. It is inf if there is none, as for a ridge, or none can be found."""
    penalty = binding.varying
    if not penalty:
        return 0.0
    if not all(map(_may_have_kink, penalty)) or (null := null_fit(binding.fixed, penalty)) is None:
        return math.inf
    estimate, exact = _from_gradient(null, penalty)
    if exact or math.isinf(estimate) or not all(block.function.convex for block in penalty):
        by_formula = joins_box(penalty[0]) and not (null.gap or null.coef.any() or null.intercept.any())
        return estimate * (1 + (_ROUNDING_MARGIN if by_formula else _SOLVING_MARGIN))
    return search_lambda_max(null, penalty, estimate)


def _may_have_kink(block: Block) -> bool:
    function = block.function
    if isinstance(function, ElasticBox):
        return function.has_l1 or not function.has_l2
    return not function.can("gradient") and (function.can("prox") or function.scalar is not None)


def _from_gradient(null: NullFit, penalty: Sequence[Block]) -> tuple[float, bool]:
    """The lambda that cancels the gradient by one choice of duals, and whether no other choice could do with less."""
    problem = null.problem
    exact = len(penalty) == 1 and all(has_one_dual(term.function) for term in problem.terms)
    thresholds = []
    for block in penalty:
        function, operator = block.function, block.operator
        if block.picks_rows:
            # The box's dual takes all it can of each entry, which is best if the penalty sees only their sizes.
            pull = np.maximum(problem.box.pull(null.coef, null.gradient) - problem.box.l1, 0.0)
            dual = -np.sign(null.gradient + problem.box.l2 * null.coef) * pull
            by_size = function.elementwise or isinstance(function, GroupNorm | SortedNorm)
            exact &= by_size or not (problem.box.has_l1 or problem.box.has_bounds)
            exact &= not isinstance(operator, Selection) or int(operator.counts.max()) <= 1
            exact &= joins_box(block) or not block.apply(null.coef, null.coef).any()
        else:
            assert operator is not None
            dual = -null.gradient - problem.box.l2 * null.coef
            independent_rows = operator.rows == len(dual) - operator.null_space.shape[1]
            exact &= independent_rows and not (problem.box.has_l1 or problem.box.has_bounds)
        thresholds.append(_threshold(null, block, dual if operator is None else operator.solve_adjoint(dual)))
    return max(thresholds), exact


def _threshold(null: NullFit, block: Block, dual: Array) -> float:
    """The least strength at which `dual` is a subgradient of the block's function at 0."""
    function = block.function
    if isinstance(function, ElasticBox):
        slopes = function.l1 + function.l2 * np.abs(null.coef) if joins_box(block) else function.l1
        return float((np.abs(dual) * reciprocal(slopes)).max())
    if (size := float(np.abs(dual).max())) == 0:
        return 0.0
    if function.convex and function.can("conjugate"):
        far = dual / size * _FAR_OUT
        with np.errstate(all="ignore"):
            if 0 < (limit := function.dual_limit(far)) < 1 and function.conjugate(limit * far) == 0:
                return size / (limit * _FAR_OUT)
    # A convex prox keeps 0 or not whatever the step. For others it is the step of coordinate descent that counts.
    curvatures = coefficient_curvatures(null.problem) + null.problem.box.l2
    steps = reciprocal(curvatures[block.rows] if block.picks_rows else np.full((len(dual), 1), curvatures.mean()))
    if function.scalar is not None:
        return _entry_threshold(function, dual, steps)
    step = float(steps[steps > 0].min()) if steps.any() else 1.0
    return _least(lambda strength: not function.with_strength(strength).prox(step * dual, step).any(), size)


def _entry_threshold(function: Function, dual: Array, steps: Array) -> float:
    def keeps_zero(at_strength: Function, row: int) -> bool:
        scalar = at_strength.scalar
        assert scalar is not None
        weight, step = scalar.weights[row % len(scalar.weights), 0], steps[row, 0]
        entries = dual[row] if weight else ()
        return not any(scalar.function(step * entry, step * weight, *scalar.parameters) for entry in entries)

    sizes = np.abs(dual).max(axis=1)
    threshold, current = 0.0, None
    for row in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        if current is None or not keeps_zero(current, row):
            threshold = _least(lambda strength, row=row: keeps_zero(function.with_strength(strength), row), sizes[row])
            if math.isinf(threshold):
                break
            current = function.with_strength(threshold)
    return threshold


def _least(holds: Callable[..., bool], guess: float) -> float:
    """The least positive number at which a test holds that, once true, stays true; inf if it is nowhere near guess."""
    low, high = guess / _WIDEST_BISECTION, guess * _WIDEST_BISECTION
    if not holds(high):
        return math.inf
    while high > low * (1 + 8 * EPS):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return float(high)

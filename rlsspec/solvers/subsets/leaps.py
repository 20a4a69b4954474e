"""Leaps and bounds: one tree for every price and limit, for sums of squares with no lasso."""

import math
from collections.abc import Iterator

import numpy as np

from rlsspec.linalg.arrays import Array, column_norms, reciprocal
from rlsspec.solvers.subsets.search import Search
from rlsspec.solvers.subsets.squares import triangle, upper_factor
from rlsspec.solvers.subsets.subset import can_sweep

_MOST_STACKED = 60_000_000  # numbers
_MOST_DENSE = 100_000_000
_MOST_INVERTED = 300  # columns
_DAMPING = 1e-9  # keeps the inverse that chooses branches finite
_SLICE = 1e8  # flops, roughly


def _dimensions(search: Search) -> tuple[int, int, int]:
    """The most levels, rows and columns of the stack."""
    problem, switches = search.convex, search.switches
    rows, columns = problem.design.shape
    rank = problem.targets * (columns if problem.box.has_l2 or problem.blocks else min(rows, columns + 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        affordable = np.fmin(search.values / switches.prices.min(axis=1), switches.limits[:, 0])
    return int(min(affordable.max(), rank)) + 2, rank, columns * problem.targets


def _bounds_seem_idle(search: Search) -> bool:
    """This tree ignores bounds, which leaves its own bounds valid, and tight unless the answer touches one."""
    box = search.convex.box
    if not box.has_bounds:
        return True
    points = [np.zeros((1, 1)), *(fit.coef for fit in search.fits if fit)]
    return all(((box.lower < w) & (w < box.upper)).all() for w in points)


def suits_leaps(search: Search) -> bool:
    problem = search.convex
    if not can_sweep(search) or problem.box.has_l1 or not _bounds_seem_idle(search):
        return False
    return math.prod(_dimensions(search)) <= _MOST_STACKED and math.prod(problem.design.shape) <= _MOST_DENSE


def _ordered_factor(search: Search) -> tuple[Array, Array, Array, Array]:
    """The factor of unit columns and the target, their order, the inverse Hessian if tall, and the coefficients."""
    factor, z = triangle(search.convex)
    matrix, z = np.kron(factor * reciprocal(column_norms(factor)), np.eye(z.shape[1])), z.ravel()
    size = matrix.shape[1]
    inverse, coef = np.empty((0, 0)), matrix.T @ z
    worth = coef**2
    if size < len(matrix) and size <= _MOST_INVERTED:
        inverse = np.linalg.inv(matrix.T @ matrix + _DAMPING * np.eye(size))
        coef = inverse @ coef
        worth = coef**2 / inverse.diagonal()
    order = np.argsort(-worth, kind="stable")
    inverse = inverse[np.ix_(order, order)] if len(inverse) else inverse
    return upper_factor(np.column_stack([matrix[:, order], z])), order, inverse, coef[order]


def leaps(search: Search) -> Iterator[None]:
    from rlsspec.solvers.subsets.leaps_kernel import Goals, Stack, decide, explore

    switches, wanted, levels = search.switches, search.open, _dimensions(search)[0]
    factor, order, inverse, coef = _ordered_factor(search)
    columns = len(order)
    rows = min(len(factor), columns)
    stack = Stack(
        np.zeros((levels, rows, columns)),
        np.zeros((levels, rows)),
        np.zeros(levels),
        np.zeros((levels, 2), dtype=np.intp),
        np.zeros((levels, columns), dtype=np.intp),
        np.zeros((levels, *inverse.shape)),
        np.zeros((levels, columns)),
        np.zeros((levels, len(wanted))),
        np.zeros(levels, dtype=np.intp),
    )
    stack.factor[0], stack.target[0], stack.shape[0] = factor[:rows, :-1], factor[:rows, -1], (rows, columns)
    stack.misfit[0], stack.inverse[0], stack.coef[0] = (factor[rows:, -1] ** 2).sum(), inverse, coef
    stack.groups[0] = switches.labels[0, order]
    decide(stack, 0, -1, True)  # the columns that are always in; the bounds admit 0, so no switch is forced
    prices, limits = switches.prices[wanted], switches.limits[wanted, 0]
    goals = Goals(
        prices,
        prices.min(axis=1),
        limits,
        search.cutoffs[wanted],
        np.full(len(wanted), (stack.misfit[0] + (stack.target[0, : stack.shape[0, 0]] ** 2).sum()) / 2),
        np.zeros((len(wanted), levels), dtype=np.intp),
        np.full(len(wanted), -1),
        1 - search.tolerance / 4,
        search.negligible,
        switches.single,
    )
    search.offer(switches.forced)
    level = 0
    while level >= 0:
        np.minimum(goals.cutoffs, search.cutoffs[wanted], out=goals.cutoffs)
        level, nodes = explore(stack, goals, level, _SLICE)
        search.nodes += nodes
        waiting = stack.misfit[: level + 1, None] / 2 + stack.paid[: level + 1] + goals.cheapest
        waiting[np.arange(level + 1)[:, None] >= limits] = np.inf
        for goal, at in enumerate(wanted):
            if goals.best_size[goal] >= 0:
                search.offer(np.isin(np.arange(switches.count), goals.best[goal, : goals.best_size[goal]]))
            search.raise_bound(at, waiting[:, goal].min(initial=goals.floors[goal]))
        goals.best_size[:] = -1
        yield

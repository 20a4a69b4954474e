"""The node loop of leaps and bounds, by Givens rotations.

Level d of the stack has d groups in. It holds the triangular factor of the undecided columns with those projected out,
and the target rotated alike. The fit on all of them bounds every subset below. The inverse Hessian and the
coefficients only choose the branch, so their round-off cannot harm a bound.
"""

import math
from typing import NamedTuple

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import inner_kernel, kernel

_DEPENDENT = 1e-13  # what is left of a unit column that the ones in already span
_CANCELLATION = 1e-12


class Stack(NamedTuple):
    factor: Array  # (levels, rows, columns)
    target: Array  # (levels, rows)
    misfit: Array  # the squares that no undecided column can fit
    shape: Array  # (levels, 2): rows and columns in use
    groups: Array  # (levels, columns)
    inverse: Array  # (levels, columns, columns), or (levels, 0, 0) to branch on the best single step instead
    coef: Array  # (levels, columns)
    paid: Array  # (levels, problems)
    chosen: Array  # the group that each level took in last


class Goals(NamedTuple):
    prices: Array  # (problems, groups)
    cheapest: Array
    limits: Array
    cutoffs: Array
    floors: Array  # the least bound of everything closed so far
    best: Array  # (problems, levels): the groups of a better subset
    best_size: Array  # −1 until there is one
    keep: float  # a new cutoff is keep·value − negligible
    negligible: float
    single: bool  # whether each group is one column


@inner_kernel
def _rotate(factor: Array, target: Array, row: int, column: int, start: int, columns: int) -> None:
    """Zero factor[row + 1, column] against the row above."""
    a, b = factor[row, column], factor[row + 1, column]
    length = math.sqrt(a * a + b * b)
    if length > 1e-140:
        c, s = a / length, b / length
        upper, lower = factor[row, start:columns], factor[row + 1, start:columns]
        for k in range(len(upper)):
            upper[k], lower[k] = c * upper[k] + s * lower[k], c * lower[k] - s * upper[k]
        target[row], target[row + 1] = c * target[row] + s * target[row + 1], c * target[row + 1] - s * target[row]
    factor[row + 1, column] = 0.0


@inner_kernel
def _close_up(source: Array, sink: Array, gap: int, size: int) -> None:
    """Copy all but one entry, perhaps in place."""
    for k in range(gap):
        sink[k] = source[k]
    after, into = source[gap + 1 : size], sink[gap : size - 1]
    for k in range(len(after)):
        into[k] = after[k]


@inner_kernel
def _remove(stack: Stack, level: int, column: int, taken: bool | np.bool_) -> None:
    factor, target, inverse, coef = stack.factor[level], stack.target[level], stack.inverse[level], stack.coef[level]
    rows, columns = stack.shape[level, 0], stack.shape[level, 1]
    if len(inverse):
        if not taken and inverse[column, column] > 0:
            for i in range(columns):
                if i != column:
                    share = inverse[column, i] / inverse[column, column]
                    coef[i] -= share * coef[column]
                    for k in range(columns):
                        inverse[i, k] -= share * inverse[column, k]
        for i in range(columns - 1):
            _close_up(inverse[i + (i >= column)], inverse[i], column, columns)
        _close_up(coef, coef, column, columns)
    for k in range(column, columns - 1):
        stack.groups[level, k] = stack.groups[level, k + 1]
    if taken:
        for i in range(min(column, rows - 1) - 1, -1, -1):
            _rotate(factor, target, i, column, i, columns)
        rows -= 1
    for i in range(rows):
        _close_up(factor[i + taken], factor[i], column, columns)
        target[i] = target[i + taken]
    columns -= 1
    if not taken:
        for i in range(column, min(rows - 1, columns)):
            _rotate(factor, target, i, i, i, columns)
        if rows > columns:
            rows -= 1
            stack.misfit[level] += target[rows] ** 2
    stack.shape[level, 0], stack.shape[level, 1] = rows, columns


@inner_kernel
def decide(stack: Stack, level: int, group: int, taken: bool | np.bool_) -> bool:
    """Take a group in or leave it out, in place. Returns whether any of its columns added to the span."""
    spans = False
    for column in range(stack.shape[level, 1] - 1, -1, -1):
        if stack.groups[level, column] == group:
            length = 0.0
            for i in range(min(column + 1, stack.shape[level, 0])):
                length += stack.factor[level, i, column] ** 2
            useful = taken and length > _DEPENDENT**2
            _remove(stack, level, column, useful)
            spans |= bool(useful)
    return spans


@inner_kernel
def _copy_down(stack: Stack, level: int) -> None:
    rows, columns = stack.shape[level, 0], stack.shape[level, 1]
    for i in range(rows):
        _close_up(stack.factor[level, i], stack.factor[level + 1, i], columns, columns)
        stack.target[level + 1, i] = stack.target[level, i]
    for i in range(columns):
        stack.groups[level + 1, i], stack.coef[level + 1, i] = stack.groups[level, i], stack.coef[level, i]
        if stack.inverse.shape[1]:
            _close_up(stack.inverse[level, i], stack.inverse[level + 1, i], columns, columns)
    stack.misfit[level + 1], stack.shape[level + 1, 0], stack.shape[level + 1, 1] = stack.misfit[level], rows, columns


@inner_kernel
def _best_step(stack: Stack, level: int, lengths: Array, products: Array) -> tuple[int, float]:
    """The column that alone fits most, and a lower bound on the squares that it leaves."""
    rows, columns = stack.shape[level, 0], stack.shape[level, 1]
    for k in range(columns):
        lengths[k] = products[k] = 0.0
    total, best, gain = 0.0, 0, 0.0
    for i in range(rows):
        row, target = stack.factor[level, i], stack.target[level, i]
        total += target * target
        for k in range(columns):
            lengths[k] += row[k] * row[k]
            products[k] += row[k] * target
    for k in range(columns):
        if lengths[k] > _DEPENDENT**2 and products[k] ** 2 > gain * lengths[k]:
            best, gain = k, products[k] ** 2 / lengths[k]
    return best, stack.misfit[level] + max(total * (1 - _CANCELLATION) - gain, 0.0)


@inner_kernel
def _dearest(stack: Stack, level: int) -> int:
    """The column whose loss would raise the bound most."""
    best, most = 0, 0.0
    for k in range(stack.shape[level, 1]):
        rise = stack.coef[level, k] ** 2 / stack.inverse[level, k, k]
        if rise > most:
            best, most = k, rise
    return best


@inner_kernel
def _record(stack: Stack, goals: Goals, level: int) -> None:
    """Count the subset of just the groups that are in."""
    squares = stack.misfit[level]
    for i in range(stack.shape[level, 0]):
        squares += stack.target[level, i] ** 2
    for goal in range(len(goals.limits)):
        if level <= goals.limits[goal]:
            value = squares / 2 + stack.paid[level, goal]
            goals.floors[goal] = min(goals.floors[goal], value)
            if value < goals.cutoffs[goal]:
                goals.cutoffs[goal], goals.best_size[goal] = goals.keep * value - goals.negligible, level
                for k in range(level):
                    goals.best[goal, k] = stack.chosen[k]


@kernel
def explore(stack: Stack, goals: Goals, level: int, work: float) -> tuple[int, int]:
    """Search until the work is spent. Returns the level to resume at, −1 at the end, and the nodes visited."""
    lengths, products = np.empty(stack.factor.shape[2]), np.empty(stack.factor.shape[2])
    count, nodes = len(goals.limits), 0
    bounds = np.empty(count)
    while level >= 0 and work > 0:
        rows, columns = stack.shape[level, 0], stack.shape[level, 1]
        nodes, work = nodes + 1, work - 200 - 4 * count
        alive = deep = False
        for goal in range(count):
            bounds[goal] = np.inf
            if level < goals.limits[goal] and rows > 0:
                bounds[goal] = stack.misfit[level] / 2 + stack.paid[level, goal] + goals.cheapest[goal]
                alive |= bounds[goal] < goals.cutoffs[goal]
                deep |= level + 1 < goals.limits[goal] and bounds[goal] + goals.cheapest[goal] < goals.cutoffs[goal]
        column = 0
        if alive and stack.inverse.shape[1] and (deep or not goals.single):
            column = _dearest(stack, level)
        elif alive:
            column, squares = _best_step(stack, level, lengths, products)
            work -= rows * columns
            if goals.single and not deep:  # only one more column can pay, and each has just been tried
                alive = False
                for goal in range(count):
                    if level < goals.limits[goal]:
                        two_more = bounds[goal] + goals.cheapest[goal] if level + 1 < goals.limits[goal] else np.inf
                        bounds[goal] = min(squares / 2 + stack.paid[level, goal] + goals.cheapest[goal], two_more)
                        alive |= bounds[goal] < goals.cutoffs[goal]
        if not alive:
            for goal in range(count):
                goals.floors[goal] = min(goals.floors[goal], bounds[goal])
            level -= 1
            continue
        work -= 8 * rows * columns
        group = stack.chosen[level] = stack.groups[level, column]
        _copy_down(stack, level)
        decide(stack, level, group, np.bool_(False))  # numba would compile it once more for each literal
        if decide(stack, level + 1, group, np.bool_(True)):
            for goal in range(count):
                stack.paid[level + 1, goal] = stack.paid[level, goal] + goals.prices[goal, group]
            level += 1
            _record(stack, goals, level)
    return level, nodes

"""The node loop of branch and bound on the perspective relaxation, for sums of squares.

The problem is constant − pull·w + wᵀGw/2 + Σ h(w_j) + Σ price_j·[w_j ≠ 0], with at most `limit` non-zeros, where h
is a lasso, a ridge and bounds. For any w, v = pull − Gw, and any toll ≥ 0 on the limit, weak duality gives the bound

    constant − wᵀGw/2 − toll·room − Σ_in (h*(v_j) − price_j) − Σ_free max(h*(v_j) − price_j − toll, 0).

Coordinate descent on the convex envelope only makes that bound tight; its validity does not rest on convergence.
"""

import math
from typing import NamedTuple

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import inner_kernel, kernel

FREE, IN, OUT, ALWAYS = 0, 1, 2, 3
PAUSED, FINISHED, NEEDS_ROWS = 0, 1, 2
CUTOFF, FLOOR, TOLL, IMPROVED = 0, 1, 2, 3  # places in `Tree.marks`
_NONE_FREE, _ALL_DECIDED = -1, -2
_ROUND_OFF = 4e-15
_NODE_ROUNDS, _LEAF_ROUNDS = 60, 3000
_NODE_TOLLS, _ROOT_TOLLS = 8, 60


class Model(NamedTuple):
    pull: Array
    diagonal: Array
    l1: Array
    l2: Array
    lower: Array
    upper: Array
    prices: Array
    constant: float
    limit: int
    keep: float  # a new cutoff is keep·value


class Tree(NamedTuple):
    """A depth-first search. Each level branched on one entry, and its OUT side may still be waiting."""

    state: Array
    decided_at: Array  # the level at which each entry left FREE
    branch: Array
    waiting: Array  # the bound of each level's OUT side; inf once it is entered
    bounds: Array  # of the node at each level
    tolls: Array
    starts: Array  # the relaxed w of the first levels, as warm starts
    w: Array
    v: Array
    best: Array
    marks: Array


@inner_kernel
def _shape_envelope(model: Model, state: Array, toll: float, ends: Array) -> None:
    """Each entry's penalty is straight from 0 to a knee on either side. Rows: knee and slope up, then down."""
    for j in range(len(state)):
        price = model.prices[j] + toll if state[j] == FREE else 0.0
        reach = math.sqrt(2 * price / model.l2[j]) if price > 0 else 0.0
        for side in range(2):
            knee = min(reach, -model.lower[j] if side else model.upper[j])
            ends[2 * side, j] = knee
            ends[2 * side + 1, j] = model.l1[j] + (model.l2[j] * knee / 2 + price / knee if knee > 0 else 0.0)


@inner_kernel
def _move(v: Array, row: Array, step: float) -> None:
    for k in range(len(v)):
        v[k] -= step * row[k]


@inner_kernel
def _sweep(model: Model, tree: Tree, rows: Array, slots: Array, ends: Array) -> tuple[int, bool]:
    """How many entries moved, and whether one could not for lack of its row."""
    w, v, moved, lacking = tree.w, tree.v, 0, False
    for j in range(len(w)):
        if tree.state[j] == OUT or (w[j] == 0 and -ends[3, j] <= v[j] <= ends[1, j]):
            continue
        curvature = model.diagonal[j]
        pull = v[j] + curvature * w[j]
        side = 2 if pull < 0 else 0
        size = max(abs(pull) - ends[side + 1, j], 0.0) / curvature
        if size > ends[side, j]:
            size = max((abs(pull) - model.l1[j]) / (curvature + model.l2[j]), ends[side, j])
        new = min(max(-size if pull < 0 else size, model.lower[j]), model.upper[j])
        if new != w[j] and slots[j] < 0:
            lacking = True
        elif new != w[j]:
            _move(v, rows[slots[j]], new - w[j])
            w[j], moved = new, moved + 1
    return moved, lacking


@inner_kernel
def _conjugate(v: float, l1: float, l2: float, lower: float, upper: float) -> float:
    excess = v - min(max(v, -l1), l1)
    x = min(max(excess / l2 if excess != 0 else 0.0, lower), upper)
    return v * x - l1 * abs(x) - l2 * x * x / 2


@inner_kernel
def _assess(
    model: Model, tree: Tree, ends: Array, toll: float, room: int, surplus: Array
) -> tuple[float, float, float, float]:
    """The bound, its round-off, the relaxed objective and the relaxed count. A w that beats the incumbent is kept."""
    w, v = tree.w, tree.v
    fit = model.constant
    dual, relaxed = fit - toll * room, -toll * room
    paid = share = size = 0.0
    used = 0
    for j in range(len(w)):
        state, x = tree.state[j], abs(w[j])
        if state == OUT:
            continue
        gain = _conjugate(v[j], model.l1[j], model.l2[j], model.lower[j], model.upper[j]) - model.prices[j]
        surplus[j] = gain - toll
        dual -= max(gain - toll, 0.0) if state == FREE else gain
        if state != FREE:
            relaxed += model.prices[j]
        if x == 0:
            continue
        fit -= w[j] * (model.pull[j] + v[j]) / 2
        dual -= w[j] * (model.pull[j] - v[j]) / 2
        size += x * math.sqrt(model.diagonal[j] + model.l2[j])
        own, side = x * (model.l1[j] + model.l2[j] * x / 2), 2 if w[j] < 0 else 0
        paid += own + model.prices[j]
        if state != FREE:
            relaxed += own
        elif x < ends[side, j]:
            relaxed, share, used = relaxed + x * ends[side + 1, j], share + x / ends[side, j], used + 1
        else:
            relaxed, share, used = relaxed + own + model.prices[j] + toll, share + 1, used + 1
    if used <= room and model.keep * (fit + paid) < tree.marks[CUTOFF]:
        tree.marks[CUTOFF], tree.marks[IMPROVED] = model.keep * (fit + paid), 1.0
        for j in range(len(w)):
            tree.best[j] = w[j]
    return dual, _ROUND_OFF * (model.constant + size * size), fit + relaxed, share


@inner_kernel
def _relax(
    model: Model, tree: Tree, rows: Array, slots: Array, level: int, ends: Array, surplus: Array
) -> tuple[float, float, float, bool]:
    """The node's last bound and its round-off, the work done, and whether rows of G are lacking."""
    w, v, marks, size = tree.w, tree.v, tree.marks, len(tree.w)
    room, free, work = model.limit, 0, 0.0
    for j in range(size):
        room -= tree.state[j] == IN
        v[j] = model.pull[j]
    for j in range(size):
        if tree.state[j] == FREE and room == 0:
            tree.state[j], tree.decided_at[j] = OUT, level
        free += tree.state[j] == FREE
        if tree.state[j] == OUT:
            w[j] = 0.0
        elif w[j] != 0 and slots[j] < 0:
            return -np.inf, 0.0, 0.0, True
        elif w[j] != 0:
            _move(v, rows[slots[j]], w[j])
    toll = marks[TOLL] if free > room else 0.0
    low = high = low_excess = high_excess = dual = error = relaxed = share = 0.0
    for attempt in range(_NODE_TOLLS if level else _ROOT_TOLLS):
        _shape_envelope(model, tree.state, toll, ends)
        for _ in range(_NODE_ROUNDS if free else _LEAF_ROUNDS):
            first = _sweep(model, tree, rows, slots, ends)[0]
            moved, lacking = _sweep(model, tree, rows, slots, ends)
            dual, error, relaxed, share = _assess(model, tree, ends, toll, room, surplus)
            work += size * (first + moved + 40.0)
            if dual + error >= marks[CUTOFF] or lacking:
                return dual, error, work, dual + error < marks[CUTOFF]
            if relaxed - dual < 0.3 * (marks[CUTOFF] - relaxed) or not moved:
                break
        # The bound is concave in the toll, with slope `excess`.
        excess = share - room
        if toll == 0 or (level and abs(excess) * toll < 2 * (marks[CUTOFF] - relaxed)) or abs(excess) < 1e-3:
            break
        if attempt == (_NODE_TOLLS if level else _ROOT_TOLLS) - 1:
            break
        if excess > 0:
            low, low_excess = toll, excess
        else:
            high, high_excess = toll, excess
        if low > 0 and high > 0:
            toll = low + (high - low) * min(max(low_excess / (low_excess - high_excess), 0.2), 0.8)
        else:
            toll *= min(max(share / room, 0.25), 4.0) ** 1.5
        marks[TOLL] = toll
    return dual, error, work, False


@inner_kernel
def _fix_and_choose(model: Model, tree: Tree, level: int, dual: float, error: float, surplus: Array) -> int:
    """Decide the entries whose other side is closed by this dual. Returns one to branch on.

    That is _NONE_FREE at a leaf, and _ALL_DECIDED if this has made the node one.
    """
    chosen, most, room = _NONE_FREE, -np.inf, model.limit
    for j in range(len(surplus)):
        room -= tree.state[j] == IN
    for j in range(len(surplus)):
        if tree.state[j] != FREE:
            continue
        other_side = dual + abs(surplus[j]) - error
        if other_side >= tree.marks[CUTOFF] and (surplus[j] < 0 or room > 1):
            tree.marks[FLOOR] = min(tree.marks[FLOOR], other_side)
            tree.state[j], tree.decided_at[j] = IN if surplus[j] > 0 else OUT, level
            room -= surplus[j] > 0
            chosen = _ALL_DECIDED if chosen == _NONE_FREE else chosen
        else:
            weight = tree.w[j] ** 2 * (model.diagonal[j] + model.l2[j]) if tree.w[j] != 0 else min(surplus[j], 0.0)
            if weight > most or chosen < 0:
                chosen, most = j, weight
    return chosen


@kernel
def explore(model: Model, tree: Tree, rows: Array, slots: Array, level: int, work: float) -> tuple[int, int, int]:
    """Search from the node at this level until the work is spent. Returns why it ended, its level, and the nodes."""
    size, nodes, marks = len(tree.w), 0, tree.marks
    ends, surplus = np.empty((4, size)), np.empty(size)
    while work > 0:
        bound = tree.bounds[level]
        if bound < marks[CUTOFF]:
            dual, error, spent, lacking = _relax(model, tree, rows, slots, level, ends, surplus)
            if dual - error > bound:
                bound = tree.bounds[level] = dual - error
            if lacking:
                return NEEDS_ROWS, level, nodes
            nodes, work = nodes + 1, work - spent
            closed = dual + error >= marks[CUTOFF]
            j = _NONE_FREE if closed else _fix_and_choose(model, tree, level, dual, error, surplus)
            if j == _ALL_DECIDED:
                continue
            if j >= 0:
                tree.branch[level], tree.tolls[level] = j, marks[TOLL]
                tree.waiting[level] = max(bound, dual - error + max(surplus[j], 0.0))
                for k in range(size if level < len(tree.starts) else 0):
                    tree.starts[level, k] = tree.w[k]
                level += 1
                tree.state[j], tree.decided_at[j], tree.bounds[level] = IN, level, bound
                continue
        marks[FLOOR] = min(marks[FLOOR], bound)
        while level > 0 and tree.waiting[level - 1] == np.inf:
            level -= 1
        if level == 0:
            return FINISHED, 0, nodes
        for k in range(size):
            if tree.decided_at[k] >= level:
                tree.state[k], tree.decided_at[k] = FREE, -1
            if level <= len(tree.starts):
                tree.w[k] = tree.starts[level - 1, k]
        j, marks[TOLL] = tree.branch[level - 1], tree.tolls[level - 1]
        tree.state[j], tree.decided_at[j] = OUT, level
        tree.bounds[level], tree.waiting[level - 1] = tree.waiting[level - 1], np.inf
    return PAUSED, level, nodes

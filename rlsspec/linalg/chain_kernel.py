"""Exact minimisers of Σ s·(w − y)²/2 plus a function of the differences of w, in linear time.

Weights s are positive, and an array of one weight stands for all. Each kernel fills in w and the duals u, for which
u[i] − u[i − 1] = s[i]·(w[i] − y[i]).
"""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel

_RESCANS = 12


@kernel
def _taut_string(y: Array, s: Array, lam: float, w: Array, u: Array) -> bool:
    """Grows each flat piece until no level keeps its duals within ±lam. Gives up if it rereads too much of y."""
    size, uniform = len(y), len(s) == 1
    start, entering, budget = 0, 0.0, _RESCANS * size + 1000
    while start < size:
        origin, total, mass = y[start], -entering, 0.0
        low, high, low_at, high_at = -np.inf, np.inf, start, start
        at = start
        while True:
            weight = s[0] if uniform else s[np.uint64(at)]
            total += weight * (y[np.uint64(at)] - origin)
            mass += weight
            share, room = 1.0 / mass, lam if at < size - 1 else 0.0
            floor, ceiling = (total - room) * share, (total + room) * share
            if floor > high or ceiling < low or at == size - 1:
                break
            low_at, high_at = at if floor >= low else low_at, at if ceiling <= high else high_at
            low, high = floor if floor > low else low, ceiling if ceiling < high else high
            at += 1
        budget -= at - start
        if budget < 0:
            return False
        if floor > high:
            end, level, leaving = high_at, high, lam
        elif ceiling < low:
            end, level, leaving = low_at, low, -lam
        else:
            end, level, leaving = at, floor, 0.0
        value = origin + level
        for i in range(np.uint64(start), np.uint64(end)):
            entering += (s[0] if uniform else s[i]) * (level - (y[i] - origin))
            w[i], u[i] = value, min(max(entering, -lam), lam)
        w[end] = value
        if end < size - 1:
            u[end] = leaving
        start, entering = end + 1, leaving
    return True


@kernel
def _dynamic_program(y: Array, s: Array, lam: float, w: Array, u: Array) -> None:
    """Carries the derivative of the best cost so far, a piecewise linear function whose knots are kept in a deque."""
    size, uniform, origin = len(y), len(s) == 1, y[0]
    knots, slopes = np.empty(2 * size + 2), np.empty(2 * size + 2)  # each knot's place, and its change of slope
    first, last = size + 1, size
    for i in range(size):
        weight, target = s[0] if uniform else s[i], y[i] - origin
        tail, room = lam if i else 0.0, lam if i < size - 1 else 0.0
        slope, low = weight, target + (tail - room) / weight
        while first <= last and knots[first] < low:
            steeper = max(slope + slopes[first], weight)
            low = knots[first] + (low - knots[first]) * slope / steeper
            slope, first = steeper, first + 1
        w[i] = low
        if i == size - 1:
            break
        first -= 1
        knots[first], slopes[first] = low, slope
        slope, high = weight, target + (room - tail) / weight
        while first < last and knots[last] > high:
            steeper = max(slope - slopes[last], weight)
            high = knots[last] + (high - knots[last]) * slope / steeper
            slope, last = steeper, last - 1
        last += 1
        knots[last], slopes[last], u[i] = high, -slope, high
    for i in range(size - 2, -1, -1):
        w[i] = min(max(w[i + 1], w[i]), u[i])
    dual = 0.0
    for i in range(size - 1):
        dual += (s[0] if uniform else s[i]) * (w[i] - (y[i] - origin))
        if w[i + 1] != w[i]:
            dual = lam if w[i + 1] > w[i] else -lam
        u[i] = min(max(dual, -lam), lam)
    for i in range(size):
        w[i] += origin


@kernel
def total_variation(y: Array, s: Array, lam: float, w: Array, u: Array) -> None:
    """With lam·Σ abs(differences), for each row of the matrices."""
    for line in range(len(y)):
        weights = s[line if len(s) > 1 else 0]
        if not _taut_string(y[line], weights, lam, w[line], u[line]):
            _dynamic_program(y[line], weights, lam, w[line], u[line])


@kernel
def pool_violators(y: Array, s: Array, sign: float, w: Array, u: Array) -> None:
    """With sign·differences ≥ 0, for each row of the matrices."""
    size, uniform = y.shape[1], s.shape[1] == 1
    levels, masses, starts = np.empty(size), np.empty(size), np.empty(size + 1, dtype=np.int64)
    for line in range(len(y)):
        weights, pools = s[line if len(s) > 1 else 0], 0
        for i in range(size):
            level, mass, start = y[line, i], weights[0 if uniform else i], i
            while pools and sign * (levels[pools - 1] - level) > 0:
                pools -= 1
                joint = mass + masses[pools]
                level, mass, start = levels[pools] + (level - levels[pools]) * (mass / joint), joint, starts[pools]
            levels[pools], masses[pools], starts[pools] = level, mass, start
            pools += 1
        starts[pools] = size
        for pool in range(pools):
            dual, end = 0.0, starts[pool + 1]
            for i in range(starts[pool], end):
                dual += weights[0 if uniform else i] * (levels[pool] - y[line, i])
                w[line, i] = levels[pool]
                if i < size - 1:
                    u[line, i] = dual if sign * dual < 0 and i < end - 1 else 0.0


@kernel
def duals_within(least: Array, most: Array, low: Array, high: Array) -> Array:
    """A u with low ≤ u ≤ high and least ≤ u[i] − u[i − 1] ≤ most, taking u as 0 past both ends, if one exists."""
    floors, u = np.empty(len(low)), np.empty(len(low))
    floor = ceiling = dual = 0.0
    for i in range(len(u)):
        floor, ceiling = min(max(floor + least[i], low[i]), high[i]), max(min(ceiling + most[i], high[i]), low[i])
        floors[i], u[i] = floor, ceiling
    for i in range(len(u) - 1, -1, -1):
        wanted = min(max(0.0, dual - most[i + 1]), dual - least[i + 1])
        u[i] = dual = min(max(wanted, floors[i]), u[i])
    return u

"""The exact minimiser of a quadratic plus an elastic box, by moving columns into and out of a Cholesky factor.

A coefficient is either held (at 0, or at a bound) or active on one side of 0, where the objective is quadratic.
`factor` is upper triangular, with factorᵀ·factor the Hessian of the first `count` entries of `active`.
"""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import inner_kernel, kernel

_INDEPENDENT = 1e-9  # a column's squared distance from the active ones, as a share of its squared length
_PIVOT_FLOOR = 1e-14
_PANEL = 16  # columns appended in one pass over the factor


@inner_kernel
def _add_multiple(target: Array, amount: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += amount * source[i]


@inner_kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def solve_transposed(factor: Array, count: int, panel: Array) -> None:
    """For each row of the panel. The factor is read once, four rows at a time, since memory is what limits this."""
    for first in range(0, count, 4):
        stop = min(first + 4, count)
        for k in range(len(panel)):
            x = panel[k]
            for i in range(first, stop):
                x[i] /= factor[i, i]
                for m in range(i + 1, stop):
                    x[m] -= x[i] * factor[i, m]
            if stop < count:
                a, b, c, d = x[first], x[first + 1], x[first + 2], x[first + 3]
                for n in range(np.uintp(stop), np.uintp(count)):
                    x[n] -= (
                        a * factor[first, n]
                        + b * factor[first + 1, n]
                        + c * factor[first + 2, n]
                        + d * factor[first + 3, n]
                    )


@inner_kernel
def _solve(factor: Array, count: int, x: Array) -> None:
    for first in range((count - 1) // 4 * 4, -1, -4):
        stop = min(first + 4, count)
        if stop < count:
            a, b, c, d = 0.0, 0.0, 0.0, 0.0
            for n in range(np.uintp(stop), np.uintp(count)):
                a, b = a + factor[first, n] * x[n], b + factor[first + 1, n] * x[n]
                c, d = c + factor[first + 2, n] * x[n], d + factor[first + 3, n] * x[n]
            x[first], x[first + 1], x[first + 2], x[first + 3] = (
                x[first] - a,
                x[first + 1] - b,
                x[first + 2] - c,
                x[first + 3] - d,
            )
        for i in range(stop - 1, first - 1, -1):
            for m in range(i + 1, stop):
                x[i] -= factor[i, m] * x[m]
            x[i] /= factor[i, i]


@kernel
def _append(hessian: Array, l2: Array, factor: Array, active: Array, count: int, new: Array, forced: bool) -> int:
    """Add those of the new columns that are independent of the ones before them, and return the new count.

    If `forced`, a first one that is not joins alone. Its floored pivot sends the next step along the dependence,
    until that pushes another column out.
    """
    old, panel = count, np.empty((len(new), count + len(new)))
    for k in range(len(new)):
        for i in range(old):
            panel[k, i] = hessian[new[k], active[i]]
    solve_transposed(factor, old, panel)
    for k in range(len(new)):
        j, column = new[k], panel[count - old]
        for i in range(old):
            column[i] = panel[k, i]
        for i in range(old, count):
            earlier = panel[i - old]
            column[i] = (hessian[j, active[i]] - _dot(earlier[:i], column[:i])) / earlier[i]
        length = hessian[j, j] + l2[j]
        pivot = length - _dot(column[:count], column[:count])
        clear = pivot > _INDEPENDENT * length
        if clear or (forced and k == 0):
            column[count], active[count], count = np.sqrt(max(pivot, _PIVOT_FLOOR * length)), j, count + 1
            if not clear:
                break
    for i in range(count):
        for m in range(max(i, old), count):
            factor[i, m] = panel[m - old, i]
    return count


@inner_kernel
def _remove(factor: Array, active: Array, count: int, position: int, rotated: Array) -> None:
    """Take one column out, turning `rotated` (a solution of factorᵀ·x = something) along with the rows."""
    for i in range(count):
        row = factor[i, max(position, i - 1) : count]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(position, count - 1):
        active[i] = active[i + 1]
        radius = np.hypot(factor[i, i], factor[i + 1, i])
        cos, sin = factor[i, i] / radius, factor[i + 1, i] / radius
        upper, lower = factor[i, i : count - 1], factor[i + 1, i : count - 1]
        for k in range(len(upper)):
            upper[k], lower[k] = cos * upper[k] + sin * lower[k], cos * lower[k] - sin * upper[k]
        rotated[i], rotated[i + 1] = cos * rotated[i] + sin * rotated[i + 1], cos * rotated[i + 1] - sin * rotated[i]


@kernel
def _newton(factor: Array, active: Array, count: int, side: Array, box: Array, w: Array, g: Array, moved: Array) -> int:
    """Minimise over the active coefficients, holding each one that reaches the end of its side."""
    l1, l2, lower, upper = box[0], box[1], box[2], box[3]
    panel, step, ends = np.empty((1, count)), np.empty(count), np.empty(count)
    half = panel[0]
    for i in range(count):
        j = active[i]
        half[i] = -(g[j] + l2[j] * w[j] + l1[j] * side[j])
    solve_transposed(factor, count, panel)
    while count:
        for i in range(count):
            step[i] = half[i]
        _solve(factor, count, step)
        reach, blocker = 1.0, -1
        for i in range(count):
            j = active[i]
            ends[i] = upper[j] if step[i] > 0 else lower[j]
            if l1[j] > 0 and step[i] * side[j] < 0 and ends[i] * side[j] < 0:
                ends[i] = 0.0
            if step[i] != 0 and (ends[i] - w[j]) / step[i] <= reach * (1 + 1e-14):  # round-off short of it counts
                reach, blocker = min(max((ends[i] - w[j]) / step[i], 0.0), reach), i
        for i in range(count):
            w[active[i]] += reach * step[i]
            moved[active[i]] += reach * step[i]
            half[i] *= 1 - reach
        if blocker < 0:
            break
        w[active[blocker]], side[active[blocker]] = ends[blocker], 0.0
        _remove(factor, active, count, blocker, half)
        count -= 1
    return count


@inner_kernel
def _violations(hessian: Array, side: Array, box: Array, w: Array, g: Array, noise: float, out: Array) -> None:
    """For each held coefficient, the objective's rate of descent per unit of prediction, signed by the way to go."""
    for j in range(len(w)):
        out[j] = 0.0
        l1, slope = box[0, j], g[j] + box[1, j] * w[j]
        up = -slope - (l1 if w[j] >= 0 else -l1) if w[j] < box[3, j] else 0.0
        down = slope - (l1 if w[j] <= 0 else -l1) if w[j] > box[2, j] else 0.0
        if side[j] == 0 and max(up, down) > 1e-12 * l1:
            length = np.sqrt(hessian[j, j] + box[1, j])
            if length > 0 and max(up, down) > noise * np.sqrt(hessian[j, j]):
                out[j] = (up if up > down else -down) / length


@inner_kernel
def _update_gradient(hessian: Array, side: Array, box: Array, w: Array, g: Array, moved: Array, count: int) -> None:
    """By the rows of the active columns or of the held ones, whichever are fewer. The active are now stationary."""
    size = len(w)
    for j in range(size):
        if 2 * count <= size + 64:
            if moved[j] != 0:
                _add_multiple(g, moved[j], hessian[j, :size])
        elif side[j] == 0:
            g[j] += _dot(hessian[j, :size], moved)
        else:
            g[j] = -box[1, j] * w[j] - box[0, j] * side[j]


@kernel
def minimise(
    hessian: Array,
    box: Array,
    w: Array,
    g: Array,
    change: Array,
    factor: Array,
    active: Array,
    side: Array,
    count: int,
    stale: bool,
    noise: float,
    budget: float,
) -> tuple[int, bool]:
    """Move w to the minimiser, keeping g the quadratic's gradient and adding the exact steps to `change`.

    `box` has the rows l1, l2, lower and upper. `stale` says that the Hessian has changed since the factor was made.
    Returns the new count, and False if it paused because `budget` flops were spent or the factor is full.
    """
    size, l2 = len(w), box[1]
    violation, moved, new = np.zeros(size), np.zeros(size), np.empty(size, dtype=np.intp)
    if stale:
        # Literal arguments would each compile a version of the callee of their own.
        listed, sides, count, never = active[:count].copy(), side.copy(), 0 * count, size < 0
        for start in range(0, len(listed), _PANEL):
            count = _append(hessian, l2, factor, active, count, listed[start : start + _PANEL], never)
        for j in listed:
            side[j] = 0.0
        for j in active[:count]:
            side[j] = sides[j]
    while True:
        count = _newton(factor, active, count, side, box, w, g, moved)
        _update_gradient(hessian, side, box, w, g, moved, count)
        for j in range(size):
            if moved[j] != 0:
                change[j] += moved[j]
                noise += 2e-15 * abs(moved[j]) * np.sqrt(hessian[j, j])
                moved[j] = 0.0
        for position in range(count - 1, -1, -1):  # a column that only ties with the others has moved by round-off
            j = active[position]
            if box[0, j] > 0 and abs(w[j]) * np.sqrt(hessian[j, j] + l2[j]) <= noise and box[2, j] <= 0 <= box[3, j]:
                _remove(factor, active, count, position, violation)
                w[j], side[j], count = 0.0, 0.0, count - 1
        _violations(hessian, side, box, w, g, noise, violation)
        found, most = 0, min(max(8, count // 4), max(1, len(active) - count))
        for j in range(size):  # the worst few, in order
            if violation[j] != 0 and (found < most or abs(violation[j]) > abs(violation[new[found - 1]])):
                place, found = min(found, most - 1), min(found + 1, most)
                while place and abs(violation[new[place - 1]]) < abs(violation[j]):
                    new[place], place = new[place - 1], place - 1
                new[place] = j
        if not found:
            return count, True
        if budget < 0 or count == len(active):
            return count, False
        budget -= (count + 10.0) * (size + (20.0 + found) * count)
        old = count
        for start in range(0, found, _PANEL):
            count = _append(hessian, l2, factor, active, count, new[start : min(start + _PANEL, found)], start == 0)
            if count == old + 1:
                break
        for j in active[old:count]:
            side[j] = np.sign(w[j] if w[j] != 0 else violation[j])

"""The exact minimiser of a quadratic plus an elastic box, by moving columns into and out of a Cholesky factor.

A coefficient is either held (at 0, or at a bound) or active on one side of 0, where the objective is quadratic.
`factor` is upper triangular, with factorᵀ·factor the Hessian of the first `count` entries of `active`.
"""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel

_INDEPENDENT = 1e-9  # a column's squared distance from the active ones, as a share of its squared length
_PIVOT_FLOOR = 1e-14


@kernel
def _add_multiple(target: Array, amount: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += amount * source[i]


@kernel
def _solve_transposed(factor: Array, count: int, x: Array) -> None:
    for i in range(count):
        if x[i] != 0.0:
            x[i] /= factor[i, i]
            _add_multiple(x[i + 1 : count], -x[i], factor[i, i + 1 : count])


@kernel
def _solve(factor: Array, count: int, x: Array) -> None:
    for i in range(count - 1, -1, -1):
        row, rest, total = factor[i, i + 1 : count], x[i + 1 : count], 0.0
        for k in range(len(row)):
            total += row[k] * rest[k]
        x[i] = (x[i] - total) / factor[i, i]


@kernel
def _append(hessian: Array, l2: Array, factor: Array, active: Array, count: int, j: int, scratch: Array) -> float:
    """Write column j as the factor's next, and return the share of it that is independent of the others."""
    for i in range(count):
        scratch[i] = hessian[j, active[i]]
    _solve_transposed(factor, count, scratch)
    length = pivot = hessian[j, j] + l2[j]
    for i in range(count):
        factor[i, count] = scratch[i]
        pivot -= scratch[i] * scratch[i]
    # A floored pivot sends the next step along the dependence, until it pushes another column out.
    factor[count, count] = np.sqrt(max(pivot, _PIVOT_FLOOR * length))
    active[count] = j
    return pivot / length


@kernel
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
    half, step, ends = np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        j = active[i]
        half[i] = -(g[j] + l2[j] * w[j] + l1[j] * side[j])
    _solve_transposed(factor, count, half)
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
            if step[i] != 0 and (ends[i] - w[j]) / step[i] <= reach:
                reach, blocker = max((ends[i] - w[j]) / step[i], 0.0), i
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


@kernel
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
    scratch, violation, moved = np.empty(size), np.empty(size), np.zeros(size)
    if stale:
        listed, count = count, 0 * count  # a literal 0 would compile each callee twice
        for position in range(listed):
            j = active[position]
            if _append(hessian, l2, factor, active, count, j, scratch) > _INDEPENDENT:  # false for an empty column
                count += 1
            else:
                side[j] = 0.0
    while True:
        count = _newton(factor, active, count, side, box, w, g, moved)
        for j in range(size):
            if moved[j] != 0:
                _add_multiple(g, moved[j], hessian[j, :size])
                change[j] += moved[j]
                noise += 2e-15 * abs(moved[j]) * np.sqrt(hessian[j, j])
                moved[j] = 0.0
        _violations(hessian, side, box, w, g, noise, violation)
        budget -= (count + 10.0) * (size + 20.0 * count)
        entered = 0
        for _ in range(max(8, count // 4)):
            j, worst = 0, 0.0
            for k in range(size):
                if abs(violation[k]) > worst:
                    j, worst = k, abs(violation[k])
            if worst == 0:
                break
            if budget < 0 or count == len(active):
                if entered:
                    break
                return count, False
            clear = _append(hessian, l2, factor, active, count, j, scratch) > _INDEPENDENT
            if clear or not entered:
                side[j] = np.sign(w[j] if w[j] != 0 else violation[j])
                count, entered = count + 1, entered + 1
                if not clear:
                    break
            violation[j] = 0.0
            budget -= float(count) * count
        if not entered:
            return count, True

"""Compiled steps on the dual of `dual_point`."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.jit import inner_kernel, kernel

_SAME = 1 - 1e-14  # a step this near to a limit lands on it
_MAGNITUDE = 2**63 - 1  # all of a double's bits but its sign
_PLACE = 2**11 - 1  # the last bits of a ranking key, which say whose it is; no working set has more rows


@inner_kernel
def add_rows(stored: Array, slots: Indices, factors: Array, out: Array) -> None:
    """out += factors·stored[slots], four rows to each pass over `out`."""
    whole = len(slots) - len(slots) % 4
    for k in range(0, whole, 4):
        p, q, r, s = stored[slots[k]], stored[slots[k + 1]], stored[slots[k + 2]], stored[slots[k + 3]]
        a, b, c, d = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        for j in range(len(out)):
            out[j] += a * p[j] + b * q[j] + c * r[j] + d * s[j]
    for k in range(whole, len(slots)):
        p, a = stored[slots[k]], factors[k]
        for j in range(len(out)):
            out[j] += a * p[j]


@inner_kernel
def gather(stored: Array, slots: Indices, columns: Indices, out: Array) -> None:
    """The rows of `out` whose slot is not −1."""
    for i in range(len(slots)):
        if slots[i] >= 0:
            source, target = stored[slots[i]], out[i]
            for j in range(len(columns)):
                target[j] = source[np.uintp(columns[j])]


@inner_kernel
def fill_absent(block: Array, absent: Indices, present: Indices, corner: Array) -> None:
    """Complete a symmetric block from its rows that are present, and the corner that the others share."""
    for i in range(len(absent)):
        own = np.uintp(absent[i])
        for j in range(len(present)):
            block[own, np.uintp(present[j])] = block[np.uintp(present[j]), own]
        for j in range(len(absent)):
            block[own, np.uintp(absent[j])] = corner[i, j]


@kernel
def _shifts(a: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """What to add to the residual for the gain of a step up, and for the cost of a step down."""
    up = -np.inf if a >= upper else (-epsilon if a >= 0 else epsilon)
    down = np.inf if a <= lower else (-epsilon if a > 0 else epsilon)
    return up, down


@kernel
def _stop(a: float, bound: float, epsilon: float) -> float:
    """The first kink on the way to a bound."""
    return 0.0 if epsilon > 0 and a * (bound - a) < 0 else bound


@kernel
def _key(score: float, place: int) -> int:
    """An integer that sorts as the score does, to 12 digits. Its maximum is an argmax that compiles to SIMD."""
    bits = np.float64(score).view(np.int64)
    return (bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_PLACE | place  # type: ignore[return-value]


@kernel
def slopes(a: Array, residual: Array, lower: Array, upper: Array, epsilon: float) -> tuple[Array, Array]:
    up, down = np.empty(len(a)), np.empty(len(a))
    for k in range(len(a)):
        rise, fall = _shifts(a[k], lower[k], upper[k], epsilon)
        up[k], down[k] = residual[k] + rise, residual[k] + fall
    return up, down


@kernel
def pair_steps(
    G: Array, a: Array, residual: Array, lower: Array, upper: Array, epsilon: float, goal: float, most: int
) -> int:
    """Sequential minimal optimisation, which keeps Σa. The second of each pair is the one that gains most."""
    size, diagonal = len(a), np.diag(G).copy()
    up, down = slopes(a, np.zeros(size), lower, upper, epsilon)
    flat, i = 1e-14 * diagonal.max() + 1e-150, int(np.argmax(residual + up))
    for step in range(most):
        top, own, violators, best = residual[i] + up[i], diagonal[i], 0, 0
        for k in range(size):
            gain = top - residual[k] - down[k]
            curvature = own + diagonal[k] - 2 * G[i, k]
            violators += gain > goal
            score = gain * gain / (curvature if curvature > flat else flat)
            best = max(best, _key(score, k) if gain > 0 else 0)
        if not (violators and best):
            return step
        j = best & _PLACE
        end_i, end_j = _stop(a[i], upper[i], epsilon), _stop(a[j], lower[j], epsilon)
        length = (top - (residual[j] + down[j])) / max(own + diagonal[j] - 2 * G[i, j], flat)
        length = min(length, end_i - a[i], a[j] - end_j)
        a[i] = end_i if length >= _SAME * (end_i - a[i]) else a[i] + length
        a[j] = end_j if length >= _SAME * (a[j] - end_j) else a[j] - length
        up[i], down[i] = _shifts(a[i], lower[i], upper[i], epsilon)
        up[j], down[j] = _shifts(a[j], lower[j], upper[j], epsilon)
        best = -_MAGNITUDE
        for k in range(size):
            residual[k] -= length * (G[i, k] - G[j, k])
            best = max(best, _key(residual[k] + up[k] - top, k))  # less `top`, or the intercept would take the digits
        i = best & _PLACE
    return most


@kernel
def single_steps(
    G: Array, a: Array, residual: Array, lower: Array, upper: Array, epsilon: float, goal: float, most: int
) -> int:
    """Greedy coordinate descent, for a dual with no constraint on Σa."""
    size, inverse = len(a), 1 / np.maximum(np.diag(G), 1e-150)
    up, down = slopes(a, np.zeros(size), lower, upper, epsilon)
    i, move = 0, 0.0
    for step in range(most):
        best = 0
        for k in range(size):
            residual[k] -= move * G[i, k]
            rise, fall = residual[k] + up[k], -residual[k] - down[k]
            gain = rise if rise > fall else fall
            best = max(best, _key(gain * gain * inverse[k], k) if 2 * gain > goal else 0)
        if not best:
            return step
        i = best & _PLACE
        rises, old = residual[i] + up[i] > 0, a[i]
        end = _stop(old, upper[i] if rises else lower[i], epsilon)
        move = (residual[i] + (up[i] if rises else down[i])) * inverse[i]
        a[i] = end if abs(move) >= _SAME * abs(end - old) else old + move
        move = a[i] - old
        up[i], down[i] = _shifts(a[i], lower[i], upper[i], epsilon)
    return most


@kernel
def _newton_direction(R: Array, pull: Array, balanced: bool) -> Array:
    """d with RᵀR·d = pull − b, where b makes Σd = 0 if `balanced`, and is then taken out of `pull`."""
    size = len(pull)
    d, ones = pull.copy(), np.ones(size)
    for i in range(size):
        d[i] /= R[i, i]
        ones[i] /= R[i, i]
        row, rest, others, p, q = R[i, i + 1 : size], d[i + 1 :], ones[i + 1 :], d[i], ones[i]
        for j in range(len(row)):
            rest[j] -= p * row[j]
            others[j] -= q * row[j]
    if balanced:
        level = (ones * d).sum() / (ones * ones).sum()
        d -= level * ones
        pull -= level
    for i in range(size - 1, -1, -1):
        row, rest, total = R[i, i + 1 : size], d[i + 1 :], 0.0
        for j in range(len(row)):
            total += row[j] * rest[j]
        d[i] = (d[i] - total) / R[i, i]
    return d - d.mean() if balanced else d


@inner_kernel
def _drop_column(R: Array, size: int, column: int, spare: Array) -> None:
    for j in range(size):
        spare[j] = R[column, j]
    for i in range(column):
        target, source = R[i, column : size - 1], R[i, column + 1 : size]
        for j in range(len(target)):
            target[j] = source[j]
    for i in range(column + 1, size):
        target, source, rest = R[i - 1, i - 1 : size - 1], R[i, i:size], spare[i:]
        length = np.hypot(source[0], rest[0])
        cosine, sine = source[0] / length, rest[0] / length
        for j in range(len(target)):
            p, q = source[j], rest[j]
            target[j], rest[j] = cosine * p + sine * q, cosine * q - sine * p


@kernel
def face_steps(
    R: Array, members: Indices, a: Array, pull: Array, low: Array, high: Array, balanced: bool, most: int
) -> tuple[int, bool]:
    """Newton steps on `members`, each cut short at the first limit, where that member leaves them and the factor R.

    Returns how many are left, and whether a step was taken whole. The other arrays have an entry for every row.
    """
    size, spare = len(members), np.empty(len(members))
    for _ in range(most):
        if not size:
            return 0, True
        slopes = pull[members[:size]]
        d, reach = _newton_direction(R, slopes, balanced), np.full(size, np.inf)
        for k in range(size):
            if d[k] != 0:
                reach[k] = ((high if d[k] > 0 else low)[members[k]] - a[members[k]]) / d[k]
        length, before = min(reach.min(), 1.0), size
        for k in range(before - 1, -1, -1):
            i = members[k]
            pull[i] = (1 - length) * slopes[k]
            if length >= _SAME * reach[k]:
                a[i] = high[i] if d[k] > 0 else low[i]
                _drop_column(R, size, k, spare)
                size -= 1
                members[k:size] = members[k + 1 : size + 1].copy()
            else:
                a[i] = min(max(a[i] + length * d[k], low[i]), high[i])
        if length == 1:
            return size, True
    return size, False

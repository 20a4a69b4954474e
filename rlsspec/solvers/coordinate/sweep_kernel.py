"""Sweeps over coefficients and groups, for a weighted quadratic plus a penalty that splits.

Entry j·targets + t is column j's coefficient for target t. A unit is a run of entries: one alone, or a group.
`residual[t]` holds weights·(the change in predictions), left uncentred, and then the mean of that change.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import inner_kernel, kernel
from rlsspec.linalg.pointers import SCALAR_SIGNATURE

_MEMORY = 8  # sweeps that an extrapolation draws on
_NEAR = 0.96  # a unit at zero is visited while its gradient is above this share of what would move it


class Smooth(NamedTuple):
    values: Array  # column j is values[starts[j]:starts[j + 1]]
    starts: Array
    rows: Array  # of the values; empty if the columns are dense
    weights: Array  # (targets, rows), or (targets, 1)
    totals: Array  # of the weights, by target
    means: Array  # weighted, by entry; 0 without an intercept
    lengths: Array  # the Hessian's diagonal
    linear: Array  # the gradient where the residual is 0


class Rough(NamedTuple):
    box: Array  # rows of l1, l2, lower, upper, the scalar penalty's weight, and the error allowed in the gradient
    units: Array  # where each starts, and where the last ends
    radii: Array  # each unit's weight on its norm; 0 for a lone entry
    spectrum: Array  # by entry: the eigenvalues of its group's Hessian, or without bases a diagonal above that Hessian
    bases: Array  # for each group and target, the eigenvectors as rows
    offsets: Array  # of each unit in `bases`
    prox: int  # the address of the scalar penalty's prox
    parameters: int  # the address of its parameters


@intrinsic
def _call(typing: Any, address: Any, v: Any, t: Any, parameters: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        from llvmlite import ir

        result, *taken = map(context.get_value_type, (SCALAR_SIGNATURE.return_type, *SCALAR_SIGNATURE.args))
        function = builder.inttoptr(arguments[0], ir.FunctionType(result, taken).as_pointer())
        return builder.call(function, [arguments[1], arguments[2], builder.inttoptr(arguments[3], taken[2])])

    return types.float64(types.intp, types.float64, types.float64, types.intp), generate


@inner_kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner_kernel
def _correlate(values: Array, rows: Array, start: int, stop: int, residual: Array, t: int) -> float:
    first, total = np.uintp(start), 0.0
    if len(rows):
        i, last, other = first, np.uintp(stop), 0.0
        while i + np.uintp(1) < last:  # as a plain loop it becomes gather instructions, which are slower
            total += values[i] * residual[t, rows[i]]
            other += values[i + np.uintp(1)] * residual[t, rows[i + np.uintp(1)]]
            i += np.uintp(2)
        total += other + (values[i] * residual[t, rows[i]] if i < last else 0.0)
    else:
        for n in range(np.uintp(stop - start)):
            total += values[first + n] * residual[t, n]
    return total


@inner_kernel
def _add(
    values: Array, rows: Array, start: int, stop: int, weights: Array, step: float, residual: Array, t: int
) -> None:
    first, count, amount = np.uintp(start), np.uintp(stop - start), step * weights[t, 0]
    if len(rows) and weights.shape[1] == 1:
        for i in range(first, first + count):
            residual[t, rows[i]] += amount * values[i]
    elif len(rows):
        for i in range(first, first + count):
            residual[t, rows[i]] += step * values[i] * weights[t, rows[i]]
    elif weights.shape[1] == 1:
        for i in range(count):
            residual[t, i] += amount * values[first + i]
    else:
        for i in range(count):
            residual[t, i] += step * values[first + i] * weights[t, i]


@inner_kernel
def _shrunk(pull: float, l1: float) -> float:
    return np.copysign(max(abs(pull) - l1, 0.0), pull)


@inner_kernel
def _lone_step(pull: float, curvature: float, weight: float, prox: int, parameters: int) -> float:
    if weight > 0:
        return _call(prox, pull / curvature, weight / curvature, parameters)
    return pull / curvature


@kernel
def scalar_steps(pulls: Array, curvatures: Array, weights: Array, prox: int, parameters: int) -> Array:
    """Each entry's argmin of curvature·x²/2 − pull·x + weight·r(x)."""
    out = np.empty(len(pulls))
    for e in range(len(pulls)):
        out[e] = _lone_step(pulls[e], curvatures[e], weights[e], prox, parameters)
    return out


@inner_kernel
def _rotate(bases: Array, offset: int, targets: int, back: bool, source: Array, out: Array) -> None:
    size = len(source) // targets
    across, along = (1, size) if back else (size, 1)
    for t in range(targets):
        for i in range(size):
            total, first = 0.0, offset + t * size * size + i * across
            for k in range(size):
                total += bases[np.uintp(first + k * along)] * source[np.uintp(k * targets + t)]
            out[i * targets + t] = total


@inner_kernel
def _group_length(pulls: Array, curvatures: Array, radius: float, length: float) -> float:
    """The length of the argmin of Σ(curvatures·x²/2 − pulls·x) + radius·‖x‖, given a guess at it."""
    if _dot(pulls, pulls) <= radius * radius * (1 + 1e-13):
        return 0.0
    for _ in range(60):  # Newton's method on a concave function of the length, linear if curvatures are equal
        square, slope = 0.0, 0.0
        for i in range(len(pulls)):
            inverse = 1 / (curvatures[i] * length + radius)
            square += (pulls[i] * inverse) ** 2
            slope += (pulls[i] * inverse) ** 2 * curvatures[i] * inverse
        step = square * (np.sqrt(square) - 1) / slope
        length = max(length + step, 0.0)
        if not abs(step) > 1e-8 * length:
            break
    return length


@inner_kernel
def _group_step(rough: Rough, unit: int, targets: int, w: Array, slopes: Array, new: Array, work: Array) -> None:
    box, first, last, radius = rough.box, rough.units[unit], rough.units[unit + 1], rough.radii[unit]
    size, here, out = last - first, w[first:last], new[first:last]
    curvatures, pulls, turned, length = work[0, :size], work[1, :size], work[2, :size], np.sqrt(_dot(here, here))
    for i in range(size):
        curvatures[i] = rough.spectrum[first + i] + box[1, first + i]
    if len(rough.bases):
        _rotate(rough.bases, rough.offsets[unit], targets, False, here, out)
        _rotate(rough.bases, rough.offsets[unit], targets, False, slopes[first:last], turned)
        for i in range(size):
            pulls[i] = rough.spectrum[first + i] * out[i] - turned[i]
        length = _group_length(pulls, curvatures, radius, length)
        for i in range(size):  # as a step, so that the rotations' round-off shrinks with it
            turned[i] = (length * (turned[i] + box[1, first] * out[i]) + radius * out[i]) / (
                curvatures[i] * length + radius
            )
        _rotate(rough.bases, rough.offsets[unit], targets, True, turned, out)
        for i in range(size):
            out[i] = here[i] - out[i] if length else 0.0
    else:
        for e in range(first, last):
            pull = _shrunk(rough.spectrum[e] * w[e] - slopes[e], box[0, e])
            new[e] = min(max(pull, box[2, e]), box[3, e])  # a group's bounds are 0 or infinite
        length = _group_length(out, curvatures, radius, length)
        for i in range(size):
            out[i] *= length / (curvatures[i] * length + radius)


@kernel
def sweep(smooth: Smooth, rough: Rough, w: Array, residual: Array, slopes: Array, visited: Array, move: bool) -> float:
    """One pass, which leaves in `slopes` each gradient just after its step. Returns the worst error, in allowances."""
    return _sweep(smooth, rough, w, residual, slopes, visited, move, np.empty((4, len(w))))


@inner_kernel
def _sweep(
    smooth: Smooth, rough: Rough, w: Array, residual: Array, slopes: Array, visited: Array, move: bool, work: Array
) -> float:
    values, starts, rows, weights, totals, means, lengths, linear = smooth
    box, units, radii, targets, end = rough.box, rough.units, rough.radii, len(residual), residual.shape[1] - 1
    new, worst = work[3], 0.0
    for unit in visited:
        first, last = units[unit], units[unit + 1]
        for e in range(first, last):
            j, t = (e, 0) if targets == 1 else divmod(e, targets)
            centring = residual[t, end] * means[e] * totals[t]
            slopes[e] = linear[e] + _correlate(values, rows, starts[j], starts[j + 1], residual, t) - centring
        if radii[unit] > 0:
            _group_step(rough, unit, targets, w, slopes, new, work)
        elif lengths[first] > 0 or box[4, first] > 0:
            pull = _shrunk(lengths[first] * w[first] - slopes[first], box[0, first])
            curvature = max(lengths[first] + box[1, first], 1e-100)
            best = _lone_step(pull, curvature, box[4, first], rough.prox, rough.parameters)
            new[first] = min(max(best, box[2, first]), box[3, first])
        else:
            continue
        for e in range(first, last):
            step = new[e] - w[e]
            if step != 0 and (lengths[e] > 0 or box[4, e] > 0):
                worst = max(worst, (abs(step) - 4e-16 * abs(w[e])) * (lengths[e] + box[1, e]) / box[5, e])
                if move:
                    j, t = (e, 0) if targets == 1 else divmod(e, targets)
                    _add(values, rows, starts[j], starts[j + 1], weights, step, residual, t)
                    residual[t, end] += step * means[e]
                    w[e], slopes[e] = new[e], slopes[e] + step * lengths[e]
    return worst


@inner_kernel
def jump(smooth: Smooth, w: Array, new: Array, residual: Array) -> None:
    """Set w to `new`, keeping the residual in step."""
    values, starts, rows, weights, _, means, _, _ = smooth
    for e in range(len(w)):
        if new[e] != w[e]:
            j, t = divmod(e, len(residual))
            _add(values, rows, starts[j], starts[j + 1], weights, new[e] - w[e], residual, t)
            residual[t, residual.shape[1] - 1] += (new[e] - w[e]) * means[e]
            w[e] = new[e]


@kernel
def restless(lengths: Array, rough: Rough, w: Array, slopes: Array) -> Array:
    """The units that are not zero, or may soon not be."""
    box, units, found, count = rough.box, rough.units, np.empty(len(rough.radii), np.intp), 0
    for unit in range(len(found)):
        square, moved = 0.0, False
        for e in range(units[unit], units[unit + 1]):
            pull = _shrunk(-slopes[e] / _NEAR, box[0, e])
            pull = (
                _lone_step(pull, max(lengths[e] + box[1, e], 1e-100), box[4, e], rough.prox, rough.parameters)
                if box[4, e] > 0
                else pull
            )
            if (pull > 0 and box[3, e] > 0) or (pull < 0 and box[2, e] < 0):
                square += pull * pull
            moved |= w[e] != 0
        if moved or square > rough.radii[unit] ** 2:
            found[count], count = unit, count + 1
    return found[:count]


@inner_kernel
def level(smooth: Smooth, rough: Rough, w: Array, residual: Array, visited: Array) -> tuple[float, float]:
    """The objective less a constant and the scalar penalty, and its round-off."""
    weights, box, units, end = smooth.weights, rough.box, rough.units, residual.shape[1] - 1
    total, linear, size = 0.0, 0.0, 0.0
    for t in range(len(residual)):
        row = residual[t, :end]
        if weights.shape[1] == 1:
            total += _dot(row, row) / weights[t, 0] / 2
        else:
            for i in range(end):
                total += row[i] * row[i] / weights[t, i] / 2
        linear -= residual[t, end] ** 2 * smooth.totals[t] / 2
    for unit in visited:
        square = 0.0
        for e in range(units[unit], units[unit + 1]):
            total += box[0, e] * abs(w[e]) + box[1, e] * w[e] * w[e] / 2
            linear += smooth.linear[e] * w[e]
            size += abs(smooth.linear[e] * w[e])
            square += w[e] * w[e]
        total += rough.radii[unit] * np.sqrt(square) if rough.radii[unit] > 0 else 0.0
    return total + linear, 2e-14 * (total + size)


@inner_kernel
def scalar_rise(box: Array, old: Array, old_slopes: Array, w: Array, slopes: Array) -> float:
    """The scalar penalty's change between two swept points, from the slopes that its prox revealed at each."""
    total = 0.0
    for e in range(len(w)):
        if box[4, e] > 0 and w[e] != old[e]:
            before, after = -old_slopes[e] - box[1, e] * old[e], -slopes[e] - box[1, e] * w[e]
            total += (before + after) / 2 * (w[e] - old[e]) if w[e] * old[e] > 0 else after * w[e] - before * old[e]
    return total


@kernel
def mixture(products: Array, kept: int, out: Array) -> bool:
    """The weights, summing to 1, that make the remembered steps cancel best."""
    work = products[:kept, :kept].copy()
    for i in range(kept):
        work[i, i] *= 1 + 1e-10
        out[i] = 1.0
    for i in range(kept):
        if not work[i, i] > 0:
            return False
        for k in range(kept):
            if k != i:
                ratio = work[k, i] / work[i, i]
                out[k] -= ratio * out[i]
                for m in range(i, kept):
                    work[k, m] -= ratio * work[i, m]
    total = 0.0
    for i in range(kept):
        out[i] /= work[i, i]
        total += out[i]
    for i in range(kept):
        out[i] /= total
    return total > 0


@inner_kernel
def _mix(history: Array, weights: Array, kept: int, newest: int, out: Array) -> None:
    """Written as differences from the newest, so that an entry which never moved stays exact."""
    base = history[newest]
    for i in range(len(out)):
        out[i] = base[i]
    for k in range(kept):
        if k != newest:
            row, weight = history[k], weights[k]
            for i in range(len(out)):
                out[i] += weight * (row[i] - base[i])


@inner_kernel
def _copy(source: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@kernel
def descend(
    smooth: Smooth, rough: Rough, w: Array, residual: Array, slopes: Array, visited: Array, most: int, patience: int
) -> tuple[int, bool]:
    """Sweeps with Anderson extrapolation, until the errors are allowed. Returns their number, and whether they crawl.

    They crawl, and stop, once their rate forecasts more than `patience` further sweeps.
    """
    size, flat = len(w), residual.reshape(residual.size)
    steps, points, residuals = np.empty((_MEMORY, size)), np.empty((_MEMORY, size)), np.empty((_MEMORY, len(flat)))
    products, shares, before, kept_slopes = np.empty((_MEMORY, _MEMORY)), np.ones(_MEMORY), w.copy(), slopes.copy()
    best, made, slot, roots = np.inf, 0, 0 * most, np.sqrt(smooth.lengths)
    first = least = np.inf
    for sweeps in range(1, most + 1):
        worst = sweep(smooth, rough, w, residual, slopes, visited, most > 0)
        objective, noise = level(smooth, rough, w, residual, visited)
        if made > 1 and rough.prox:
            best -= scalar_rise(rough.box, points[slot], kept_slopes, w, slopes)
        if made > 1 and not objective <= best + noise:
            made, kept = 0, 0  # the extrapolation did harm: go back to the last plain point
            _copy(kept_slopes, slopes)
        else:
            first, least = worst if sweeps <= 2 else first, min(least, worst)
            crawls = sweeps >= _MEMORY and (sweeps - 2) * np.log(least) > patience * np.log(first / least)
            if worst <= 1 or sweeps == most or crawls:
                return sweeps, crawls and worst > 1
            slot, best, made = made % _MEMORY, objective, made + 1
            kept = min(made, _MEMORY)
            for e in range(size):
                steps[slot, e] = (w[e] - before[e]) * roots[e]
            _copy(w, points[slot])
            _copy(flat, residuals[slot])
            _copy(slopes, kept_slopes)
            for k in range(kept):
                products[slot, k] = products[k, slot] = _dot(steps[k], steps[slot])
            if not mixture(products, kept, shares):
                made, kept = 0, 0
        _mix(points, shares, kept, slot, before)
        _mix(residuals, shares, kept, slot, flat)
        _copy(before, w)
    return most, False

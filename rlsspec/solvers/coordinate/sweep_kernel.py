"""Coordinate sweeps on the residual, for supports too large to factor.

A column is `values[starts[j]:starts[j + 1]]`, in the rows that `rows` gives, or in every row if that is None.
Columns are centred implicitly: the true column is the stored one less shift[j]·level, and is orthogonal to level.
"""

from typing import TypeAlias

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel

Columns: TypeAlias = tuple[Array, Array, Array, Array, Array]  # values, starts, shift, squared lengths, level

_MEMORY = 8  # sweeps that an extrapolation draws on
_NEAR = 0.9  # a zero coefficient is visited while its gradient is above this share of its l1


@kernel
def _dot(values: Array, rows: Array | None, start: int, stop: int, residual: Array) -> float:
    column, total = values[start:stop], 0.0
    if rows is None:
        for i in range(len(column)):
            total += column[i] * residual[i]
    else:
        where = rows[start:stop]
        for i in range(len(column)):
            total += column[i] * residual[where[i]]
    return total


@kernel
def _add(values: Array, rows: Array | None, start: int, stop: int, amount: float, residual: Array) -> None:
    column = values[start:stop]
    if rows is None:
        for i in range(len(column)):
            residual[i] += amount * column[i]
    else:
        where = rows[start:stop]
        for i in range(len(column)):
            residual[where[i]] += amount * column[i]


@kernel
def _sweep(
    columns: Columns, rows: Array | None, box: Array, w: Array, residual: Array, visited: Array, pulls: Array
) -> float:
    """One pass. Returns the largest error in a gradient, as a share of its allowance."""
    values, starts, shift, lengths, level = columns
    level_square, level_dot, pending, worst = 0.0, 0.0, 0.0, 0.0
    for i in range(len(level)):
        level_square += level[i] * level[i]
        level_dot += level[i] * residual[i]
    for j in visited:
        target = lengths[j] * w[j] - _dot(values, rows, starts[j], starts[j + 1], residual) + shift[j] * level_dot
        pulls[j], curvature = abs(target), lengths[j] + box[1, j]
        new = min(max(np.copysign(max(pulls[j] - box[0, j], 0.0), target) / curvature, box[2, j]), box[3, j])
        if new != w[j] and lengths[j] > 0:
            step, w[j] = new - w[j], new
            _add(values, rows, starts[j], starts[j + 1], step, residual)
            level_dot += step * shift[j] * level_square
            pending += step * shift[j]
            worst = max(worst, abs(step) * curvature / box[4, j])
    for i in range(len(level)):
        residual[i] -= pending * level[i]
    return worst


@kernel
def move(columns: Columns, rows: Array | None, w: Array, new: Array, residual: Array) -> None:
    """Set w to `new`, keeping the residual in step."""
    values, starts, shift, _, level = columns
    pending = 0.0
    for j in range(len(w)):
        if new[j] != w[j]:
            _add(values, rows, starts[j], starts[j + 1], new[j] - w[j], residual)
            pending += (new[j] - w[j]) * shift[j]
            w[j] = new[j]
    for i in range(len(level)):
        residual[i] -= pending * level[i]


@kernel
def _objective(box: Array, w: Array, residual: Array, visited: Array) -> float:
    total = _dot(residual, None, 0, len(residual), residual) / 2
    for j in visited:
        total += box[0, j] * abs(w[j]) + box[1, j] * w[j] * w[j] / 2
    return total


@kernel
def _mixture(products: Array, kept: int, out: Array) -> bool:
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


@kernel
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


@kernel
def _accelerated(
    columns: Columns, rows: Array | None, box: Array, w: Array, residual: Array, visited: Array, pulls: Array, most: int
) -> int:
    """Sweeps with Anderson extrapolation, until the errors are within their allowance. Returns their number."""
    size, roots = len(visited), np.sqrt(columns[3])
    steps, points, residuals = np.empty((_MEMORY, size)), np.empty((_MEMORY, size)), np.empty((_MEMORY, len(residual)))
    products, weights, before = np.empty((_MEMORY, _MEMORY)), np.ones(_MEMORY), np.empty(size)
    best, made, slot = np.inf, 0, 0
    for i in range(size):
        before[i] = w[visited[i]]
    for sweeps in range(1, most + 1):
        worst = _sweep(columns, rows, box, w, residual, visited, pulls)
        objective = _objective(box, w, residual, visited)
        if made > 1 and objective > best * (1 + 1e-13):
            made, kept = 0, 0  # the extrapolation did harm: go back to the last plain point
        else:
            if worst <= 1 or sweeps == most:
                return sweeps
            slot, best, made = made % _MEMORY, objective, made + 1
            kept = min(made, _MEMORY)
            for i in range(size):
                points[slot, i] = w[visited[i]]
                steps[slot, i] = (points[slot, i] - before[i]) * roots[visited[i]]
            for i in range(len(residual)):
                residuals[slot, i] = residual[i]
            for k in range(kept):
                products[slot, k] = products[k, slot] = _dot(steps[k], None, 0, size, steps[slot])
            if not _mixture(products, kept, weights):
                made, kept = 0, 0
        _mix(points, weights, kept, slot, before)
        _mix(residuals, weights, kept, slot, residual)
        for i in range(size):
            w[visited[i]] = before[i]
    return most


@kernel
def descend(columns: Columns, rows: Array | None, box: Array, w: Array, residual: Array, most: int) -> tuple[int, bool]:
    """Minimise ‖residual‖²/2 + box(w) in place, for about `most` sweeps. Returns their number, and whether it is done.

    `box` has the rows l1, l2, lower, upper, and the error allowed in each gradient.
    """
    everything, pulls, visited, sweeps = np.arange(len(w)), np.empty(len(w)), np.empty(len(w), np.intp), 0
    while True:
        sweeps += 1
        if _sweep(columns, rows, box, w, residual, everything, pulls) <= 1:
            return sweeps, True
        if sweeps >= most:
            return sweeps, False
        size = 0
        for j in everything:
            if pulls[j] >= _NEAR * box[0, j] or w[j] != 0:
                visited[size], size = j, size + 1
        sweeps += _accelerated(columns, rows, box, w, residual, visited[:size], pulls, most - sweeps)

"""A Newton step on the non-zero coefficients, for when sweeps crawl."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate import sweep_kernel as kernels
from rlsspec.solvers.coordinate.model import Model
from rlsspec.solvers.coordinate.scalar import scalar_bend
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.support_step import MOST_ENTRIES, newton_point

_REACHES = (1.0, 0.5, 0.2, 0.05, 0.01)


def sweeps_worth_a_leap(stored: StoredColumns, entries: int, targets: int) -> int:
    """How many sweeps over this many entries cost as much as one leap."""
    if not 0 < entries <= MOST_ENTRIES:
        return 10**9 if entries else 20
    height = stored.matrix.nnz / len(stored) if stored.is_sparse else stored.rows
    a_sweep = entries * (50 + height * (2.0 if stored.is_sparse else 0.3)) + 5 * stored.rows * targets
    gram = 1e6 + entries * height * (30 + 5 * entries * height / stored.rows) if stored.is_sparse else 0.0
    a_leap = 8e5 + gram + entries**2 * (8 + height / targets / 200 + entries / 100)
    return max(10, int(a_leap / a_sweep))


def _loss_hessian(model: Model, smooth: kernels.Smooth, free: Indices) -> Array:
    stored, targets, hessian = model.stored, len(smooth.totals), np.zeros((len(free), len(free)))
    for t in np.unique(free % targets):
        mine = np.flatnonzero(free % targets == t)
        columns = free[mine] // targets + stored.lead
        gram = model.grams[t % len(model.grams)].on(columns)
        if stored.lead:
            drift = smooth.means[free[mine]] - stored.shift[columns]
            gram -= smooth.totals[t] * np.outer(drift, drift)
        if targets == 1:
            return np.ascontiguousarray(gram)
        hessian[np.ix_(mine, mine)] = gram
    return hessian


def _newton_point(
    problem: Problem,
    model: Model,
    smooth: kernels.Smooth,
    rough: kernels.Rough,
    x: Array,
    residual: Array,
    slopes: Array,
    visited: Indices,
) -> Array:
    """The minimiser of the local quadratic, stopping each coefficient or group that would cross its kink at 0."""
    free = np.flatnonzero((x != 0) & (x > rough.box[2]) & (x < rough.box[3]) & (smooth.lengths > 0))
    point, here, box, gradient = x.copy(), x[free], rough.box[:, free], slopes.copy()
    if not 0 < len(free) <= MOST_ENTRIES:
        return point
    kernels.sweep(smooth, rough, x, residual, gradient, visited, False)
    gradient, hessian = gradient[free], _loss_hessian(model, smooth, free)
    if rough.prox:
        slope = (-slopes[free] - box[1] * here) * (box[4] > 0)
        bend = scalar_bend(problem, here, slope, smooth.lengths[free] + box[1], box[4])
        if bend.min() < 0 and (problem.convex or not _is_positive(hessian + np.diag(box[1] + bend))):
            bend = np.maximum(bend, 0.0)  # the tangent lies above a concave penalty
        gradient += slope
        hessian.flat[:: len(free) + 1] += bend
    units, kinked = np.searchsorted(rough.units, free, side="right") - 1, (box[0] > 0) | (box[4] > 0)
    point[free] = newton_point(hessian, gradient, here, box, kinked, units, rough.radii[units], box[5])
    return point


def _is_positive(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def leap(
    problem: Problem,
    model: Model,
    smooth: kernels.Smooth,
    rough: kernels.Rough,
    x: Array,
    residual: Array,
    slopes: Array,
    visited: Indices,
) -> float | None:
    """Move a swept point towards the Newton point. Returns the descent beyond round-off, or None if it stays."""
    point = _newton_point(problem, model, smooth, rough, x, residual, slopes, visited)
    before, noise = kernels.level(smooth, rough, x, residual, visited)
    for reach in _REACHES:
        trial, its_residual, its_slopes = x.copy(), residual.copy(), slopes.copy()
        kernels.jump(smooth, trial, x + reach * (point - x), its_residual)
        kernels.sweep(smooth, rough, trial, its_residual, its_slopes, visited, True)
        after = kernels.level(smooth, rough, trial, its_residual, visited)[0]
        if (gain := before - after - kernels.scalar_rise(rough.box, x, slopes, trial, its_slopes)) >= -noise:
            x[:], residual[:], slopes[:] = trial, its_residual, its_slopes
            return max(gain - noise, 0.0)
    return None

"""A Newton step on the non-zero coefficients, for when sweeps crawl."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate import sweep_kernel as kernels
from rlsspec.solvers.coordinate.splitting import scalar_steps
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
    a_leap = 5e5 + gram + entries**2 * (12 + height / targets / 40 + entries / 100)
    return max(10, int(a_leap / a_sweep))


def _loss_hessian(stored: StoredColumns, smooth: kernels.Smooth, free: Indices) -> Array:
    targets, hessian = len(smooth.totals), np.zeros((len(free), len(free)))
    for t in np.unique(free % targets):
        mine = np.flatnonzero(free % targets == t)
        columns = free[mine] // targets + stored.lead
        gram = stored.gram(smooth.weights[t, :, None], columns)
        if stored.lead:
            drift = smooth.means[free[mine]] - stored.shift[columns]
            gram -= smooth.totals[t] * np.outer(drift, drift)
        if targets == 1:
            return np.ascontiguousarray(gram)
        hessian[np.ix_(mine, mine)] = gram
    return hessian


def _scalar_shape(problem: Problem, box: Array, lengths: Array, x: Array, slopes: Array) -> tuple[Array, Array]:
    """The scalar penalty's slope and curvature at a swept point, read off its prox."""
    pulls, curvatures = lengths * x - slopes, lengths + box[1]
    nudge = 1e-6 * curvatures * x
    rate = (scalar_steps(problem, pulls + nudge, curvatures, box[4]) - x) / nudge
    bend = 1 / np.maximum(rate, 1e-12 / curvatures) - curvatures
    return (-slopes - box[1] * x) * (box[4] > 0), np.where(np.abs(bend) > 1e-8 * curvatures, bend, 0.0)


def _newton_point(
    problem: Problem,
    stored: StoredColumns,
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
    gradient, hessian = gradient[free], _loss_hessian(stored, smooth, free)
    if rough.prox:
        slope, bend = _scalar_shape(problem, box, smooth.lengths[free], here, slopes[free])
        if bend.min() < 0 and not _is_positive(hessian + np.diag(box[1] + bend)):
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
    stored: StoredColumns,
    smooth: kernels.Smooth,
    rough: kernels.Rough,
    x: Array,
    residual: Array,
    slopes: Array,
    visited: Indices,
) -> bool:
    """Move a swept point in place as far towards the Newton point as helps. Returns whether it moved."""
    point = _newton_point(problem, stored, smooth, rough, x, residual, slopes, visited)
    before, noise = kernels.level(smooth, rough, x, residual, visited)
    for reach in _REACHES:
        trial, its_residual, its_slopes = x.copy(), residual.copy(), slopes.copy()
        kernels.jump(smooth, trial, x + reach * (point - x), its_residual)
        kernels.sweep(smooth, rough, trial, its_residual, its_slopes, visited, True)
        after = kernels.level(smooth, rough, trial, its_residual, visited)[0]
        if after + kernels.scalar_rise(rough.box, x, slopes, trial, its_slopes) <= before + noise:
            x[:], residual[:], slopes[:] = trial, its_residual, its_slopes
            return True
    return False

"""Newton's step under the multinomial loss, whose Hessian links the classes that the models take one by one."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.model import box_with_intercept
from rlsspec.solvers.coordinate.scalar import scalar_bend, scalar_slope
from rlsspec.solvers.coordinate.softmax_model import SoftmaxHessian, affordable
from rlsspec.solvers.coordinate.splitting import Splitting
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.support_step import newton_point
from rlsspec.solvers.least_squares import penalty_hessian
from rlsspec.terms.functions.softmax import Softmax


def steps_worth_a_leap(stored: StoredColumns, entries: int) -> int:
    """How many class-wise steps to try first, on a support of this size."""
    a_step = 3e5 + (20 * stored.matrix.nnz if stored.is_sparse else stored.matrix.size)
    return int(min(max(stored.rows * entries**2 / 15 / a_step, 30), 300))


def coupled_point(
    problem: Problem,
    splitting: Splitting,
    stored: StoredColumns,
    columns: Indices,
    w: Array,
    predictions: Array,
    gradient: Array,
    allowed: Array,
) -> Array | None:
    """Where that step leads from w, on its support. None for another loss, or too large a support."""
    loss, lead = problem.loss, stored.lead
    if not isinstance(loss, Softmax):
        return None
    box = box_with_intercept(problem, columns, lead)
    j, t = np.nonzero(((w != 0) & (w > box[2]) & (w < box[3])).T)
    if not (len(j) and affordable(stored, len(j))):
        return None
    linked = SoftmaxHessian(stored, loss, predictions, loss.curvature(predictions))
    linked.extend(j, t)
    hessian = linked.matrix[: len(j), : len(j)].copy()
    if splitting.plain and problem.blocks:
        hessian += (t == t[:, None]) * np.pad(penalty_hessian(problem, columns), (lead, 0))[np.ix_(j, j)]
    groups = np.append(np.full(lead, -1), splitting.labels[columns])[j]
    radii = np.append(np.zeros(lead), splitting.radii(problem, columns))[j]
    point, here, slope, kinked = w.copy(), w[t, j], gradient[t, j], box[0, j] > 0
    if splitting.scalar:
        weights = np.append(np.zeros(lead), splitting.scalar_weights(problem)[columns])[j]
        curvatures = np.append(np.ones(lead), splitting.curvatures[columns])[j]
        own = scalar_slope(problem, here, -slope, curvatures, weights) * (weights > 0)
        hessian.flat[:: len(j) + 1] += np.maximum(scalar_bend(problem, here, own, curvatures, weights), 0.0)
        slope, kinked = slope + own, weights > 0
    point[t, j] = newton_point(hessian, slope, here, box[:, j], kinked, groups, radii, allowed[j])
    return point

"""Newton's method on the runs of equal coefficients."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.design import Design, cross_product
from rlsspec.linalg.threads import serial_blas
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox

_MOST_BLOCKS = 2500
_MOST_SIGNAL_BLOCKS = 300  # on a signal the proximal steps already use the curvature
_DAMPING = 1e-11


def _summed_columns(design: Design, picked: Indices, sizes: Indices) -> tuple[Array, Array]:
    """As `Design.explicit`, with the picked columns added up in runs of these sizes."""
    matrix, shift = design.explicit(picked)
    starts = np.cumsum(sizes) - sizes
    if isinstance(matrix, np.ndarray):
        return np.add.reduceat(matrix, starts, axis=1), np.zeros(len(sizes))
    from scipy import sparse

    members = sparse.csc_array((np.ones(len(picked)), np.arange(len(picked)), np.append(starts, len(picked))))
    return matrix @ members, np.add.reduceat(shift, starts)


def _damped_inverse(hessian: Array) -> Array:
    """With more blocks than rows the Hessian is singular, and the step then runs on until blocks fuse."""
    from scipy.linalg import lapack

    diagonal = hessian.diagonal()
    damping = _DAMPING * np.where(diagonal > 0, diagonal, diagonal.max() or 1.0)
    with serial_blas(len(hessian) ** 3):
        factor, failed = lapack.dpotrf(hessian + np.diag(damping))
        if failed:
            return np.zeros_like(hessian)
        upper = lapack.dpotri(factor)[0]
    return upper + np.triu(upper, 1).T


def block_step(problem: Problem, w: Array, slope: Array, curvature: Array) -> tuple[Array, float]:
    """One target's next coefficients, and the change in its intercept, from the loss's derivatives in each row."""
    from rlsspec.solvers.total_variation.block_kernel import walk

    box, design, function = problem.box, problem.design, problem.blocks[0].function
    assert isinstance(function, ElasticBox)
    starts = np.flatnonzero(np.append(True, w[1:] != w[:-1]))
    values, sizes = w[starts], np.diff(starts, append=len(w))
    l1, l2 = (a.item() * sizes if a.size == 1 else np.add.reduceat(a[:, 0], starts) for a in (box.l1, box.l2))
    lower, upper = box.lower.flat[0], box.upper.flat[0]
    low = np.where((l1 > 0) & (values >= 0), max(lower, 0.0), lower)
    high = np.where((l1 > 0) & (values <= 0), min(upper, 0.0), upper)
    free = (low < values) & (values < high)
    if not free.any() or len(values) > (_MOST_SIGNAL_BLOCKS if design.is_identity else _MOST_BLOCKS):
        return w, _intercept_step(problem, slope, curvature)
    columns = _summed_columns(design, np.flatnonzero(free.repeat(sizes)), sizes[free])
    matrix, shift = columns
    jumps = np.concatenate([[0.0], function.l1.item() * np.sign(np.diff(values)), [0.0]])
    gradient = (l1 * np.sign(values) + l2 * values - np.diff(jumps))[free] + slope @ matrix - slope.sum() * shift
    hessian = cross_product(columns, None, curvature[:, None]) + np.diag(l2[free])
    means = np.zeros(len(gradient))
    if problem.intercept and (total := curvature.sum()) > 0:
        means = curvature @ matrix / total - shift
        gradient, hessian = gradient - slope.sum() * means, hessian - total * np.outer(means, means)
    inverse, move, moved = np.zeros((len(values), len(values))), np.zeros(len(values)), values.copy()
    inverse[np.ix_(free, free)] = _damped_inverse(hessian)
    move[free] = gradient
    most_events = min(2 * len(values) + 1, int(2e9 / len(values) ** 2))
    walk(inverse, -inverse @ move, moved, np.where(free, low, values), np.where(free, high, values), most_events)
    level = _intercept_step(problem, slope, curvature) - means @ (moved - values)[free]
    return np.clip(moved, lower, upper).repeat(sizes), float(level)


def _intercept_step(problem: Problem, slope: Array, curvature: Array) -> float:
    return float(-slope.sum() / curvature.sum()) if problem.intercept and curvature.any() else 0.0

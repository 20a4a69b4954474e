"""A start for a loss that is flat past its kink, such as the squared hinge, under a faint ridge.

From 0, Newton's first step fits every row, and the rows then leave their kinks only a few at a time.
"""

from dataclasses import replace

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.smooth.hessian import Hessian
from rlsspec.solvers.smooth.point import Point

_STIFF_RIDGE = 0.02  # as a share of the loss's curvature
_MOST_RUNGS, _MOST_STEPS, _RUNG_GAP = 4, 100, 1e-3
_FAR = 1e6


def through_stiffer_ridges(problem: Problem, hessian: Hessian, x: Array) -> Array:
    """Rough answers under ridges that weaken towards the problem's own; the last of them."""
    loss, (rows, columns) = problem.loss, problem.design.shape
    if not (loss.piecewise_quadratic and problem.box.has_l2) or rows > 2 * columns:
        return x
    zero = np.zeros((rows, problem.targets))
    if loss.gradient(-_FAR * np.sign(loss.gradient(zero))).any():
        return x
    curvature = np.mean(loss.curvature(zero)) * np.mean(problem.design.norms**2)
    stiffest = min(_STIFF_RIDGE * curvature / np.mean(problem.box.l2), 1e12)
    rungs = min(int(np.log10(max(3 * stiffest, 1.0))), _MOST_RUNGS)
    for factor in stiffest ** np.linspace(1, 0, rungs, endpoint=False):
        point = Point(replace(problem, box=problem.box.with_strength(factor)), x)
        if not point.minimise(hessian, _RUNG_GAP, _MOST_STEPS):
            break
        x = point.x
    return x

"""How strongly the data holds the coefficients, which sets the natural size of a penalty."""

from typing import TYPE_CHECKING, cast

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem

if TYPE_CHECKING:
    from rlsspec.problem.streamed.loss import StreamedLoss


def loss_curvature(problem: Problem) -> float:
    """The loss's second derivative in one prediction, on average; for a loss with none, that of a parabola like it."""
    zero, loss = np.zeros((problem.design.shape[0], problem.targets)), problem.loss
    if problem.design.is_streamed:
        curvature, slope = cast("StreamedLoss", loss).sizes_at_zero
        return curvature if 0 < curvature < np.inf else (slope or 1 / len(zero)) / problem.unit
    curvature = float(np.mean(loss.curvature(zero))) if loss.can("curvature") else 0.0
    if 0 < curvature < np.inf:
        return curvature
    return float(np.abs(loss.subgradient(zero)).mean() or 1 / len(zero)) / problem.unit


def coefficient_curvatures(problem: Problem) -> Array:
    """The loss's second derivative in each coefficient, roughly, as one column."""
    return loss_curvature(problem) * np.square(problem.design.norms)[:, None]

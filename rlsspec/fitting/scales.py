"""The natural sizes of lambda for a problem."""

import numpy as np

from rlsspec.problem.problem import Problem


def loss_curvature(problem: Problem) -> float:
    """The loss's second derivative in one prediction, on average; for a loss with none, that of a parabola like it."""
    zero, loss = np.zeros((problem.design.shape[0], problem.targets)), problem.loss
    curvature = float(np.mean(loss.curvature(zero))) if loss.can("curvature") else 0.0
    if 0 < curvature < np.inf:
        return curvature
    return float(np.abs(loss.subgradient(zero)).mean() or 1 / len(zero)) / problem.unit

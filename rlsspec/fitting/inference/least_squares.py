"""The weighted least squares problem that a likelihood is, or that it resembles near a fit."""

from dataclasses import dataclass

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.solved import Solved
from rlsspec.linalg.arrays import Array, Indices, reciprocal
from rlsspec.linalg.design import Design
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.moments import column_moments
from rlsspec.terms.functions.row_loss import RowLoss
from rlsspec.terms.losses.logistic import Logistic
from rlsspec.terms.losses.poisson import Poisson


@dataclass(frozen=True, eq=False)
class LeastSquares:
    design: Design  # with an intercept, centred by `weights`
    weights: Array  # one column: the sample weights, times the variance of a class or a count
    residuals: Array  # each times the root of its weight, so that all have the variance sigma²


def is_generalised(solved: Solved, what: str) -> bool:
    """Whether the loss is logistic or Poisson."""
    if not isinstance(solved.fit.spec.loss, Logistic | Poisson):
        return False
    if solved.problem.targets > 1:
        raise SpecError(f"{what} takes two classes, or one column of counts. Fit each class or target by itself.")
    return True


def least_squares_at(solved: Solved, columns: Indices | None = None) -> LeastSquares:
    problem, weights = solved.problem, solved.weights
    design, loss = problem.design, problem.loss
    if isinstance(loss, RowLoss):
        f = loss.outputs(solved.predictions)
        variances = loss.loss.curvature(loss.y, f)
        residuals = -np.sqrt(weights) * loss.loss.gradient(loss.y, f) * reciprocal(np.sqrt(variances))
        weights = weights * variances
    else:
        residuals = solved.residuals
    if columns is not None or isinstance(loss, RowLoss):
        matrix = design.explicit(columns)[0]
        design = MatrixDesign(matrix, column_moments(matrix, weights[:, 0], problem.intercept))
    return LeastSquares(design, weights, residuals)

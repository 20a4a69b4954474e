"""The step from a penalised fit to an estimate without its bias, and that estimate's spread."""

from dataclasses import dataclass

import numpy as np

from rlsspec.errors import DataError
from rlsspec.fitting.inference.least_squares import LeastSquares
from rlsspec.fitting.inference.nodewise import nodewise_residuals
from rlsspec.fitting.inference.solved import Solved, check_dense_size
from rlsspec.linalg.arrays import Array, Indices, column_chunks, column_norms, reciprocal
from rlsspec.linalg.subspace import ScaledSvd, cholesky_solve, trusted_cholesky
from rlsspec.terms.functions.root_of_squares import RootOfSquares

_NODEWISE_SHARE = 0.5  # of the universal lambda: less leaves less bias, and gives wider intervals


@dataclass(frozen=True)
class Correction:
    """In the problem's coordinates, with a row for each column asked for and a column for each target."""

    step: Array
    spread: Array  # the standard error at sigma 1
    squares: Array  # each target's sum of squared residuals
    freedom: Array  # and its degrees of freedom


def gentle_threshold(columns: int) -> float:
    """A lasso's threshold, in standard deviations of a slope that is only noise."""
    return _NODEWISE_SHARE * float(np.sqrt(2 * np.log(max(2, columns))))


def by_inverse(local: LeastSquares, picked: Indices, rows: int) -> Correction:
    """One Newton step, which lands on the least squares fit. `rows` leaves out one for the intercept."""
    design, weights, residuals = local.design, local.weights, local.residuals
    count = design.shape[1]
    check_dense_size(count, count, "the exact inverse")
    if (factor := trusted_cholesky(design.gram(weights), 1e8)) is not None:
        step = cholesky_solve(factor, design.adjoint(np.sqrt(weights) * residuals))
        spread, rank = np.sqrt(cholesky_solve(factor, np.eye(count)[:, picked])[picked, range(len(picked))]), count
    else:
        check_dense_size(*design.shape, "the exact inverse of dependent columns")
        svd = ScaledSvd(np.sqrt(weights) * design.columns())
        step, rank = svd.solve(residuals), len(svd.values)
        spread = np.linalg.norm(svd.right / svd.values, axis=1) * reciprocal(svd.norms)
        identified = np.square(svd.right).sum(axis=1) > 1 - 1e-12
        spread = np.where(identified, spread, np.inf)[picked]
    squares = np.square(residuals - np.sqrt(weights) * design.apply(step)).sum(axis=0)
    return Correction(step[picked], spread[:, None], squares, np.full(len(squares), rows - rank))


def by_nodewise(local: LeastSquares, picked: Indices, rows: int, fitted: Array) -> Correction:
    """`fitted` is the fit's degrees of freedom in each target."""
    design, residuals, freedom = local.design, local.residuals, rows - fitted
    if freedom.min() < max(1, rows / 4):
        raise DataError(
            f"the fit uses {fitted.max():.0f} of the data's {rows} degrees of freedom, "
            "too many for intervals to hold. Raise lambda."
        )
    matrix = design.columns()
    matrix *= np.sqrt(local.weights)
    norms = column_norms(matrix)
    matrix *= reciprocal(norms)
    unit_columns = np.ascontiguousarray(matrix.T)
    lam = min(_NODEWISE_SHARE, gentle_threshold(int(np.count_nonzero(norms))) / rows**0.5)
    step, spread = np.empty((len(picked), len(fitted))), np.empty((len(picked), 1))
    for chunk in column_chunks(np.arange(len(picked)), max(design.shape)):
        z = nodewise_residuals(unit_columns, nodes := picked[chunk], lam)
        inverse = reciprocal(np.einsum("ij,ij->i", z, unit_columns[nodes]) * norms[nodes])
        step[chunk] = inverse[:, None] * (z @ residuals)
        spread[chunk, 0] = np.where(inverse > 0, inverse * np.linalg.norm(z, axis=1), np.inf)
    # The fit has absorbed part of its own error, so a plain step falls short on the columns that it selected.
    inflation = rows / freedom
    return Correction(inflation * step, np.sqrt(inflation) * spread, np.square(residuals).sum(axis=0), freedom)


def fitted_freedom(solved: Solved, weights: Array, target: int) -> float:
    """The trace of the fit's derivative in y: without a ridge, the rank of the selected columns."""
    coef, problem, box = solved.coef[:, [target]], solved.problem, solved.problem.box
    active = np.flatnonzero((coef != 0) & (coef > box.lower) & (coef < box.upper))
    if not len(active):
        return 0.0
    stacked = problem.design.columns(active)
    if problem.intercept:
        stacked -= weights.T @ stacked / weights.sum()
    stacked *= np.sqrt(weights)
    if box.has_l2 and not isinstance(problem.loss, RootOfSquares):
        ridge = np.broadcast_to(box.l2, coef.shape)[active, 0] / solved.loss_factor
        stacked = np.vstack([stacked, np.diag(np.sqrt(ridge))])
    return float(np.square(ScaledSvd(stacked).left[: len(weights)]).sum())

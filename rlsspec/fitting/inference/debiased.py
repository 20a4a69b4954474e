"""Confidence intervals and p-values from the debiased lasso."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rlsspec.errors import DataError, SpecError
from rlsspec.fitting.inference.by_column import ByColumn, output_names
from rlsspec.fitting.inference.nodewise import nodewise_residuals
from rlsspec.fitting.inference.solved import Solved, as_number, check_dense_size, check_has_columns, rejoined
from rlsspec.linalg.arrays import Array, Indices, column_chunks, column_norms, reciprocal
from rlsspec.linalg.subspace import ScaledSvd, cholesky_solve, trusted_cholesky
from rlsspec.results.fit import Fit
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.root_of_squares import RootOfSquares

Method = Literal["auto", "inverse", "nodewise"]
_ROWS_A_COLUMN = 2  # from here up the exact inverse costs little in width, and leaves no bias
_NODEWISE_SHARE = 0.5  # of the universal lambda: less leaves less bias, and gives wider intervals


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(ByColumn):
    """In the data's own units. A coefficient that the data cannot identify has an infinite standard error."""

    estimate: Array
    standard_error: Array
    lower: Array
    upper: Array
    p_value: Array  # two-sided, for a coefficient of 0, with no correction for the number of tests
    level: float
    sigma: float | Array  # the noise's standard deviation in a row of weight 1
    method: Method

    def _heading(self) -> str:
        sigma = ", ".join(f"{value:.4g}" for value in np.atleast_1d(self.sigma))
        return f"Debiased lasso ({self.method}): {100 * self.level:g}% intervals, sigma {sigma}"

    def _values(self) -> dict[str, Array]:
        return {key: getattr(self, key) for key in ("estimate", "standard_error", "lower", "upper", "p_value")}

    def _order(self) -> Indices:
        return np.argsort(self.p_value.ravel(), kind="stable")


@dataclass(frozen=True)
class _Correction:
    """In the problem's coordinates, with a row for each column asked for and a column for each target."""

    step: Array
    spread: Array  # the standard error at sigma 1
    squares: Array  # each target's sum of squared residuals
    freedom: Array  # and its degrees of freedom


def debiased(
    fit: Fit,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    *,
    level: float = 0.95,
    sigma: Any = None,
    columns: Sequence[str | int] | None = None,
    method: Method = "auto",
) -> Intervals:
    """Intervals for the true coefficients, selected or not, of a linear model with noise of variance sigma²/weight.

    `inverse` is exact for Gaussian noise and needs more rows than columns. `nodewise` is approximate, and needs
    the true coefficients to be sparse. `auto` takes the first when there are two rows for each column.
    """
    from scipy import special

    level = as_number(level, "level", 0, 1, ends=False)
    if method not in ("auto", "inverse", "nodewise"):
        raise SpecError(f"method is {method!r}. Choose auto, inverse or nodewise.")
    solved = rejoined(fit, X, y, sample_weight, offset)
    _check_suits(solved)
    count, rows = len(solved.coef), int(np.count_nonzero(solved.weights)) - solved.problem.intercept
    picked = np.arange(count) if columns is None else _positions(solved, columns)
    if method == "auto":
        method = "inverse" if rows >= _ROWS_A_COLUMN * count else "nodewise"
    correction = (_by_inverse if method == "inverse" else _by_nodewise)(solved, picked, rows)
    noise = solved.noise(sigma, correction.squares, correction.freedom)
    scatter = noise
    if method == "nodewise":  # the fit's error in the other columns acts as more noise, which the residuals show
        scatter = np.maximum(noise, np.sqrt(correction.squares / correction.freedom))

    factors, unknown = solved.to_data_units[picked], np.isinf(correction.spread)
    estimate = fit.coef.reshape(count, -1)[picked] + factors * np.where(unknown, 0.0, correction.step)
    error = np.where(unknown, np.inf, factors * scatter * np.where(unknown, 0.0, correction.spread))
    freedom = correction.freedom if sigma is None else np.inf
    reach = -special.stdtrit(freedom, (1 - level) / 2) * error
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * special.stdtr(freedom, -np.where(estimate == 0, 0.0, np.abs(estimate) / error))
    estimate, error, reach, p_value = (
        values.reshape(len(picked), *fit.coef.shape[1:]) for values in (estimate, error, reach, p_value)
    )
    names = fit.names if columns is None else tuple(fit.names[int(at)] for at in picked)
    lower, upper = estimate - reach, estimate + reach
    return Intervals(
        names, output_names(fit), estimate, error, lower, upper, p_value, level, solved.by_target(noise), method
    )


def _check_suits(solved: Solved) -> None:
    check_has_columns(solved, "the debiased lasso")
    problem = solved.problem
    if not isinstance(problem.loss, Quadratic | RootOfSquares) or solved.fit.classes is not None:
        raise SpecError("the debiased lasso is for regression. Fit with half_squared, squared or root_mean_squared.")
    if problem.blocks or not problem.box.has_l1 or problem.design.is_identity:
        raise SpecError("the debiased lasso needs a linear model with a lasso or an elastic net. Fit one of those.")


def _positions(solved: Solved, columns: Any) -> Indices:
    listed = [columns] if np.ndim(columns) == 0 else list(columns)
    if not listed or any(isinstance(c, bool) or not isinstance(c, str | int | np.integer) for c in listed):
        raise SpecError("columns must list one or more names or positions. Omit it for all of them.")
    return solved.binding.columns.positions(listed)


def _by_inverse(solved: Solved, picked: Indices, rows: int) -> _Correction:
    """One Newton step, which lands on the least squares fit."""
    design, weights, residuals = solved.problem.design, solved.weights, solved.residuals
    count = design.shape[1]
    if rows < count:
        raise DataError(f"method 'inverse' needs more rows than the {count:,} columns. Use 'nodewise'.")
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
    return _Correction(step[picked], spread[:, None], squares, np.full(len(squares), rows - rank))


def _by_nodewise(solved: Solved, picked: Indices, rows: int) -> _Correction:
    design, residuals = solved.problem.design, solved.residuals
    check_dense_size(*design.shape, "the nodewise lasso")
    matrix = design.columns()
    matrix *= np.sqrt(solved.weights)
    freedom = rows - np.array([_fitted_freedom(solved, matrix, k) for k in range(solved.problem.targets)])
    if freedom.min() < max(1, rows / 4):
        raise DataError(
            f"the fit uses {rows - freedom.min():.0f} of the data's {rows} degrees of freedom, "
            "too many for intervals to hold. Raise lambda."
        )
    norms = column_norms(matrix)
    matrix *= reciprocal(norms)
    unit_columns = np.ascontiguousarray(matrix.T)
    lam = _NODEWISE_SHARE * min(1.0, (2 * np.log(max(2, int(np.count_nonzero(norms)))) / rows) ** 0.5)
    steps, spreads = [], []
    for nodes in column_chunks(picked, max(design.shape)):
        z = nodewise_residuals(unit_columns, nodes, lam)
        inverse = reciprocal(np.einsum("ij,ij->i", z, unit_columns[nodes]) * norms[nodes])
        steps.append(inverse[:, None] * (z @ residuals))
        spreads.append(np.where(inverse > 0, inverse * np.linalg.norm(z, axis=1), np.inf))
    # The fit has absorbed part of its own error, so a plain step falls short on the columns that it selected.
    inflation = rows / freedom
    spread = np.sqrt(inflation) * np.concatenate(spreads)[:, None]
    return _Correction(inflation * np.vstack(steps), spread, np.square(residuals).sum(axis=0), freedom)


def _fitted_freedom(solved: Solved, matrix: Array, target: int) -> float:
    """The trace of the fit's derivative in y: without a ridge, the rank of the selected columns."""
    coef, box, loss = solved.coef[:, [target]], solved.problem.box, solved.problem.loss
    active = np.flatnonzero((coef != 0) & (coef > box.lower) & (coef < box.upper))
    if not len(active):
        return 0.0
    stacked = matrix[:, active]
    if box.has_l2 and isinstance(loss, Quadratic):
        ridge = np.broadcast_to(box.l2, coef.shape)[active, 0] * solved.weights.max() / loss.weights.max()
        stacked = np.vstack([stacked, np.diag(np.sqrt(ridge))])
    return float(np.square(ScaledSvd(stacked).left[: len(matrix)]).sum())

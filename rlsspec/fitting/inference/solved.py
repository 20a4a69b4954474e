"""A fit joined again to the data that it was made on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.data.names import DefaultNames
from rlsspec.errors import DataError, SpecError
from rlsspec.fitting.arguments import bound_to, with_every_level
from rlsspec.fitting.first_fit import with_first_fits
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.binding import Binding, dataset_for
from rlsspec.problem.problem import Problem
from rlsspec.results.fit import Fit
from rlsspec.solvers.driver import Settings
from rlsspec.spec.data_source import DataSource
from rlsspec.spec.spec import Spec
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.row_loss import RowLoss

_SAME_OBJECTIVE = 1e-7
_SAME_DATA = "Pass the X, y, sample_weight and offset that it was made on."
MOST_DENSE_ENTRIES = 200_000_000


@dataclass(frozen=True, eq=False)
class Solved:
    """`coef` and `intercept` are in the problem's coordinates."""

    fit: Fit
    binding: Binding
    problem: Problem
    coef: Array
    intercept: Array

    @cached_property
    def predictions(self) -> Array:
        return self.problem.design.apply(self.coef) + self.intercept

    @cached_property
    def weights(self) -> Array:
        """The sample weights as one column, 0 where a row is unlabelled."""
        weights = self.binding.columns.weights
        return np.ones((len(self.predictions), 1)) * (1.0 if weights is None else weights)

    @property
    def spare_rows(self) -> int:
        """Those of positive weight, less one for the intercept."""
        return int(np.count_nonzero(self.weights)) - self.problem.intercept

    @property
    def loss_factor(self) -> float:
        """What the objective multiplies a row of weight 1 by: its r²/2, or its half deviance."""
        loss = self.problem.loss
        assert isinstance(loss, Quadratic | RowLoss)
        return float(loss.weights.max() / self.weights.max())

    @property
    def residuals(self) -> Array:
        """Each times the root of its weight, so that all have the variance sigma²."""
        return np.sqrt(self.weights) * (self.binding.columns.residual_target - self.predictions)

    @property
    def to_data_units(self) -> Array:
        """The factor on each coefficient, as one column."""
        scale = self.binding.units.scale
        return np.ones((len(self.coef), 1)) if scale is None else reciprocal(scale)

    def like_coef(self, values: Array) -> Array:
        return values.reshape(self.fit.coef.shape)

    def by_target(self, values: Array) -> float | Array:
        return float(values[0]) if self.fit.coef.ndim == 1 else values

    def noise(self, sigma: Any, squares: Array, freedom: float | Array) -> Array:
        """Each target's sigma: as given, or from its sum of squared residuals and their degrees of freedom."""
        if sigma is None:
            if np.min(freedom) < 1 - 1e-9:
                raise DataError("the fit leaves no residual to estimate the noise from. Give sigma, or raise lambda.")
            return np.sqrt(squares / freedom)
        try:
            given = np.broadcast_to(np.asarray(sigma, dtype=float), squares.shape)
        except TypeError, ValueError:
            given = np.zeros(1)
        if not (np.isfinite(given) & (given > 0)).all():
            raise SpecError("sigma must be a positive number, or one for each target. Omit it to have it estimated.")
        return given.copy()


def rejoined(fit: Fit, X: Any, y: Any, sample_weight: Any, offset: Any) -> Solved:
    if not isinstance(fit, Fit):
        raise SpecError(
            f"the first argument must be a Fit, not {type(fit).__name__}. Pass rs.fit's, or an estimator's fit_."
        )
    data = dataset_for(_reading_like(fit), X, y, sample_weight, offset)
    binding = bound_to(with_first_fits(fit.spec, data, Settings()), data)
    problem, coef = binding.at(fit.lam), fit.coef.reshape(len(fit.coef), -1)
    if coef.shape != (binding.columns.count, problem.targets):
        raise DataError(
            f"this data needs {binding.columns.count} × {problem.targets} coefficients, "
            f"but the fit has {coef.shape[0]} × {coef.shape[1]}. {_SAME_DATA}"
        )
    solved = Solved(fit, binding, problem, *binding.units.to_working(coef, np.atleast_1d(fit.intercept)))
    with np.errstate(all="ignore"):
        objective = problem.value(solved.coef, solved.predictions)
    if not abs(objective - fit.objective) <= _SAME_OBJECTIVE * (abs(fit.objective) + 1e-4 * problem.loss_at_zero):
        raise DataError(f"the fit's objective is {fit.objective:.9g}, but {objective:.9g} on this data. {_SAME_DATA}")
    return solved


def _reading_like(fit: Fit) -> Spec:
    """A spec that takes the fit's own columns from a table, by name, as `predict` does."""
    encoding = fit.features.encoding
    spec = fit.spec if encoding.drop_first else with_every_level(fit.spec)
    if isinstance(encoding.features, DefaultNames) or not spec.model.needs_inputs:
        return spec
    source = (spec.data or DataSource()).model_copy(update={"features": tuple(encoding.features)})
    return spec.model_copy(update={"data": source})


def check_has_columns(solved: Solved, what: str) -> None:
    if solved.binding.features.kernel is not None:
        raise SpecError(f"{what} is about columns, and a kernel model's coefficients belong to rows. Fit a linear one.")


def check_dense_size(rows: int, columns: int, what: str) -> None:
    if rows * columns > MOST_DENSE_ENTRIES:
        raise DataError(
            f"{what} needs a dense {rows:,} × {columns:,} matrix, past the limit of {MOST_DENSE_ENTRIES:,} entries. "
            "Use fewer rows or columns."
        )


def as_number(value: Any, name: str, low: float, high: float, *, ends: bool = True) -> float:
    """An argument that must lie between two ends, or with `ends` on one."""
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        number = float(value)
        if np.isfinite(number) and (low <= number <= high if ends else low < number < high):
            return number
    allowed = f"from {low:g} {'up' if high == np.inf else f'to {high:g}'}" if ends else f"between {low:g} and {high:g}"
    raise SpecError(f"{name} is {value!r}. Give a number {allowed}.")

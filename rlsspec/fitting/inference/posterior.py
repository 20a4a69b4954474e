"""The Gaussian posterior that a squared loss with quadratic penalties stands for.

The objective, divided by sigma² times the loss's curvature in a row of weight 1, is the negative log posterior.
Under a logistic or Poisson loss it is not a parabola, and the Gaussian is Laplace's: the one with its curvature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.by_column import ByColumn, output_names, sigma_text
from rlsspec.fitting.inference.covariance import Covariance, covariance_of
from rlsspec.fitting.inference.kernel_posterior import KernelPosterior, kernel_posterior
from rlsspec.fitting.inference.least_squares import is_generalised, least_squares_at
from rlsspec.fitting.inference.solved import Solved, check_dense_size, check_has_columns, rejoined
from rlsspec.linalg.arrays import Array, Indices, column_chunks, dense, reciprocal
from rlsspec.problem.features import Features
from rlsspec.results.fit import Fit
from rlsspec.terms.functions.quadratic import Quadratic


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(ByColumn):
    """In the data's own units. Several targets are independent, and differ only in sigma."""

    mean: Array
    sigma: float | Array  # the noise's standard deviation in a row of weight 1
    degrees_of_freedom: float  # the trace of the hat matrix, intercept included
    _inverse: Covariance
    _live: Indices  # the coefficients that are not held at 0
    _factors: Array  # for each of those, from the inverse's coordinates to the data's at sigma 1
    _centre: Array | float  # the row at which the prediction is independent of the coefficients
    _centre_variance: float
    _features: Features
    exact: bool = True  # or else Laplace's approximation, about the mode

    @cached_property
    def standard_deviation(self) -> Array:
        spread = np.zeros(len(self.mean))
        spread[self._live] = np.sqrt(self._inverse.diagonal()) * self._factors
        return np.multiply.outer(spread, self.sigma)

    @cached_property
    def covariance(self) -> Array:
        """Of the coefficients: (p, p), or (p, p, targets)."""
        count = len(self.mean)
        check_dense_size(count, count * np.size(self.sigma), "the whole covariance")
        root = np.zeros((count, len(self._live)))
        root[self._live] = self._inverse.root(np.diag(self._factors))
        return np.multiply.outer(root @ root.T, np.square(self.sigma))

    def predictive_variance(self, X: Any = None, *, noise: bool = False) -> Array:
        """The variance of f at each row, intercept included; with `noise`, that of a new y of weight 1."""
        features = self._features
        if noise and not self.exact:
            raise SpecError("a class or a count is not f plus noise. Omit `noise` for the variance of f.")
        if not features.model.needs_inputs:
            features.encode(X, None)
            return np.square(self.standard_deviation) + noise * np.square(self.sigma)
        rows = features.expand(features.encode(X, 0.0)[0])
        variances = []
        for chunk in column_chunks(np.arange(rows.shape[0]), rows.shape[1]):
            centred = (dense(rows[chunk]) - self._centre)[:, self._live]
            variances.append(np.square(self._inverse.root(centred * self._factors)).sum(axis=1))
        return np.multiply.outer(np.concatenate(variances) + self._centre_variance + noise, np.square(self.sigma))

    def _heading(self) -> str:
        kind = f"sigma {sigma_text(self.sigma)}" if self.exact else "Laplace's approximation"
        return f"Gaussian posterior: {kind}, {self.degrees_of_freedom:.4g} degrees of freedom"

    def _values(self) -> dict[str, Array]:
        return {"mean": self.mean, "standard_deviation": self.standard_deviation}


def posterior(
    fit: Fit, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None, *, sigma: Any = None
) -> Posterior | KernelPosterior:
    """The posterior of a ridge, Tikhonov or kernel ridge fit, for noise of variance sigma²/weight.

    The intercept's prior is flat. By default sigma² is the residual sum of squares over its degrees of freedom.
    A linear model with a logistic or Poisson loss gets Laplace's approximation, and has no sigma.
    """
    solved = rejoined(fit, X, y, sample_weight, offset)
    problem, units = solved.problem, solved.binding.units
    exact = isinstance(problem.loss, Quadratic) and fit.classes is None
    if exact and solved.binding.features.kernel is not None:
        return kernel_posterior(solved, sigma)
    if not exact:
        _check_approximable(solved, sigma)
    live, local, factors = _live_columns(solved), least_squares_at(solved), solved.to_data_units
    inverse = covariance_of(problem, local.design, solved.loss_factor * local.weights, live)
    squares, total = np.square(local.residuals).sum(axis=0), float(local.weights.sum())
    noise = solved.noise(sigma if exact else 1.0, squares, solved.spare_rows - inverse.freedom)
    centre: Array | float = 0.0 if units.mean is None else units.mean
    if problem.intercept and not exact:  # the rows now count by their curvature
        shift = problem.design.adjoint(local.weights) / total
        centre = centre + (shift * reciprocal(factors))[:, 0]
    return Posterior(
        fit.names,
        output_names(fit),
        fit.coef,
        solved.by_target(noise),
        inverse.freedom + problem.intercept,
        inverse,
        live,
        solved.loss_factor**0.5 * factors[live, 0],
        centre,
        problem.intercept / total,
        solved.binding.features,
        exact,
    )


def _check_approximable(solved: Solved, sigma: Any) -> None:
    label = solved.problem.loss_label
    if not is_generalised(solved, "posterior"):
        raise SpecError(
            f"there is no posterior under {label}. "
            "Fit numbers with squared or half_squared, two classes with logistic, or counts with poisson."
        )
    check_has_columns(solved, f"the posterior under {label}")
    if sigma is not None:
        raise SpecError(f"sigma is for squared losses, and {label} has no noise level. Omit it.")


def _live_columns(solved: Solved) -> Indices:
    problem, box = solved.problem, solved.problem.box
    held = (box.lower == box.upper) | (solved.to_data_units == 0)
    others = [b.label for b in problem.blocks if b.on_predictions or not isinstance(b.function, Quadratic)]
    if (~held & ((box.l1 > 0) | np.isfinite(box.lower) | np.isfinite(box.upper))).any():
        others.append(problem.box_label)
    if others:
        raise SpecError(
            f"the posterior is worked out for ridge and tikhonov alone, and this fit has {others[0]}. "
            "For confidence intervals, use debiased."
        )
    if not problem.blocks and problem.intercept:  # a constant column with no prior is 0 by definition
        held = held | ((np.asarray(problem.design.norms)[:, None] == 0) & (box.l2 == 0))
    if held.all():
        raise SpecError("every coefficient is held at 0, so none has a posterior. Fit with a column that varies.")
    return np.flatnonzero(~held)

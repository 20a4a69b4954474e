"""The Gaussian posterior that a squared loss with quadratic penalties stands for.

The objective, divided by sigma² times the loss's curvature in a row of weight 1, is the negative log posterior.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.by_column import ByColumn, output_names
from rlsspec.fitting.inference.covariance import Covariance, covariance_of
from rlsspec.fitting.inference.kernel_posterior import KernelPosterior, kernel_posterior
from rlsspec.fitting.inference.solved import Solved, check_dense_size, rejoined
from rlsspec.linalg.arrays import Array, Indices, column_chunks, dense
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
        sigma = ", ".join(f"{value:.4g}" for value in np.atleast_1d(self.sigma))
        return f"Gaussian posterior: sigma {sigma}, {self.degrees_of_freedom:.4g} degrees of freedom"

    def _values(self) -> dict[str, Array]:
        return {"mean": self.mean, "standard_deviation": self.standard_deviation}


def posterior(
    fit: Fit, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None, *, sigma: Any = None
) -> Posterior | KernelPosterior:
    """The posterior of a ridge, Tikhonov or kernel ridge fit, for noise of variance sigma²/weight.

    The intercept's prior is flat. By default sigma² is the residual sum of squares over its degrees of freedom.
    """
    solved = rejoined(fit, X, y, sample_weight, offset)
    problem, units = solved.problem, solved.binding.units
    if not isinstance(problem.loss, Quadratic) or fit.classes is not None:
        raise SpecError("the posterior is Gaussian only in regression under squared or half_squared. Fit with one.")
    curvature = float(problem.loss.weights.max() / solved.weights.max())
    if fit.spec.model.type_name == "kernel":
        return kernel_posterior(solved, curvature, sigma)
    live = _live_columns(solved)
    inverse = covariance_of(problem, live)
    freedom = inverse.freedom + problem.intercept
    noise = solved.noise(sigma, np.square(solved.residuals).sum(axis=0), np.count_nonzero(solved.weights) - freedom)
    return Posterior(
        fit.names,
        output_names(fit),
        fit.coef,
        solved.by_target(noise),
        freedom,
        inverse,
        live,
        curvature**0.5 * solved.to_data_units[live, 0],
        0.0 if units.mean is None else units.mean,
        problem.intercept / float(solved.weights.sum()),
        solved.binding.features,
    )


def _live_columns(solved: Solved) -> Indices:
    problem, box = solved.problem, solved.problem.box
    held = (box.lower == box.upper) | (solved.to_data_units == 0)
    others = [b.label for b in problem.blocks if b.on_predictions or not isinstance(b.function, Quadratic)]
    if (~held & ((box.l1 > 0) | np.isfinite(box.lower) | np.isfinite(box.upper))).any():
        others.append(problem.box_label)
    if others:
        raise SpecError(
            f"the posterior is worked out for ridge and tikhonov alone, and this fit has {others[0]}. "
            "For a lasso, use debiased."
        )
    if not problem.blocks and problem.intercept:  # a constant column with no prior is 0 by definition
        held = held | ((np.asarray(problem.design.norms)[:, None] == 0) & (box.l2 == 0))
    if held.all():
        raise SpecError("every coefficient is held at 0, so none has a posterior. Fit with a column that varies.")
    return np.flatnonzero(~held)

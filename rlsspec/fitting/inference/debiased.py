"""Confidence intervals and p-values that a penalty's shrinkage does not bias."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.by_column import ByColumn, output_names, sigma_text
from rlsspec.fitting.inference.contrasts import contrasts_of
from rlsspec.fitting.inference.corrections import Correction, by_inverse, by_nodewise, fitted_freedom
from rlsspec.fitting.inference.least_squares import is_generalised, least_squares_at
from rlsspec.fitting.inference.solved import Solved, as_number, check_dense_size, check_has_columns, rejoined
from rlsspec.fitting.inference.starting_point import Method, method_and_start
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.results.fit import Fit
from rlsspec.results.text import listed
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.root_of_squares import RootOfSquares


@dataclass(frozen=True, eq=False, repr=False)
class Intervals(ByColumn):
    """In the data's own units. A coefficient that the data cannot identify has an infinite standard error."""

    estimate: Array
    standard_error: Array
    lower: Array
    upper: Array
    p_value: Array  # two-sided, for a coefficient of 0, with no correction for the number of tests
    level: float
    sigma: float | Array  # the noise's standard deviation in a row of weight 1; for counts, its ratio to Poisson's
    method: Method
    references: tuple[str, ...] = ()  # the levels that are held at 0, and that the others are compared with
    _of_classes: bool = False  # whose variance follows from their probability, so that sigma says nothing

    def _heading(self) -> str:
        heading = f"Debiased estimates ({self.method}): {100 * self.level:g}% intervals"
        heading += "" if self._of_classes else f", sigma {sigma_text(self.sigma)}"
        return heading + f"\nLevels are compared with {listed(self.references)}." * bool(self.references)

    def _values(self) -> dict[str, Array]:
        return {key: getattr(self, key) for key in ("estimate", "standard_error", "lower", "upper", "p_value")}

    def _order(self) -> Indices:
        order = np.argsort(self.p_value.ravel(), kind="stable")
        held = np.isin(list(self.names), self.references)
        return order[~held[order // max(1, len(self.targets))]]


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
    reference: Sequence[str | int] | None = None,
) -> Intervals:
    """Intervals for the true coefficients, selected or not, of a linear, logistic or Poisson model.

    `inverse` gives those of the fit with no penalty, and needs more rows than columns. `nodewise` is approximate,
    and needs a lasso and sparse true coefficients. `auto` takes the first where there is data enough.
    A categorical's levels are compared with its first, or with the one that `reference` names.
    """
    from scipy import special

    level = as_number(level, "level", 0, 1, ends=False)
    if method not in ("auto", "inverse", "nodewise"):
        raise SpecError(f"method is {method!r}. Choose auto, inverse or nodewise.")
    solved = rejoined(fit, X, y, sample_weight, offset)
    generalised, everything = _check_suits(solved), np.arange(len(solved.coef))
    if of_classes := fit.classes is not None:
        if sigma is not None:
            raise SpecError("sigma is not for classes, whose variance follows from their probability. Omit it.")
        sigma = 1.0
    contrasts = contrasts_of(
        solved, everything[:0] if reference is None else _positions(solved, reference, "reference")
    )
    picked = everything if columns is None else _positions(solved, columns, "columns")
    kept = np.setdiff1d(everything, list(contrasts.references))
    free = np.isin(picked, kept)
    method, solved = method_and_start(solved, method, len(kept), generalised)
    correction = _correction(solved, method, kept, picked[free])
    scatter = noise = solved.noise(sigma, correction.squares, correction.freedom)
    if method == "nodewise" and not of_classes:
        # The fit's error in the other columns acts as more noise, which the residuals show.
        scatter = np.maximum(noise, np.sqrt(correction.squares / correction.freedom))

    estimate = contrasts.applied(solved.coef * solved.to_data_units)[picked]
    factors, unknown, error = solved.to_data_units[picked[free]], np.isinf(correction.spread), np.zeros_like(estimate)
    estimate[free] += factors * np.where(unknown, 0.0, correction.step)
    error[free] = np.where(unknown, np.inf, factors * scatter * np.where(unknown, 0.0, correction.spread))
    freedom = correction.freedom if sigma is None else np.inf
    reach = -special.stdtrit(freedom, (1 - level) / 2) * error
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * special.stdtr(freedom, -np.where(estimate == 0, 0.0, np.abs(estimate) / error))
    estimate, error, lower, upper, p_value = (
        values.reshape(len(picked), *fit.coef.shape[1:])
        for values in (estimate, error, estimate - reach, estimate + reach, p_value)
    )
    names = fit.names if columns is None else tuple(fit.names[int(at)] for at in picked)
    references, noise_level = tuple(fit.names[at] for at in contrasts.references), solved.by_target(noise)
    results = estimate, error, lower, upper, p_value
    return Intervals(names, output_names(fit), *results, level, noise_level, method, references, of_classes)


def _check_suits(solved: Solved) -> bool:
    """Returns whether the loss is logistic or Poisson."""
    check_has_columns(solved, "a confidence interval")
    problem = solved.problem
    if problem.design.is_identity:
        raise SpecError("a confidence interval is about columns, and a signal has none. Fit a linear model.")
    generalised = is_generalised(solved, "debiased")
    if not (generalised or (isinstance(problem.loss, Quadratic | RootOfSquares) and solved.fit.classes is None)):
        raise SpecError(
            f"there are no intervals under {problem.loss_label}. "
            "Fit numbers with a squared loss, two classes with logistic, or counts with poisson."
        )
    return generalised


def _positions(solved: Solved, columns: Any, what: str) -> Indices:
    given = [columns] if np.ndim(columns) == 0 else list(columns)
    if not given or any(isinstance(c, bool) or not isinstance(c, str | int | np.integer) for c in given):
        raise SpecError(f"{what} must list one or more names or positions. Omit it for the default.")
    return solved.binding.columns.positions(given)


def _correction(solved: Solved, method: Method, kept: Indices, picked: Indices) -> Correction:
    local = least_squares_at(solved, kept if len(kept) < len(solved.coef) else None)
    nodes = np.searchsorted(kept, picked)
    if method == "inverse":
        return by_inverse(local, nodes, solved.spare_rows)
    check_dense_size(*local.design.shape, "the nodewise lasso")
    fitted = [fitted_freedom(solved, local.weights, target) for target in range(solved.problem.targets)]
    return by_nodewise(local, nodes, solved.spare_rows, np.array(fitted))

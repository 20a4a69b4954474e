"""Least squares folds from their moments alone: a fold's Gram matrix is the whole one less the fold's rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.errors import DataError, SpecError
from rlsspec.fitting.selection.candidates import candidates
from rlsspec.fitting.selection.held_out import HeldOut, pooled
from rlsspec.fitting.selection.metrics import Metric
from rlsspec.fitting.selection.parallel import run_folds, threads_for
from rlsspec.fitting.selection.paths import coefs_and_intercepts, solve_candidates
from rlsspec.fitting.selection.scores import Shortfall
from rlsspec.fitting.selection.warning import warn_if_uncertified
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.linalg.cross_moments import CrossMoments
from rlsspec.problem.binding import Binding, bind
from rlsspec.problem.compression import from_gram
from rlsspec.results.selection import SelectionCurve
from rlsspec.solvers.driver import Settings
from rlsspec.spec.spec import Spec
from rlsspec.terms.adaptive import Adaptive
from rlsspec.terms.constraints.residual import Residual
from rlsspec.terms.losses.squared import Squared
from rlsspec.terms.models.linear import LinearModel


def why_moments_fall_short(spec: Spec) -> str | None:
    if type(spec.model) is not LinearModel:
        return f"the {spec.model.type_name} model needs the rows themselves"
    if not isinstance(spec.loss, Squared) or type(spec.loss).bind is not Squared.bind:
        return f"the {spec.loss.type_name} loss needs the rows themselves"
    for label, term in spec.terms():
        first_fit = isinstance(term, Adaptive) and term.needs_first_fit
        if first_fit or isinstance(term, Residual) or getattr(term, "uses_unlabelled_rows", False):
            return f"{label} needs the rows themselves"
    return None


def bound_to_moments(spec: Spec, encoding: Encoding, moments: CrossMoments, regardless: bool = False) -> Binding | None:
    """The spec on any rows with these moments, or None where `from_gram` gives none. Its `data` is only a stand-in."""
    assert isinstance(spec.loss, Squared)
    columns, gram = len(encoding.names), moments.gram(spec.intercept)
    spread = np.sqrt(gram.diagonal() / moments.weight)
    factors = np.full(
        len(gram), (2 * spec.loss.multiplier / (moments.weight if spec.loss.reduction == "mean" else 1)) ** 0.5
    )
    if spec.standardize:
        factors[:columns] *= reciprocal(spread[:columns])
    scaled = gram * factors
    scaled *= factors[:, None]
    if (small := from_gram(scaled, len(gram) - columns, regardless)) is None:
        return None
    # The terms learn nothing from the data but its spreads, which two rows can carry.
    rows = np.array([spread, -spread])
    stand_in = Dataset(rows[:, :columns], rows[:, columns:], None, None, None, encoding, ())
    binding = bind(spec.model_copy(update={"task": None}), stand_in)
    units = binding.units
    if spec.intercept:
        units = replace(units, mean=moments.mean[:columns], level=moments.mean[columns:])
    fixed = replace(binding.fixed, design=small[0], loss=small[1], intercept=False)
    return replace(binding, spec=spec, fixed=fixed, units=units)


def all_but(index: int, folds: Sequence[CrossMoments], whole: CrossMoments) -> CrossMoments:
    return whole.without(folds[index]) or CrossMoments.merged([*folds[:index], *folds[index + 1 :]])


def cross_validate_moments(
    spec: Spec, encoding: Encoding, folds: Sequence[CrossMoments], settings: Settings | None = None
) -> SelectionCurve:
    """Cross-validation of the value marked auto, for rows that are no longer there. The spec's `grid:` is not read."""
    metric, folds = Metric.of(spec), [fold for fold in folds if fold.count]
    if reason := why_moments_fall_short(spec) or (
        metric.name not in ("loss", "mse") and f"{metric.name} needs the rows"
    ):
        raise SpecError(f"select: cv cannot run from sums over the folds: {reason}. Load the data into memory.")
    if len(folds) < 2:
        raise DataError("select: fewer than two folds have a row of positive weight. Give more rows, or more labels.")
    whole = CrossMoments.merged(folds)
    binding = bound_to_moments(spec, encoding, whole, regardless=True)
    assert binding is not None
    lambdas = candidates(binding)

    def score(index: int) -> HeldOut:
        train, test = all_but(index, folds, whole), folds[index]
        fold = bound_to_moments(spec, encoding, train, regardless=True)
        assert fold is not None and isinstance(spec.loss, Squared)
        outcomes = solve_candidates(fold, lambdas, settings or Settings())
        centre = test.mean_less(train.origin) - train.shift if spec.intercept else test.mean
        squares = _mean_squares(test, centre, coefs_and_intercepts(outcomes, fold.units)[0], len(lambdas))
        return HeldOut(
            test.weight, squares * (spec.loss.multiplier if metric.name == "loss" else 1), Shortfall.of(outcomes)
        )

    tasks = [partial(score, index) for index in range(len(folds))]
    scores = pooled(metric, lambdas, run_folds(tasks, threads_for(binding, lambdas, settings or Settings())))
    curve = scores.curve("cv", spec.select.rule if spec.select else "min")
    warn_if_uncertified([scores])
    return curve


def _mean_squares(test: CrossMoments, centre: Array, coefs: Array, count: int) -> Array:
    """Of the held-out residuals, as (values, targets). `centre` is their mean row, as the fitted fold sees it."""
    to_residuals = np.vstack([-coefs, np.tile(np.eye(len(centre) - len(coefs)), count)])
    within = np.einsum("ij,ij->j", test.products @ to_residuals, to_residuals) / test.weight
    return (np.maximum(within, 0.0) + np.square(centre @ to_residuals)).reshape(count, -1)

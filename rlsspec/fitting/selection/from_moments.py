"""Least squares folds from their moments alone: a fold's Gram matrix is the whole one less the fold's rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.linalg.arrays import reciprocal
from rlsspec.linalg.cross_moments import CrossMoments
from rlsspec.problem.binding import Binding, bind
from rlsspec.problem.compression import from_gram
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

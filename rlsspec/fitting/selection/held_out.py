"""One fold's scores, and those of all folds together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlsspec.fitting.selection.metrics import Metric
from rlsspec.fitting.selection.scores import Scores, Shortfall
from rlsspec.linalg.arrays import Array


@dataclass(frozen=True, eq=False)
class HeldOut:
    weight: float
    parts: Array  # the metric's, as (values, parts)
    shortfall: Shortfall


def mean_and_error(metric: Metric, parts: Array, weights: Array) -> tuple[Array, Array]:
    """From parts as (values, folds, parts): the score over all held-out rows, and its standard error over folds."""
    shares, each = weights / weights.sum(), metric.total(parts)
    with np.errstate(invalid="ignore", over="ignore"):
        variance = np.square(each - (each @ shares)[:, None]) @ shares
    return metric.total(shares @ parts), np.sqrt(variance / (len(shares) - 1))


def pooled(metric: Metric, lambdas: Array, folds: Sequence[HeldOut]) -> Scores:
    parts = np.stack([fold.parts for fold in folds], axis=1)
    values, errors = mean_and_error(metric, parts, np.array([fold.weight for fold in folds]))
    shortfall = Shortfall.worst([fold.shortfall for fold in folds])
    return Scores(metric.name, lambdas, values, errors, fold_scores=metric.total(parts).T, shortfall=shortfall)

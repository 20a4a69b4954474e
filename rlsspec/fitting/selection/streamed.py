"""Cross-validation on rows in blocks. The first pass kept a factor for each fold, so squared losses need no other."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.data.blocks.dataset import Part, StreamedDataset
from rlsspec.errors import DataError, SpecError
from rlsspec.fitting.arguments import bound_to
from rlsspec.fitting.selection.candidates import candidates
from rlsspec.fitting.selection.folds import fold_count
from rlsspec.fitting.selection.held_out import HeldOut, pooled
from rlsspec.fitting.selection.metrics import Metric
from rlsspec.fitting.selection.parallel import run_folds
from rlsspec.fitting.selection.paths import batches, coefs_and_intercepts, solve_candidates
from rlsspec.fitting.selection.scores import Scores, Shortfall
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.row_factor import RowFactor, rows_like
from rlsspec.problem.binding import Binding
from rlsspec.problem.streamed.binding import needs_only_moments
from rlsspec.problem.streamed.rows import Reader, factors_by_fold, in_use
from rlsspec.solvers.driver import Settings
from rlsspec.spec.selection import Selection


def streamed_scorer(select: Selection, settings: Settings) -> Callable[[Binding], Scores]:
    if select.method == "loo":
        raise SpecError("select: loo needs each row's leverage, in memory. On data in blocks, use gcv or cv.")
    return lambda binding: _cross_validate(binding, select, candidates(binding), settings)


def _cross_validate(binding: Binding, select: Selection, lambdas: Array, settings: Settings) -> Scores:
    spec, metric = binding.spec, Metric.of(binding.spec)
    if metric.name == "auc":
        raise SpecError(
            "select.metric: auc ranks all held-out rows together, not by blocks. Use loss, or misclassification."
        )
    data = _with_every_fold(binding, select)
    labels = list(factors_by_fold(data, _reader(binding)))
    if len(labels) < 2:
        raise DataError("select: fewer than two folds have a row of positive weight. Give more rows, or more labels.")

    def score(label: Any) -> HeldOut:
        check_clock()
        training = replace(data, held_out=label)
        fold = bound_to(spec, training)
        outcomes = solve_candidates(fold, lambdas, settings)
        coefs, intercepts = coefs_and_intercepts(outcomes, fold.units)
        factors = factors_by_fold(data, reader := _reader(fold))
        test = factors[label]
        if needs_only_moments(spec.loss) and metric.name in ("loss", "mse"):
            train = RowFactor.merged(in_use(training, factors))
            centre = (test.origin - train.origin) + (test.shift - train.shift) if spec.intercept else test.mean
            X, y = np.split(rows_like(test.spread) + centre, [len(coefs)], axis=1)
            levels = np.concatenate([outcome.answer.intercept for outcome in outcomes])
            sums = _sums(metric, X, y, np.full(len(y), test.weight / len(y)), 0.0, coefs, levels)
        else:
            sums = data.reduce(partial(_block_sums, reader, metric, label, coefs, intercepts), sum)
        return HeldOut(test.weight, sums / test.weight, Shortfall.of(outcomes))

    return pooled(metric, lambdas, run_folds([partial(score, label) for label in labels], 1))


def _with_every_fold(binding: Binding, select: Selection) -> StreamedDataset:
    """Blocks are dealt without sight of each other, which leaves folds empty if they are small or the groups few."""
    data = binding.data
    assert isinstance(data, StreamedDataset)
    if not isinstance(select.folds, int) or len(factors_by_fold(data, _reader(binding))) == select.folds:
        return data
    if "refolded" not in data.memo:
        what = "rows with a target" if select.groups is None else "groups"
        data.memo["refolded"] = data.refolded(partial(fold_count, select, what=what))
    refolded: StreamedDataset = data.memo["refolded"]
    return refolded


def _reader(binding: Binding) -> Reader:
    return Reader.of(binding.spec, binding.features, binding.targets.classes)


def _block_sums(
    reader: Reader, metric: Metric, label: Any, coefs: Array, intercepts: Array, part: Part
) -> Array | None:
    if not len(rows := np.flatnonzero(part.folds == label)):
        return None
    X, y, weights, offset = reader(part._replace(data=part.data.rows(rows)))
    weights = np.ones(len(y)) if weights is None else weights
    return _sums(metric, X, y, weights, 0.0 if offset is None else offset, coefs, intercepts)


def _sums(metric: Metric, X: Any, y: Array, weights: Array, offset: Any, coefs: Array, intercepts: Array) -> Array:
    """The metric's parts for each value, times the rows' weight."""
    targets, parts = y.shape[1], []
    for batch in batches(len(intercepts) // targets, y.size):
        span = slice(batch.start * targets, batch.stop * targets)
        f = (X @ coefs[:, span] + intercepts[span]).reshape(len(y), -1, targets).transpose(1, 0, 2)
        parts.append(metric.parts(y, f + offset, weights))
    return np.vstack(parts) * weights.sum()

"""Cross-validation of any spec: each fold is bound and solved as if its rows were all the data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.data.arrays import take_rows
from rlsspec.data.dataset import Dataset
from rlsspec.errors import SpecError
from rlsspec.fitting.arguments import bound_to
from rlsspec.fitting.selection.folds import Fold
from rlsspec.fitting.selection.held_out import HeldOut, pooled
from rlsspec.fitting.selection.metrics import Metric
from rlsspec.fitting.selection.parallel import run_folds
from rlsspec.fitting.selection.paths import batches, side_by_side, solve_candidates
from rlsspec.fitting.selection.scores import Scores, Shortfall
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Settings
from rlsspec.terms.functions.box import ElasticBox


def cross_validate(binding: Binding, folds: Sequence[Fold], lambdas: Array, settings: Settings) -> Scores:
    metric = Metric.of(binding.spec)
    _check_gaps_can_be_filled(binding)
    tasks = [partial(_refit, binding, fold, lambdas, metric, settings) for fold in folds]
    return pooled(metric, lambdas, run_folds(tasks, 1))


def _check_gaps_can_be_filled(binding: Binding) -> None:
    blocks = (*binding.fixed.blocks, *binding.varying)
    separate = all(b.operator is None and (isinstance(b.function, ElasticBox) or b.function.scalar) for b in blocks)
    if separate and not binding.spec.model.needs_inputs:
        raise SpecError(
            "select: cv holds a signal's rows out as gaps, and no penalty here links a row to its neighbours, "
            "so every value would score the same. Use `select: universal`, or bic with `sigma`."
        )


def _training_data(binding: Binding, fold: Fold) -> Dataset:
    data = binding.data
    train = fold.train(len(data.y))
    if binding.spec.model.needs_inputs:
        return data.rows(train)
    return replace(data, labelled=train if data.labelled is None else train & data.labelled)


def _refit(whole: Binding, fold: Fold, lambdas: Array, metric: Metric, settings: Settings) -> HeldOut:
    check_clock()
    data, test = whole.data, fold.test
    binding = bound_to(whole.spec, _training_data(whole, fold), whole.targets.classes)
    outcomes = solve_candidates(binding, lambdas, settings)
    X, y = take_rows(data.X, test), whole.targets.values[test]
    weights = np.ones(len(test)) if data.weights is None else data.weights[test]
    offset = 0.0 if data.offset is None else data.offset[test].reshape(len(test), -1)
    parts = []
    for batch in batches(len(outcomes), max(y.size, binding.columns.count * y.shape[1])):
        coefs, intercepts = side_by_side(outcomes[batch], binding.units)
        f = (coefs[test] if X is None else binding.features.output(X, coefs)) + intercepts
        parts.append(metric.parts(y, f.reshape(len(y), -1, y.shape[1]).transpose(1, 0, 2) + offset, weights))
    return HeldOut(float(weights.sum()), np.vstack(parts), Shortfall.of(outcomes))

"""Cross-validation of any spec: each fold is bound and solved as if its rows were all the data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.data.arrays import take_rows
from rlsspec.data.dataset import Dataset
from rlsspec.errors import SpecError
from rlsspec.fitting.arguments import bound_to
from rlsspec.fitting.selection.folds import Fold
from rlsspec.fitting.selection.from_moments import all_but, bound_to_moments, why_moments_fall_short
from rlsspec.fitting.selection.held_out import HeldOut, pooled
from rlsspec.fitting.selection.metrics import Metric
from rlsspec.fitting.selection.parallel import first_solver, run_folds, threads_for
from rlsspec.fitting.selection.paths import batches, coefs_and_intercepts, solve_candidates
from rlsspec.fitting.selection.rows import data_in_use
from rlsspec.fitting.selection.scores import Scores, Shortfall
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.cross_moments import CrossMoments
from rlsspec.linalg.threads import on_threads
from rlsspec.problem.binding import Binding
from rlsspec.problem.compression import worth_compressing
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.count import Count
from rlsspec.terms.functions.quadratic import Quadratic

_MOST_MOMENTS = 100_000_000  # entries, over all folds


def cross_validate(binding: Binding, folds: Sequence[Fold], lambdas: Array, settings: Settings) -> Scores:
    metric = Metric.of(binding.spec)
    check_gaps_can_be_filled(binding)
    binding = replace(binding, data=data_in_use(binding))
    quick_binding = _quick_bindings(binding, folds, lambdas, settings)

    def score(index: int) -> HeldOut:
        check_clock()
        fold = folds[index]
        fitted = quick_binding(index) or bound_to(binding.spec, _training_data(binding, fold), binding.targets.classes)
        return _held_out(binding, fitted, fold.test, solve_candidates(fitted, lambdas, settings), metric)

    tasks = [partial(score, index) for index in range(len(folds))]
    return pooled(metric, lambdas, run_folds(tasks, threads_for(binding, lambdas, settings)))


def _quick_bindings(
    binding: Binding, folds: Sequence[Fold], lambdas: Array, settings: Settings
) -> Callable[[int], Binding | None]:
    """Binds a fold from moments, where that is possible, faster and as accurate as from its rows."""
    spec, data = binding.spec, binding.data
    if why_moments_fall_short(spec) or data.has_gaps or len(folds[0].later):
        return lambda _: None
    rows = len(data.y) - max(len(fold.test) for fold in folds)
    if (
        not worth_compressing(binding.fixed, rows, len(lambdas) * len(folds))
        or len(folds) * binding.columns.count**2 > _MOST_MOMENTS
        or not first_solver(binding, lambdas, settings).takes_compressed
    ):
        return lambda _: None
    y = binding.targets.values if data.offset is None else binding.targets.values - data.offset.reshape(len(data.y), -1)

    def moments(rows: Indices) -> CrossMoments:
        return CrossMoments.of(take_rows(data.X, rows), y[rows], take_rows(data.weights, rows))

    parts = on_threads([partial(moments, fold.test) for fold in folds], threads_for(binding, lambdas, settings))
    whole = CrossMoments.merged(parts)
    return lambda index: bound_to_moments(spec, data.encoding, all_but(index, parts, whole))


def links_rows(binding: Binding) -> bool:
    """Whether some term of a signal's spec ties one row's value to another's."""
    return not all(
        block.picks_rows and (isinstance(block.function, ElasticBox | Quadratic | Count) or block.function.scalar)
        for block in (*binding.fixed.blocks, *binding.varying)
    )


def check_gaps_can_be_filled(binding: Binding) -> None:
    if not (binding.spec.model.needs_inputs or links_rows(binding)):
        raise SpecError(
            "select: a signal's rows are held out as gaps, and no penalty here links a row to its neighbours, "
            "so every value would score the same. Use `select: universal`, or bic with `sigma`."
        )


def _training_data(binding: Binding, fold: Fold) -> Dataset:
    data = binding.data
    train = fold.train(len(data.y))
    if binding.spec.model.needs_inputs:
        return data.rows(train)
    return replace(data, labelled=train if data.labelled is None else train & data.labelled)


def _held_out(whole: Binding, binding: Binding, test: Indices, outcomes: Sequence[Outcome], metric: Metric) -> HeldOut:
    data = whole.data
    X, y = take_rows(data.X, test), whole.targets.values[test]
    weights = np.ones(len(test)) if data.weights is None else data.weights[test]
    offset = 0.0 if data.offset is None else data.offset[test].reshape(len(test), -1)
    parts = []
    for batch in batches(len(outcomes), max(y.size, binding.columns.count * y.shape[1])):
        coefs, intercepts = coefs_and_intercepts(outcomes[batch], binding.units)
        f = (coefs[test] if X is None else binding.features.output(X, coefs)) + intercepts
        parts.append(metric.parts(y, f.reshape(len(y), -1, y.shape[1]).transpose(1, 0, 2) + offset, weights))
    return HeldOut(float(weights.sum()), np.vstack(parts), Shortfall.of(outcomes))

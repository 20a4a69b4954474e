"""Binding a spec to rows in blocks: the terms are bound to a few stand-in rows with the same moments."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlsspec.data.blocks.dataset import StreamedDataset, open_dataset
from rlsspec.data.blocks.survey import MOST_COLUMNS
from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import Array, norm
from rlsspec.linalg.row_factor import RowFactor, rows_like
from rlsspec.problem.binding import Binding, bind, source_of
from rlsspec.problem.streamed.design import StreamedDesign, Whitening
from rlsspec.problem.streamed.loss import Local, StreamedLoss
from rlsspec.problem.streamed.rows import Reader, factors_by_fold, features_of, in_use
from rlsspec.problem.targets import Targets, code_targets
from rlsspec.spec.data_source import DataSource
from rlsspec.spec.selection import Selection
from rlsspec.spec.spec import Spec
from rlsspec.terms.constraints.residual import Residual
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.none import NoLoss
from rlsspec.terms.losses.root_mean_squared import RootMeanSquared
from rlsspec.terms.losses.squared import Squared
from rlsspec.terms.models.kernel import Kernel
from rlsspec.terms.models.linear import LinearModel


def needs_only_moments(loss: Loss) -> bool:
    squares = isinstance(loss, Squared) and type(loss).bind is Squared.bind
    return squares or type(loss) in (RootMeanSquared, NoLoss)


def check_can_stream(spec: Spec) -> None:
    reasons = []
    if isinstance(spec.model, Kernel):
        reasons.append("a kernel model has a coefficient for each row, and a matrix entry for each pair of rows")
    if not spec.model.needs_inputs:
        reasons.append("a signal has a coefficient for each row")
    for label, term in spec.terms():
        if getattr(term, "uses_unlabelled_rows", False):
            reasons.append(f"{label} is built from all the rows together")
        if isinstance(term, Residual) and not needs_only_moments(spec.loss):
            reasons.append(f"{label} is kept by sums over the rows only beside a squared loss, or none")
    if not (spec.loss.sums_over_rows or needs_only_moments(spec.loss)):
        reasons.append(f"the {spec.loss.type_name} loss is not a sum over the rows")
    if reasons:
        raise SpecError(
            f"this spec cannot run on data in blocks: {reasons[0]}. Load the data, or a sample, into memory."
        )


def streamed_dataset_for(spec: Spec, X: Any, y: Any, sample_weight: Any, offset: Any) -> StreamedDataset:
    check_can_stream(spec)
    select = spec.select or Selection()
    searches = spec.auto_term is not None or bool(spec.given_grid)
    return open_dataset(
        source_of(spec) or DataSource(),
        X,
        y,
        sample_weight,
        offset,
        labels=spec.classifies,
        drop_first=spec.intercept and not spec.penalty,
        select=select if searches and select.method == "cv" else None,
    )


def _targets(spec: Spec, data: StreamedDataset) -> Targets:
    """With no rows."""
    if not spec.classifies:
        return Targets(np.empty((0, len(data.target_names))), None, data.y.ndim == 1)
    assert data.labels is not None
    labels = np.repeat(data.labels[:, None], len(data.target_names), axis=1)
    targets = code_targets(spec, Dataset(None, labels, None, None, None, data.encoding, data.target_names))
    return replace(targets, values=targets.values[:0])


def _expanded(spec: Spec, encoding: Encoding) -> Encoding:
    """One whose columns are the model's."""
    spec.model.expand(np.zeros((1, len(encoding.names))))  # refuses a huge expansion before its names are listed
    names = spec.model.names(encoding.names)
    if not 0 < len(names) <= MOST_COLUMNS:
        raise DataError(
            f"the model has {len(names):,} columns, and data in blocks may have from 1 to {MOST_COLUMNS:,}, as a "
            "pass keeps a square matrix of them. Change the features or levels, or load the data into memory."
        )
    inputs = len(encoding.names)
    if list(names[:inputs]) != list(encoding.names):
        return Encoding(tuple(names))
    return encoding if len(names) == inputs else replace(encoding, features=(*encoding.features, *names[inputs:]))


def bind_streamed(spec: Spec, data: Dataset, classes: Array | None = None) -> Binding:
    """`classes` are always those of the whole data."""
    assert isinstance(data, StreamedDataset)
    check_can_stream(spec)
    encoding, targets = _expanded(spec, data.encoding), _targets(spec, data)
    reader = Reader.of(spec, features_of(spec, data), targets.classes)
    factor = RowFactor.merged(in_use(data, factors_by_fold(data, reader))).tidied(len(encoding.names))
    columns, loss = len(encoding.names), spec.loss
    mean, level = factor.mean[:columns], factor.mean[columns:] * (spec.intercept and loss.of_residual)
    plain = spec.model_copy(update={"model": LinearModel(), "task": None, "data": None})
    # With an intercept the stand-ins stay centred, so that a huge mean costs no digits.
    rows = rows_like(factor.spread) + (0.0 if spec.intercept else factor.mean)
    if needs_only_moments(loss):
        binding = _on_stand_ins(plain, rows[:, :columns], rows[:, columns:], factor.weight, encoding)
    else:
        whitening, X = Whitening.of(factor, columns, spec.intercept)
        y = np.zeros((len(X), len(level)))
        binding = _on_stand_ins(plain.model_copy(update={"loss": Squared()}), X, y, factor.weight, encoding)
        design = StreamedDesign(binding.fixed.design.columns(), spec.intercept)
        local = Local(reader, whitening, level, 1 / factor.weight if loss.reduction == "mean" else 1.0, data.held_out)
        unit = norm(rows[:, columns:]) / rows[:, columns:].size ** 0.5 or float(np.abs(level).max()) or 1.0
        fixed = replace(
            binding.fixed,
            design=design,
            loss=StreamedLoss(data, local, design.basis, local.weight * factor.weight),
            unit=unit if loss.of_residual else 1.0,
            loss_label=f"the loss ({loss.type_name})",
        )
        binding = replace(binding, fixed=fixed)
    binding.fixed.design.stands_for = factor.count
    units = replace(binding.units, mean=mean if spec.intercept else None, level=level)
    return replace(binding, spec=spec, data=data, features=reader.features, targets=targets, units=units)


def _on_stand_ins(spec: Spec, X: Array, y: Array, weight: float, encoding: Encoding) -> Binding:
    weights = np.full(len(X), weight / len(X))
    return bind(spec, Dataset(np.ascontiguousarray(X), y.copy(), None, weights, None, encoding, ()))

"""Binding a spec to a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.data.loading import load_dataset
from rlsspec.errors import InfeasibleError, SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.problem.bound_loss import bind_loss
from rlsspec.problem.features import Features, gap_means
from rlsspec.problem.layout import Layout, linear_layout, signal_layout
from rlsspec.problem.problem import Family, Problem, at_strength
from rlsspec.problem.targets import Targets, code_targets
from rlsspec.problem.units import Units
from rlsspec.spec.data_source import DataSource
from rlsspec.spec.spec import Spec
from rlsspec.terms.columns import Columns
from rlsspec.terms.constraints.bounds import Bounds
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.models.kernel import Kernel
from rlsspec.terms.penalty import Penalty, Term


@dataclass(frozen=True, eq=False)
class Binding:
    """A spec on a dataset: the problems it stands for, and the way back to the user's terms."""

    spec: Spec
    data: Dataset
    features: Features
    targets: Targets
    columns: Columns
    units: Units
    fixed: Problem  # everything but the varied term
    varied: Term | None  # the `auto` term, or else the first penalty
    varying: tuple[Block, ...]  # its blocks, at strength 1
    details: Mapping[str, Any] = field(default_factory=dict)  # what every fit should say of its model

    def at(self, strength: float | None) -> Problem:
        if strength is None or self.vanishes(strength):
            return self.fixed
        return self.fixed.plus(at_strength(self.varying, strength))

    @property
    def unresolved(self) -> str | None:
        """Why a bound on these problems is none on the spec's optimum, if that is so."""
        return None if self.columns.space is None else self.columns.space.unresolved

    def vanishes(self, strength: float) -> bool:
        return strength == 0 and isinstance(self.varied, Penalty)

    def family(self, strengths: Sequence[float]) -> Family:
        """The problems at these strengths, at none of which the varied term vanishes."""
        return Family(self.fixed, self.varying, tuple(strengths))

    @property
    def strength(self) -> float | None:
        """The varied term's strength as the spec gives it."""
        strength = None if self.varied is None else self.varied.strength
        if isinstance(strength, str):
            raise SpecError("the spec has a value marked auto, and this needs one problem. Give that value a number.")
        return strength


def source_of(spec: Spec) -> DataSource | None:
    """The columns that decide the folds are not features, unless they are listed as such."""
    if spec.select is None or not spec.select.columns or (source := spec.data or DataSource()).features is not None:
        return spec.data
    return source.model_copy(update={"drop": tuple(dict.fromkeys((*source.drop, *spec.select.columns)))})


def dataset_for(spec: Spec, X: Any, y: Any, sample_weight: Any, offset: Any) -> Dataset:
    needs_inputs = spec.model.needs_inputs
    return load_dataset(
        source_of(spec),
        X,
        y,
        sample_weight,
        offset,
        labels=spec.classifies,
        unlabelled=not needs_inputs or spec.uses_unlabelled_rows,
        needs_X=needs_inputs,
        drop_first=spec.intercept and not spec.penalty,
    )


def _read_matrix(value: Any) -> AnyMatrix:
    from rlsspec.data.matrix_file import read_matrix

    return value.load(read_matrix)


def _term_blocks(label: str, term: Term, columns: Columns, layout: Layout) -> list[Block]:
    try:
        if layout.features.kernel is None:
            blocks = term.blocks(columns)
        else:
            from rlsspec.problem.kernel_terms import kernel_blocks

            blocks = kernel_blocks(term, columns, layout.basis)
        return [Block(b.function, b.operator, b.on_predictions, label) for b in blocks]
    except SpecError as error:
        raise SpecError(f"{label}: {error}") from None


def _bounds(spec: Spec, columns: Columns) -> tuple[Array, Array] | None:
    """All the spec's bounds together, in the data's units."""
    limits = [term.limits(columns) for term in spec.constraints if isinstance(term, Bounds)]
    if not limits:
        return None
    lower, upper = reduce(np.maximum, [low for low, _ in limits]), reduce(np.minimum, [high for _, high in limits])
    if (empty := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        at = int(empty.any(axis=1).argmax())
        low, high = (np.broadcast_to(limit, empty.shape)[at, 0] for limit in (lower, upper))
        raise InfeasibleError(
            f"the bounds are infeasible: {columns.names[at]!r} must lie from {low:g} up to {high:g}. Widen them."
        )
    return lower, upper


def _layout(spec: Spec, given: Dataset, data: Dataset) -> Layout:
    model = spec.model
    fills_gaps = model.needs_inputs and spec.data is not None and spec.data.missing == "mean"
    features = Features(data.encoding, model, gap_means(data.X, data.weights) if fills_gaps else None)
    if not model.needs_inputs:
        return signal_layout(data, features)
    if not isinstance(model, Kernel):
        return linear_layout(spec, data, features)
    from rlsspec.problem.kernel_layout import kernel_layout

    return kernel_layout(spec, model, given, data, features)


def bind(spec: Spec, data: Dataset, classes: Array | None = None) -> Binding:
    if data.streamed:
        from rlsspec.problem.streamed.binding import bind_streamed

        return bind_streamed(spec, data, classes)
    model, given = spec.model, data
    if model.needs_inputs and data.weights is not None and not data.weights.all():
        data = data.rows(np.flatnonzero(data.weights))
    targets = code_targets(spec, data, classes)
    layout = _layout(spec, given, data)
    scale, rows, is_kernel = layout.scale, layout.rows, layout.features.kernel is not None
    fitted, y = (data, targets.values) if rows is None else (data.rows(rows), targets.values[rows])
    problem, level, y, weights = bind_loss(spec, fitted, y, layout.design, spec.intercept and model.needs_inputs)
    categoricals = {} if is_kernel else model.categoricals(data.encoding.categoricals)
    columns = Columns(
        len(layout.names), problem.targets, layout.names, categoricals, scale, _read_matrix, y, weights, layout.space
    )
    varied = spec.varied_term
    varying: list[Block] | None = None
    for label, term in spec.terms():
        if is_kernel and isinstance(term, Penalty) and term.lam == 0 and term is not varied:
            continue
        blocks = _term_blocks(label, term, columns, layout)
        if term is varied and varying is None:
            varying = blocks
        elif not isinstance(term.strength, int | float):
            problem = problem.plus(blocks)
        elif term.strength or not isinstance(term, Penalty):
            problem = problem.plus(at_strength(blocks, term.strength))
    linked = problem.blocks or [block for block in varying or () if block.operator is not None]
    if linked and scale is not None and not scale.all():
        # A constant column's standardised coefficient is 0 by definition, whatever its neighbours' are.
        free = np.where(scale > 0, np.inf, 0.0)
        problem = replace(problem, box=problem.box + ElasticBox(lower=-free, upper=free))
    limits = _bounds(spec, columns) if spec.constraints else None
    if limits is not None and ((whole := problem.plus(varying or ())).box.lower > whole.box.upper).any():
        raise InfeasibleError(f"{whole.box_label} are infeasible: a coefficient is held at 0. Let the bounds admit 0.")
    units = Units(layout.mean, scale, level, None if scale is None else limits, layout.basis)
    data = given if is_kernel else data  # binding it again must give as many coefficients
    return Binding(
        spec, data, layout.features, targets, columns, units, problem, varied, tuple(varying or ()), layout.details
    )

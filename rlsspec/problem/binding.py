"""Binding a spec to a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.data.loading import load_dataset
from rlsspec.data.names import DefaultNames
from rlsspec.errors import DataError, InfeasibleError, SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array, norm
from rlsspec.linalg.design import Design, IdentityDesign
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.moments import Moments, column_moments
from rlsspec.problem.features import Features, gap_means
from rlsspec.problem.problem import Family, Problem, at_strength
from rlsspec.problem.targets import Targets, code_targets
from rlsspec.problem.units import Units
from rlsspec.spec.spec import Spec
from rlsspec.terms.columns import Columns
from rlsspec.terms.constraints.bounds import Bounds
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty, Term

_NO_BOX = ElasticBox()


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

    def at(self, strength: float | None) -> Problem:
        if strength is None or self.vanishes(strength):
            return self.fixed
        return self.fixed.plus(at_strength(self.varying, strength))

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


def dataset_for(spec: Spec, X: Any, y: Any, sample_weight: Any, offset: Any) -> Dataset:
    needs_inputs = spec.model.needs_inputs
    return load_dataset(
        spec.data,
        X,
        y,
        sample_weight,
        offset,
        labels=spec.classifies,
        unlabelled=not needs_inputs or any(term.uses_unlabelled_rows for term in spec.penalty),
        needs_X=needs_inputs,
        drop_first=spec.intercept and not spec.penalty,
    )


def _checked_moments(X: AnyMatrix, data: Dataset, names: Sequence[str], intercept: bool) -> Moments:
    moments = column_moments(X, data.weights, intercept)
    if not np.isfinite(moments.spread.sum()):
        if not data.has_gaps:
            data.check_finite()
        name = names[int(np.isfinite(moments.spread).argmin())]
        raise DataError(f"column {name!r} holds values whose squares overflow (beyond about 1e150). Rescale it.")
    return moments


def _read_matrix(value: Any) -> AnyMatrix:
    from rlsspec.data.matrix_file import read_matrix

    return value.load(read_matrix)


def _bind_loss(
    spec: Spec, data: Dataset, y: Array, design: Design, intercept: bool
) -> tuple[Problem, Array, Array, Array]:
    """The problem with no penalty yet, the level that was taken out of y, what is left of y, and the row weights."""
    rows, targets = y.shape
    weights = np.ones((1, 1)) if data.weights is None else data.weights[:, None]
    if data.labelled is not None:
        weights = weights * data.labelled[:, None]
    total = rows if weights.size == 1 and data.weights is None else float(weights.sum())
    if total == 0:
        raise DataError("no row has both a target and a positive weight. Label at least one row.")
    offset = None if data.offset is None else data.offset.reshape(rows, -1)
    if offset is not None and offset.shape[1] not in (1, targets):
        raise DataError(
            f"offset has {offset.shape[1]} columns, but the model has {targets} outputs. Give 1 or {targets}."
        )
    level, unit = np.zeros(targets), 1.0
    if spec.loss.of_residual:
        y, offset = y if offset is None else y - offset, None
        if intercept:
            # Taken from an actual value first, so that a huge mean costs no digits and a constant y becomes 0.
            origin = y[weights.argmax()]
            y = y - origin
            shift = (weights * y).sum(axis=0) / total
            y, level = y - shift, origin + shift
        unit = norm(np.sqrt(weights) * y) / (total * targets) ** 0.5 or float(np.abs(level).max()) or 1.0
        if not 1e-140 < unit < 1e140:
            raise DataError("the target's squares overflow or vanish (its size is beyond 1e±140). Rescale it.")
    loss = spec.loss.bind(y, weights / total if spec.loss.reduction == "mean" else weights, offset)
    problem = Problem(design, loss, targets, intercept, _NO_BOX, (), unit, f"the loss ({spec.loss.type_name})")
    return problem, level, y if offset is None else y - offset, weights


def _term_blocks(label: str, term: Term, columns: Columns) -> list[Block]:
    try:
        return [Block(b.function, b.operator, b.on_predictions, label) for b in term.blocks(columns)]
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


def bind(spec: Spec, data: Dataset, classes: Array | None = None) -> Binding:
    model = spec.model
    intercept, standardize = spec.intercept and model.needs_inputs, spec.standardize and model.needs_inputs
    if model.needs_inputs and data.weights is not None and not data.weights.all():
        data = data.rows(np.flatnonzero(data.weights))
    targets = code_targets(spec, data, classes)
    fills_gaps = model.needs_inputs and spec.data is not None and spec.data.missing == "mean"
    features = Features(data.encoding, model, gap_means(data.X, data.weights) if fills_gaps else None)

    design: Design
    mean = scale = None
    if model.needs_inputs:
        X = features.expand(data.X)
        names = model.names(data.encoding.names)
        moments = _checked_moments(X, data, names, intercept)
        design = MatrixDesign(X, moments, standardize)
        mean, scale = moments.mean if intercept else None, moments.spread[:, None] if standardize else None
    else:
        design, names = IdentityDesign(len(data.y)), DefaultNames(len(data.y))

    problem, level, y, weights = _bind_loss(spec, data, targets.values, design, intercept)
    categoricals = model.categoricals(data.encoding.categoricals)
    columns = Columns(design.shape[1], problem.targets, names, categoricals, scale, _read_matrix, y, weights)
    varied = spec.auto_term or next(iter(spec.penalty), None)
    varying: list[Block] | None = None
    for label, term in spec.terms():
        blocks = _term_blocks(label, term, columns)
        if term is varied and varying is None:
            varying = blocks
        elif not isinstance(term.strength, int | float):
            problem = problem.plus(blocks)
        elif term.strength or not isinstance(term, Penalty):
            problem = problem.plus(at_strength(blocks, term.strength))
    if scale is not None and not scale.all() and (problem.blocks or any(_links(b) for b in varying or ())):
        # A constant column's standardised coefficient is 0 by definition, whatever its neighbours' are.
        free = np.where(scale > 0, np.inf, 0.0)
        problem = replace(problem, box=problem.box + ElasticBox(lower=-free, upper=free))
    limits = _bounds(spec, columns)
    if limits is not None and ((whole := problem.plus(varying or ())).box.lower > whole.box.upper).any():
        raise InfeasibleError(f"{whole.box_label} are infeasible: a coefficient is held at 0. Let the bounds admit 0.")
    units = Units(mean, scale, level, limits if standardize else None)
    return Binding(spec, data, features, targets, columns, units, problem, varied, tuple(varying or ()))


def _links(block: Block) -> bool:
    return block.operator is not None

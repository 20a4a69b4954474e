"""How a model's coefficients meet the rows of data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlsspec.data.arrays import take_rows
from rlsspec.data.dataset import Dataset
from rlsspec.data.names import DefaultNames
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, reciprocal
from rlsspec.linalg.design import Design, IdentityDesign
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.moments import column_moments
from rlsspec.problem.expansion import Basis
from rlsspec.problem.features import Features
from rlsspec.problem.inputs import checked_moments
from rlsspec.problem.spaces import LinearSpace, SignalSpace
from rlsspec.spec.spec import Spec
from rlsspec.terms.space import Space


@dataclass(slots=True, eq=False)
class Layout:
    design: Design
    features: Features
    names: Sequence[str]  # of the rows of `coef`
    mean: Array | None = None  # what was taken from the design's columns
    scale: Array | None = None
    space: Space | None = None
    rows: Indices | None = None  # the rows of data that the design has, if it leaves out the unlabelled ones
    basis: Basis | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


def labelled_rows(data: Dataset) -> Indices | None:
    return None if data.labelled is None else np.flatnonzero(data.labelled)


def centred_design(X: AnyMatrix, weights: Array | None, intercept: bool) -> tuple[Design, Array | None]:
    moments = column_moments(X, weights, intercept)
    return MatrixDesign(X, moments), moments.mean if intercept else None


def signal_layout(data: Dataset, features: Features) -> Layout:
    return Layout(IdentityDesign(len(data.y)), features, DefaultNames(len(data.y)), space=SignalSpace(data))


def linear_layout(spec: Spec, data: Dataset, features: Features) -> Layout:
    X, names = features.expand(data.X), spec.model.names(data.encoding.names)
    moments = checked_moments(X, data, names, spec.intercept)
    mean, scale = moments.mean if spec.intercept else None, moments.spread[:, None] if spec.standardize else None
    space = None
    if spec.uses_unlabelled_rows:
        space = LinearSpace(data, spec.model, features.filled(data.X), X, scale, spec.intercept)
    if (rows := labelled_rows(data)) is None:
        return Layout(MatrixDesign(X, moments, spec.standardize), features, names, mean, scale, space)
    # The scale comes from all rows, but solvers need columns that are centred on the labelled ones.
    X, origin, unit = take_rows(X, rows), np.zeros(len(names)), np.ones(len(names)) if scale is None else scale[:, 0]
    if isinstance(X, np.ndarray):
        X, origin = (X - moments.mean) * reciprocal(unit), moments.mean
    else:
        X = (X * reciprocal(unit)).tocsc()
    design, shift = centred_design(X, take_rows(data.weights, rows), spec.intercept)
    return Layout(design, features, names, None if shift is None else origin + shift * unit, scale, space, rows)

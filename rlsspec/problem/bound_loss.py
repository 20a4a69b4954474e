"""The loss on its targets, weights and offset."""

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array, weighted_square
from rlsspec.linalg.design import Design
from rlsspec.problem.problem import Problem
from rlsspec.spec.spec import Spec
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.none import NoLoss

_NO_BOX, _EQUAL_WEIGHTS = ElasticBox(), np.ones((1, 1))


def _about_mean(y: Array, weights: Array, total: float, intercept: bool) -> tuple[Array, Array, float]:
    """What is left of y, its level and its spread. Solvers of sums of squares rely on the intercept then being 0."""
    if intercept:
        # Taken from an actual value first, so that a huge mean costs no digits and a constant y becomes 0.
        origin = y[weights.argmax()]
        y = y - origin
        shift = np.add.reduce(y if weights is _EQUAL_WEIGHTS else weights * y) / total
        y -= shift
        level = origin + shift
    else:
        level = np.zeros(y.shape[1])
    return y, level, (weighted_square(weights, y) / (total * y.shape[1])) ** 0.5


def _about_median(y: Array, weights: Array, intercept: bool) -> tuple[Array, Array, float]:
    """The same for a robust loss, where one huge outlier must not round every other target."""
    counted = y if weights.size == 1 else y[weights[:, 0] > 0]
    level = np.median(counted, axis=0) if intercept else np.zeros(y.shape[1])
    return y - level, level, float(np.abs(counted - level).mean())


def bind_loss(
    spec: Spec, data: Dataset, y: Array, design: Design, intercept: bool
) -> tuple[Problem, Array, Array, Array]:
    """The problem with no penalty yet, the level that was taken out of y, what is left of y, and the row weights."""
    rows, targets = y.shape
    weights = _EQUAL_WEIGHTS if data.weights is None else data.weights[:, None]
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
    if spec.loss.of_residual:
        y, offset = y if offset is None else y - offset, None
        if type(spec.loss).bind is Loss.bind and not isinstance(spec.loss, NoLoss):
            y, level, unit = _about_median(y, weights, intercept)
        else:
            y, level, unit = _about_mean(y, weights, total, intercept)
        unit = unit or float(np.abs(level).max()) or 1.0
        if not 1e-140 < unit < 1e140:
            raise DataError("the target's squares overflow or vanish (its size is beyond 1e±140). Rescale it.")
    else:
        level, unit = np.zeros(targets), 1.0
    loss = spec.loss.bind(y, weights / total if spec.loss.reduction == "mean" else weights, offset)
    problem = Problem(design, loss, targets, intercept, _NO_BOX, (), unit, f"the loss ({spec.loss.type_name})")
    return problem, level, y if offset is None else y - offset, weights

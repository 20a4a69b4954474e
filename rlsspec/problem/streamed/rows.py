"""A block's rows as the model and the loss see them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rlsspec.data.blocks.dataset import Part, StreamedDataset
from rlsspec.data.blocks.folds import check_fold_count
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, dense, reciprocal
from rlsspec.linalg.row_factor import RowFactor
from rlsspec.problem.features import Features, gap_means
from rlsspec.problem.targets import code_targets
from rlsspec.spec.spec import Spec


class Rows(NamedTuple):
    X: AnyMatrix  # expanded by the model
    y: Array  # coded, with a column for each target
    weights: Array | None
    offset: Array | None


@dataclass(frozen=True, eq=False)
class Reader:
    """What a worker needs to make Rows of a block."""

    spec: Spec
    features: Features
    classes: Array | None

    @classmethod
    def of(cls, spec: Spec, features: Features, classes: Array | None) -> Reader:
        # The rest of a spec can be large, and may name files or classes that the workers do not have.
        rest = dict.fromkeys(("data", "select", "grid", "lambdas")) | {"penalty": (), "constraints": ()}
        return cls(spec.model_copy(update=rest), features, classes)

    def __call__(self, part: Part) -> Rows:
        data = part.data
        y = code_targets(self.spec, data, self.classes).values
        offset = None if data.offset is None else data.offset.reshape(len(y), -1)
        if offset is not None and offset.shape[1] not in (1, y.shape[1]):
            raise DataError(f"offset has {offset.shape[1]} columns. Give 1, or the model's {y.shape[1]}.")
        return Rows(self.features.expand(data.X), y, data.weights, offset)


def by_fold(part: Part) -> dict[Any, Indices]:
    if part.folds is None:
        return {None: np.arange(len(part.data.y))}
    order = np.argsort(part.folds, kind="stable")
    labels = part.folds[order]
    starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    check_fold_count(len(starts))
    return dict(zip(labels[starts].tolist(), np.split(order, starts[1:]), strict=True))


def merged_by_fold(merge: Callable[[list[Any]], Any], parts: list[dict[Any, Any]]) -> dict[Any, Any]:
    labels = sorted({label for part in parts for label in part}, key=lambda label: (isinstance(label, str), label))
    check_fold_count(len(labels))
    return {label: merge([part[label] for part in parts if label in part]) for label in labels}


def in_use(data: StreamedDataset, folds: dict[Any, Any]) -> list[Any]:
    return [value for label, value in folds.items() if data.held_out is None or label != data.held_out]


def features_of(spec: Spec, data: StreamedDataset) -> Features:
    """Under `missing: mean`, the means take a pass."""
    if not data.encoding.allow_gaps:
        return Features(data.encoding, spec.model)
    if "gaps" not in data.memo:
        data.memo["gaps"] = data.reduce(_gap_sums, partial(merged_by_fold, sum))
    sums = np.sum(list(data.memo["gaps"].values()), axis=0)
    if sums[2].any():  # or else every fold can share one pass
        sums = np.sum(in_use(data, data.memo["gaps"]), axis=0)
    return Features(data.encoding, spec.model, sums[0] * reciprocal(sums[1]))


def _gap_sums(part: Part) -> dict[Any, Array]:
    """For each column: the weighted sum of its filled cells, their weight, and the number of empty ones."""
    sums = {}
    for label, rows in by_fold(part).items():
        fold = part.data.rows(rows)
        gaps = np.isnan(dense(fold.X))
        filled = (np.ones(len(rows)) if fold.weights is None else fold.weights) @ ~gaps
        sums[label] = np.array([gap_means(fold.X, fold.weights) * filled, filled, gaps.sum(axis=0)])
    return sums


def factors_by_fold(data: StreamedDataset, reader: Reader) -> dict[Any, RowFactor]:
    """Of [X, y − offset]. The pass is made once for each model and way of filling gaps."""
    means, loss = reader.features.means, reader.spec.loss
    key = (repr(reader.spec.model), None if means is None else means.tobytes(), loss.one_column_per_class)
    if key not in data.memo:
        data.memo[key] = data.reduce(partial(_factors, reader), partial(merged_by_fold, RowFactor.merged))
    factors: dict[Any, RowFactor] = data.memo[key]
    return factors


def _factors(reader: Reader, part: Part) -> dict[Any, RowFactor]:
    X, y, weights, offset = reader(part)
    y = y if offset is None else y - offset
    with np.errstate(over="ignore", invalid="ignore"):
        factors = {label: RowFactor.of(X, y, weights, rows) for label, rows in by_fold(part).items()}
    for factor in factors.values():
        if not (finite := np.isfinite(factor.triangle).all(axis=0)).all():
            part.data.check_finite()
            names = ["the weights", *map(repr, reader.spec.model.names(part.data.encoding.names)), "the target"]
            name = names[min(int(finite.argmin()), len(names) - 1)]
            raise DataError(f"from {part.data.row_name(0)} on, the squares of {name} overflow. Rescale the column.")
    return factors

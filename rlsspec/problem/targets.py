"""Targets as the numbers that a loss takes."""

from dataclasses import dataclass

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array
from rlsspec.spec.spec import Spec

_MOST_CLASSES = 1000
_MOST_CODED_ENTRIES = 200_000_000


@dataclass(frozen=True)
class Targets:
    values: Array  # (n, columns); classes are ±1, and an unlabelled row is 0
    classes: Array | None
    flat: bool  # whether results drop the axis of targets


def _classes(labels: Array) -> Array:
    try:
        classes = np.unique(labels)
    except TypeError:
        raise DataError("the class labels mix text and numbers. Use one kind throughout.") from None
    if len(classes) < 2:
        raise DataError(f"the target has only one class, {classes.tolist()[0]!r}. Classification needs at least two.")
    if len(classes) > _MOST_CLASSES or (classes.dtype.kind == "f" and len(classes) > 2 and (classes % 1).any()):
        raise DataError(
            f"the target has {len(classes):,} different values, which look continuous rather than like classes "
            f"(at most {_MOST_CLASSES:,}). Use a regression loss, or write the labels as text."
        )
    return classes


def code_targets(spec: Spec, data: Dataset, classes: Array | None = None) -> Targets:
    """`classes` are given when the rows are only part of a table, such as a fold."""
    y = data.y.reshape(len(data.y), -1)
    labelled = slice(None) if data.labelled is None else data.labelled
    if not spec.classifies:
        values = y if data.labelled is None else np.where(data.labelled[:, None], y, 0.0)
        if (unfit := spec.loss.check_targets(values)) is not None:
            row, column = np.argwhere(unfit[0])[0]
            raise DataError(f"{data.row_name(row)}: the target is {values[row, column]:g}, but {unfit[1]}.")
        return Targets(values, None, data.y.ndim == 1)
    if y.shape[1] > 1:
        raise DataError(f"classification takes one column of labels, but the target has {y.shape[1]}. Name only one.")
    classes = _classes(y[labelled, 0]) if classes is None else classes
    flat = len(classes) == 2 and not spec.loss.one_column_per_class
    if not flat and len(y) * len(classes) > _MOST_CODED_ENTRIES:
        raise DataError(
            f"the target has {len(classes):,} classes in {len(y):,} rows, and the two multiplied may be at most "
            f"{_MOST_CODED_ENTRIES:,}. Merge the rare classes, or fit a sample of the rows."
        )
    values = np.zeros(
        (len(y), 1 if flat else len(classes)), order="F"
    )  # as predictions are, so that row sums are quick
    values[labelled] = np.where(y[labelled] == (classes[1:] if flat else classes), 1.0, -1.0)
    return Targets(values, classes, flat)

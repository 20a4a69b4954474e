"""Scoring the predictions of a whole path on held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import Array
from rlsspec.spec.spec import Spec
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.none import NoLoss
from rlsspec.terms.losses.root_mean_squared import RootMeanSquared


@dataclass(frozen=True)
class Metric:
    """Scores come in parts, which are averaged over rows and folds before they are put together."""

    name: str
    loss: Loss
    classifies: bool

    @classmethod
    def of(cls, spec: Spec) -> Self:
        name = spec.select.metric if spec.select else "loss"
        if name in ("misclassification", "auc") and not spec.classifies:
            raise SpecError(f"select.metric: {name} scores classes, and this spec predicts numbers. Use mse or mae.")
        if name in ("mse", "mae") and spec.loss.classifies:
            raise SpecError(f"select.metric: {name} scores numbers, not classes. Use misclassification or auc.")
        return cls("mse" if name == "loss" and isinstance(spec.loss, NoLoss) else name, spec.loss, spec.classifies)

    @property
    def _is_root(self) -> bool:
        return self.name == "loss" and isinstance(self.loss, RootMeanSquared)

    def by_row(self, y: Array, f: Array) -> Array:
        """From y as (rows, targets) and f as (values, rows, targets), the parts as (values, rows, parts)."""
        if self.name == "misclassification":
            wrong = (f[..., 0] > 0) != (y[:, 0] > 0) if y.shape[1] == 1 else f.argmax(axis=2) != y.argmax(axis=1)
            return wrong[..., None].astype(float)
        if self._is_root:
            return np.square(y - f)
        stacked, y = f.reshape(-1, y.shape[1]), np.tile(y, (len(f), 1))
        if self.name == "loss":
            entries = self.loss.value(y, stacked)
        else:
            entries = np.abs(y - self.loss.mean(stacked)) ** (2 if self.name == "mse" else 1)
        return entries.reshape(*f.shape[:2], -1)

    def parts(self, y: Array, f: Array, weights: Array) -> Array:
        """The same, as weighted means over the rows: (values, parts)."""
        shares = weights / weights.sum()
        if self.name == "auc":
            return np.array([[_mean_auc(y, one, shares)] for one in f])
        if self.name == "loss" and not (self.loss.sums_over_rows or self._is_root):
            whole = self.loss.bind(y, shares[:, None], None)
            return np.array([[whole.value(one)] for one in f])
        with np.errstate(over="ignore"):
            return shares @ self.by_row(y, f)

    def total(self, parts: Array) -> Array:
        return (np.sqrt(parts) if self._is_root else parts).sum(axis=-1)


def _mean_auc(y: Array, f: Array, shares: Array) -> float:
    """With more than two classes, the mean over those present of each against the rest."""
    areas = []
    for positive, scores in zip(y.T > 0, f.T, strict=True):
        if positive.any() and not positive.all():
            ranks = np.unique(scores, return_inverse=True)[1]
            up, down = np.bincount(ranks, shares * positive), np.bincount(ranks, shares * ~positive)
            areas.append(up @ (np.cumsum(down) - down / 2) / (up.sum() * down.sum()))
    if not areas:
        raise DataError("its held-out rows are all of one class, which has no auc. Use fewer folds, or another metric.")
    return float(np.mean(areas))

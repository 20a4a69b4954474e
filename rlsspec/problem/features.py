"""From new rows of data to the model's output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.data.encoding import Encoding
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.problem.expansion import Expansion
from rlsspec.terms.model import Model


def gap_means(X: AnyMatrix, weights: Array | None) -> Array:
    """Each column's weighted mean over its filled cells; 0 if it has none."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    if isinstance(X, np.ndarray):
        gaps = np.isnan(X)
    else:
        gaps = X.copy()
        gaps.data = np.isnan(X.data).astype(float)
    filled = weights.sum() - weights @ gaps
    totals = weights @ fill_gaps(X, np.zeros(X.shape[1]))
    return np.divide(totals, filled, out=np.zeros_like(totals), where=filled > 1e-12 * weights.sum())


def fill_gaps(X: AnyMatrix, means: Array) -> AnyMatrix:
    if isinstance(X, np.ndarray):
        return np.where(np.isnan(X), means, X)
    X = X.tocsc(copy=True)
    X.data = np.where(np.isnan(X.data), np.repeat(means, np.diff(X.indptr)), X.data)
    return X


@dataclass(frozen=True, eq=False)
class Features:
    """All that was learnt about the inputs before solving."""

    encoding: Encoding
    model: Model
    means: Array | None = None  # what fills empty cells, under `missing: mean`
    kernel: Expansion | None = None

    def filled(self, encoded: AnyMatrix) -> AnyMatrix:
        return encoded if self.means is None else fill_gaps(encoded, self.means)

    def expand(self, encoded: AnyMatrix) -> AnyMatrix:
        """The matrix that multiplies the coefficients."""
        return (self.model.expand if self.kernel is None else self.kernel.columns)(self.filled(encoded))

    def output(self, encoded: AnyMatrix, coef: Array) -> Array:
        """model(x; w) for rows that are already encoded, and a matrix of coefficients."""
        if self.kernel is not None:
            return self.kernel.output(self.filled(encoded), coef)
        return self.expand(encoded) @ coef if self.model.needs_inputs else coef

    def encode(self, X: Any, offset: Any) -> tuple[AnyMatrix, Array | None]:
        if not self.model.needs_inputs:
            if X is not None:
                raise DataError("a signal model has no inputs. Call it without X to get the fitted signal.")
            return None, None if offset is None else np.asarray(offset, dtype=float)
        if X is None:
            raise DataError("X is missing. Pass the rows to predict for.")
        return self.encoding.transform(X, offset)

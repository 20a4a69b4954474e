"""The rows as a kernel or a graph sees them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array, dense, reciprocal, scaled
from rlsspec.linalg.moments import Moments, column_moments

_MOST_DENSIFIED_ENTRIES = 200_000_000
_NARROW = 100  # sparse rows with no more columns than this multiply faster when dense


def checked_moments(X: AnyMatrix, data: Dataset, names: Sequence[str], intercept: bool) -> Moments:
    moments = column_moments(X, data.weights, intercept)
    if not math.isfinite(np.add.reduce(moments.spread)):
        if not data.has_gaps:
            data.check_finite()
        name = names[int(np.isfinite(moments.spread).argmin())]
        raise DataError(f"column {name!r} holds values whose squares overflow (beyond about 1e150). Rescale it.")
    return moments


@dataclass(frozen=True, eq=False)
class InputScaling:
    """(x − shift)·factor, as dense or CSR rows."""

    shift: Array | None = None
    factor: Array | None = None

    @classmethod
    def standardising(cls, X: AnyMatrix, moments: Moments, for_distances: bool) -> InputScaling:
        stays_sparse = for_distances and not isinstance(X, np.ndarray)  # a shift changes no distance
        return cls(None if stays_sparse or not moments.mean.any() else moments.mean, reciprocal(moments.spread))

    def __call__(self, X: AnyMatrix) -> AnyMatrix:
        if not isinstance(X, np.ndarray):
            if self.shift is not None and X.shape[0] * X.shape[1] > _MOST_DENSIFIED_ENTRIES:
                raise DataError(
                    f"centring would fill in a sparse {X.shape[0]:,} × {X.shape[1]:,} matrix for the kernel. "
                    "Set `standardize: false` and scale the columns beforehand, or set `intercept: false`."
                )
            X = dense(X) if self.shift is not None or X.shape[1] <= _NARROW else X.tocsr()
        if self.shift is not None:
            X = X - self.shift
        return X if self.factor is None else scaled(X, self.factor)

"""Column means and spreads, in two passes and without a copy."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_chunks, dense

_FAR = 1e-3  # a variance below this share of the mean square is lost if the mean is taken out afterwards


@dataclass(frozen=True)
class Moments:
    mean: Array  # zeros when the columns are not centred
    spread: Array  # the root mean square about `mean`; exactly 0 for a constant column
    far: Indices  # columns whose mean dwarfs their spread, which must be centred before they are multiplied
    remainder: Array | None = None  # what a far column's mean lost in being rounded to a double


def _mean_square(X: AnyMatrix, shares: Array, uniform: bool) -> Array:
    if not isinstance(X, np.ndarray):
        return shares @ X.power(2)
    return np.einsum("ij,ij->j", X, X) / len(X) if uniform else np.einsum("i,ij,ij->j", shares, X, X)


def column_moments(X: AnyMatrix, weights: Array | None, centred: bool) -> Moments:
    rows, columns = X.shape
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        square = _mean_square(X, shares, weights is None)
        if not centred:
            return Moments(np.zeros(columns), np.sqrt(square), np.empty(0, dtype=np.intp))
        mean = shares @ X
        variance = square - mean * mean
        far = (variance < _FAR * square).nonzero()[0]
        remainder = np.zeros(columns)
        for chunk in column_chunks(far, rows):
            block = dense(X[:, chunk])
            origin = block[shares.argmax()]  # an actual value, so a constant column becomes exactly 0
            block = block - origin
            shift = shares @ block
            mean[chunk], variance[chunk] = origin + shift, _mean_square(block - shift, shares, weights is None)
            remainder[chunk] = (origin - mean[chunk]) + shift
    return Moments(mean, np.sqrt(variance), far, remainder if len(far) else None)

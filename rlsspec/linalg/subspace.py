"""Factorisations that decide how far a set of columns can be trusted to be independent."""

import numpy as np

from rlsspec.linalg.arrays import Array, reciprocal

ROUND_OFF = 1e-13  # columns that agree to this relative accuracy count as dependent
_CLEARLY_INDEPENDENT = 1e-10


class ScaledSvd:
    """The SVD of a matrix whose columns are divided by `norms`, less the directions that are only round-off.

    Directions are dropped only across a clear gap in the spectrum. When the singular values run smoothly
    into round-off nobody can tell which are real, and `ambiguous` is set.
    """

    def __init__(self, matrix: Array, norms: Array) -> None:
        self.norms = norms
        left, values, right = np.linalg.svd(matrix * reciprocal(norms), full_matrices=False)
        kept = values > ROUND_OFF * values.max(initial=0.0) / 8
        self.left, self.values, self.right = left[:, kept], values[kept], right[kept].T
        self.ambiguous = bool(kept.any() and not kept.all() and self.values[-1] < _CLEARLY_INDEPENDENT * values[0])

    def null_space(self) -> Array:
        complete, _ = np.linalg.qr(self.right, mode="complete")
        return complete[:, len(self.values) :] / np.where(self.norms > 0, self.norms, 1.0)[:, None]


def trusted_cholesky(gram: Array, largest_condition: float) -> Array | None:
    """The upper Cholesky factor, or None if the matrix, scaled to a unit diagonal, is conditioned worse than given."""
    from scipy.linalg import lapack

    scale = np.sqrt(np.abs(gram.diagonal()))
    if not scale.size or not scale.all():
        return None
    unit = gram / scale / scale[:, None]
    size = np.abs(unit).sum(axis=0).max()
    try:
        factor = np.linalg.cholesky(unit).T
    except np.linalg.LinAlgError:
        return None
    inverse_condition, _ = lapack.dpocon(factor, size)
    return factor * scale if inverse_condition * largest_condition >= 1 else None

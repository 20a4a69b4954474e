"""Squared distances between rows, by matrix products."""

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, dense

_CLOSE = 1e-3  # of the squared lengths: below this, ‖a‖² + ‖b‖² − 2a·b has lost three digits
_ENTRIES_A_CHUNK = 500_000


def squared_lengths(A: AnyMatrix) -> Array:
    return np.einsum("ij,ij->i", A, A) if isinstance(A, np.ndarray) else np.asarray(A.power(2).sum(axis=1)).ravel()


def paired_distances(A: AnyMatrix, left: Indices, B: AnyMatrix, right: Indices) -> Array:
    """‖A[left] − B[right]‖² for each pair, from the differences themselves."""
    width = A.shape[1] if isinstance(A, np.ndarray) else A.nnz // A.shape[0] + 1
    step, distances = max(1, _ENTRIES_A_CHUNK // width), np.empty(len(left))
    for start in range(0, len(left), step):
        part = slice(start, start + step)
        distances[part] = squared_lengths(A[left[part]] - B[right[part]])
    return distances


def squared_distances(A: AnyMatrix, B: AnyMatrix, lengths: Array) -> Array:
    """All pairs, each to about 1e-13 of itself. `lengths` are B's squared lengths."""
    sizes = squared_lengths(A)[:, None] + lengths
    distances = dense((-2 * A) @ B.T)
    distances += sizes
    sizes *= _CLOSE
    left, right = np.divmod(np.flatnonzero(distances < sizes), len(lengths))
    distances[left, right] = paired_distances(A, left, B, right)
    return distances

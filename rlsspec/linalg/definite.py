"""Checking and factoring symmetric matrices that should be positive semidefinite."""

import numpy as np

from rlsspec.errors import DataError
from rlsspec.linalg.arrays import EPS, Array, norm, reciprocal

_SINGLE = float(np.finfo(np.float32).eps)


def checked_kernel(K: Array) -> Array:
    """K made symmetric, and rid of negative eigenvalues that rounding to single precision explains. Others raise."""
    from scipy.linalg import lapack

    size, largest = len(K), float(max(K.max(), -K.min()))
    skew = np.abs(K - K.T)
    if skew.max() > 16 * _SINGLE * largest:
        i, j = divmod(int(skew.argmax()), size)
        raise DataError(
            f"model: the kernel matrix is not symmetric: entry ({i}, {j}) is {K[i, j]:g}, but ({j}, {i}) is "
            f"{K[j, i]:g}. Give the kernel between the training rows, in the same order both ways."
        )
    K = K + K.T
    K /= 2
    trial, total = skew, norm(K) + 8 * size**0.5 * largest
    trial[...] = K
    trial.flat[:: size + 1] += 4 * EPS * total
    if not largest or lapack.dpotrf(trial.T, overwrite_a=True, clean=False)[1] == 0:
        return K
    values, vectors = np.linalg.eigh(K)
    if values[0] < -_SINGLE * total:
        raise DataError(
            f"model: the kernel matrix is not positive semidefinite: it has the eigenvalue {values[0]:.6g} (the "
            f"largest is {values[-1]:.6g}), so the objective has no minimum. Use a valid kernel, or add "
            f"{-values[0]:.3g} or more to the diagonal."
        )
    lift = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return K + lift @ lift.T


def eigen_basis(K: Array, floor: float = 4 * EPS) -> tuple[Array, Array]:
    """Φ and T with K = ΦΦᵀ and K·T = Φ, less the eigenvalues below `floor` times the largest. One always stays."""
    values, vectors = np.linalg.eigh(K)
    kept = values > floor * values[-1]
    kept[-1] = True
    roots = np.sqrt(np.maximum(values[kept], 0.0))
    return vectors[:, kept] * roots, vectors[:, kept] * reciprocal(roots)


def orthonormal_basis(K: Array, floor: float) -> tuple[Array, Array]:
    """The same, with TᵀKT = I to the accuracy of K's entries, which is finer than that of its eigenvalues."""
    K = (K + K.T) / 2
    factor, lift = eigen_basis(K, floor)
    if not lift.any():
        return factor, lift
    factor = K @ lift
    correction = np.linalg.inv(np.linalg.cholesky(lift.T @ factor)).T
    return factor @ correction, lift @ correction


def gram_root(gram: Array) -> Array:
    """R with RᵀR = gram, as accurate in a small column as in a large one."""
    scale = np.sqrt(np.maximum(gram.diagonal(), 0.0))
    inverse = reciprocal(scale)
    return eigen_basis(gram * inverse * inverse[:, None])[0].T * scale

"""Checking and factoring symmetric matrices that should be positive semidefinite."""

import numpy as np

from rlsspec.errors import DataError
from rlsspec.linalg.arrays import EPS, Array, norm, reciprocal

LARGEST_KERNEL_VALUE = 1e140
_SINGLE = float(np.finfo(np.float32).eps)
_OWN_SHARE = 1e-2  # no rounding explains a flaw this large beside the diagonal of the rows that it lies in


def checked_kernel(K: Array) -> tuple[Array, float]:
    """K made symmetric and rid of negative eigenvalues, and the most that one rose by.

    A flaw that rounding to single precision does not explain raises.
    """
    from scipy.linalg import lapack

    size, largest = len(K), float(max(K.max(), -K.min()))
    if not largest < LARGEST_KERNEL_VALUE:
        raise DataError(f"model: the kernel's values reach {largest:.3g}, and their squares overflow. Rescale them.")
    skew, roots = np.abs(K - K.T), np.sqrt(np.abs(K.diagonal()))
    i, j = divmod(int(skew.argmax()), size)
    if skew[i, j] > np.clip(_OWN_SHARE * roots[i] * roots[j], 1e3 * EPS * largest, 16 * _SINGLE * largest):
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
        return K, 0.0
    values, vectors = np.linalg.eigh(K)
    negative, directions = values[values < 0], vectors[:, values < 0]
    explained = np.clip(_OWN_SHARE * roots**2 @ directions**2, 1e3 * EPS * total, _SINGLE * total)
    if (negative < -explained).any():
        raise DataError(
            f"model: the kernel matrix is not positive semidefinite: it has the eigenvalue {values[0]:.6g} (the "
            f"largest is {values[-1]:.6g}), so the objective has no minimum. Use a valid kernel, or add "
            f"{-1.01 * values[0]:.3g} or more to the diagonal."
        )
    lift = directions * np.sqrt(-negative)
    return K + lift @ lift.T, -float(values[0]) if values[0] < -1e3 * EPS * total else 0.0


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

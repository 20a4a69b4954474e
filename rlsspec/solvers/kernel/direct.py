"""Solving (S·K + ridge)·w = g by a dense factorisation. `KernelSystem` refines the answers."""

from collections.abc import Callable

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.kernel_design import KernelDesign, cache_bytes
from rlsspec.linalg.threads import serial_blas
from rlsspec.solvers.kernel.curvature import Curvature

Inverse = Callable[[Array], Array]

_SINGLE_CONDITION = 1e7  # by the trace; up to this, each pass with a single precision factor gains a digit or more
_SINGLE_FROM = 800  # rows
_ENTRIES_A_RUN = 200_000


def single_may_do(design: KernelDesign, curvature: Curvature, ridge: float) -> bool:
    trace = float(curvature.rows[:, 0] @ design.diagonal)
    return not curvature.graphs and len(curvature.active) >= _SINGLE_FROM and trace <= _SINGLE_CONDITION * ridge


def direct_flops(design: KernelDesign, curvature: Curvature, single: bool, columns: int) -> float:
    """Infinite if there is no such method, or no room for it."""
    size = design.size if curvature.graphs else len(curvature.active)
    if curvature.linked > 1 or 8 * size**2 > cache_bytes():
        return np.inf
    factoring = 2 / 3 if curvature.graphs else 1 / 6 if single else 1 / 3
    return size**2 * (factoring * size + 100 + 6 * columns)


def direct_inverse(design: KernelDesign, curvature: Curvature, ridge: float, single: bool) -> Inverse | None:
    """None if round-off swamps the ridge."""
    return _by_lu(design, curvature, ridge) if curvature.graphs else _by_cholesky(design, curvature, ridge, single)


def _by_lu(design: KernelDesign, curvature: Curvature, ridge: float) -> Inverse | None:
    from scipy.linalg import lapack

    system = np.empty(design.shape, order="F")
    for start in range(0, design.size, 64):
        run = slice(start, start + 64)
        system[:, run] = curvature.apply(np.ascontiguousarray(design.block(run).T))
    system[np.diag_indices(design.size)] += ridge
    with serial_blas(design.size**3):
        factor, pivots, failed = lapack.dgetrf(system, overwrite_a=True)

    def inverse(g: Array) -> Array:
        with serial_blas(g.size * len(g)):
            return lapack.dgetrs(factor, pivots, g)[0]

    return None if failed else inverse


def _by_cholesky(design: KernelDesign, curvature: Curvature, ridge: float, single: bool) -> Inverse | None:
    """With S = RᵀR on the rows that have curvature, the system is RKRᵀ + ridge. An intercept centres K."""
    from scipy.linalg import lapack

    active = np.flatnonzero(curvature.rows[:, 0] * design.diagonal.max() > 1e-12 * ridge)
    if not (size := len(active)):
        return lambda g: g / ridge
    weights = curvature.rows[active]
    roots, shares, whole = np.sqrt(weights / ridge), weights / weights.sum(), size == design.size
    means = np.zeros((size, 1))
    if curvature.intercept:
        spread = np.zeros((design.size, 1))
        spread[active] = shares
        means = design.multiply(spread)[active]
        means -= np.vdot(shares, means) / 2
    system = np.zeros((size, size), np.float32 if single else float)
    step = max(16, _ENTRIES_A_RUN // size)
    for start in range(0, size, step):
        run, left = slice(start, start + step), slice(start + step)
        block = design.block(run, left) if whole else design.block(active[run], active[left])
        if curvature.intercept:
            block = block - means[run] - means[left].T
        np.multiply(block * roots[run], roots[left].T, out=system[run, left], casting="same_kind")
    system.flat[:: size + 1] += 1
    factorise, solve = lapack.get_lapack_funcs(("potrf", "potrs"), (system,))
    with serial_blas(size**3 / 3):
        factor, failed = factorise(system.T, overwrite_a=True, clean=False)

    def inverse(g: Array) -> Array:
        w = g / ridge
        w[active] = shares * w[active].sum(axis=0) * curvature.intercept  # all that lies outside the range of S
        target = (g[active] / ridge - w[active]) / roots
        if w.any():
            image = design.multiply(w)[active]
            target -= roots * (image - shares.T @ image * curvature.intercept)
        unit = np.abs(target).max(axis=0) + 1e-300  # single precision has a narrow range
        with serial_blas(target.size * size):
            step = roots * unit * solve(factor, (target / unit).astype(factor.dtype))[0]
        w[active] += step - shares * step.sum(axis=0) * curvature.intercept
        return w

    return None if failed else inverse

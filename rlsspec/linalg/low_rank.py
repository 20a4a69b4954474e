"""A few rows whose kernels span most of the others'."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, Array, Indices
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.linalg.threads import serial_blas

_PIVOTS_A_ROUND = 64


def pivoted_cholesky(K: Array, floor: float, overwrite: bool = False) -> tuple[Array, Indices]:
    """A lower trapezoid L and an order with K[order][:, order] ≈ LLᵀ, up to a remainder whose diagonal is ≤ floor."""
    from scipy.linalg import lapack

    with serial_blas(len(K) ** 3 / 3):
        factor, order, rank, _ = lapack.dpstrf(K.T, tol=floor, lower=True, overwrite_a=overwrite)
    return np.tril(factor[:, :rank]), order.astype(np.intp) - 1


def partial_factor(
    design: KernelDesign, rank: int, seed: int = 0, first: Indices | None = None, among: Indices | None = None
) -> tuple[Array, Indices]:
    """Φ with ΦΦᵀ just below K, and its pivots: `first`, then rows drawn by how much of them is still unexplained.

    With `among`, K is the block of those rows alone.
    """
    rng = np.random.default_rng(seed)
    rows = np.arange(design.size) if among is None else among
    left = design.diagonal[rows]
    floor = 100 * EPS * left.max()
    factor, pivots = np.empty((rank, len(rows))), list[int]()
    while (done := len(pivots)) < rank and (open_rows := np.flatnonzero(left > floor)).size:
        check_clock()
        count = min(rank - done, _PIVOTS_A_ROUND, max(8, done))
        if first is not None and not done:
            drawn, first = first[:rank], None
        else:
            drawn = np.unique(rng.choice(open_rows, count, p=left[open_rows] / left[open_rows].sum()))
        rest = (
            design.block(rows[drawn], slice(None) if among is None else among) - factor[:done, drawn].T @ factor[:done]
        )
        # A pivot far smaller than the rows that it is to explain would magnify round-off.
        corner, order = pivoted_cholesky(rest[:, drawn], max(floor, 1e-4 * left[drawn].max()))
        taken = order[: corner.shape[1]]
        new = factor[done : done + len(taken)]
        new[...] = np.linalg.inv(corner[: len(taken)]) @ rest[taken]
        left = left - np.einsum("ij,ij->j", new, new)
        left[drawn[taken] if len(taken) else drawn] = 0.0
        pivots += drawn[taken].tolist()
    return factor[: len(pivots)].T, rows[pivots]

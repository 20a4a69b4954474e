"""The small eigenproblems behind a step on one group."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, Indices, reciprocal
from rlsspec.solvers.coordinate.stored import StoredColumns


def _hessians(stored: StoredColumns, members: Indices, weights: Array, means: Array) -> Array:
    """For each row of `members`, the weighted Gram matrix of those columns less their means."""
    weights = np.broadcast_to(weights, stored.rows)
    if not stored.is_sparse:
        block = (stored.matrix.T[members] - means[:, :, None]) * np.sqrt(weights)
        return block @ block.transpose(0, 2, 1)
    size = members.shape[1]
    if size > len(members):
        grams = np.array(
            [(stored.matrix[:, row].T @ (stored.matrix[:, row] * weights[:, None])).toarray() for row in members]
        )
    else:
        grams, parts = np.empty((len(members), size, size)), [stored.matrix[:, column] for column in members.T]
        for i, k in zip(*np.triu_indices(size), strict=True):
            grams[:, i, k] = grams[:, k, i] = weights @ parts[i].multiply(parts[k])
    return grams - weights.sum() * means[:, :, None] * means[:, None, :]


def group_spectra(
    stored: StoredColumns, firsts: Indices, sizes: Indices, weights: Array, means: Array, exact: bool, spectrum: Array
) -> Array:
    """Fill the groups' rows of `spectrum`, and return their bases end to end.

    If not `exact` there are no bases, and the spectrum is a multiple of the Hessian's diagonal that lies above it.
    `firsts`, `means` and `spectrum` count columns without the intercept.
    """
    targets = spectrum.shape[1]
    ends = np.cumsum(targets * sizes**2)
    bases = np.empty(ends[-1] if exact and len(ends) else 0)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        step = max(1, 4_000_000 // (size * (size if stored.is_sparse else max(size, stored.rows))))
        for groups in np.split(alike, range(step, len(alike), step)):
            check_clock()
            members = firsts[groups, None] + np.arange(size)
            for t in range(targets):
                if t < weights.shape[1]:
                    hessians = _hessians(stored, members + stored.lead, weights[:, t], means[members, t])
                    values, vectors = _decomposed(hessians, exact)
                spectrum[members, t] = values
                if exact:
                    starts = ends[groups, None] - (targets - t) * size**2
                    bases[starts + np.arange(size**2)] = vectors.transpose(0, 2, 1).reshape(len(groups), -1)
    return bases


def _decomposed(hessians: Array, exact: bool) -> tuple[Array, Array]:
    if exact:
        values, vectors = np.linalg.eigh(hessians)
        return np.maximum(values, 0.0) + 1e-14 * np.abs(values[:, -1:]), vectors
    diagonal = np.maximum(np.einsum("gii->gi", hessians), 0.0)
    scale = reciprocal(np.sqrt(diagonal))
    return diagonal * np.linalg.eigvalsh(hessians * scale[:, :, None] * scale[:, None, :])[:, -1:], hessians

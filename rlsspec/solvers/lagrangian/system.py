"""The Newton system: a small multiple of the identity, plus Aᵀ·bend·A for each term."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from rlsspec.linalg.arrays import AnyMatrix, Array, dense
from rlsspec.linalg.graph_differences import definite_factor
from rlsspec.linalg.threads import serial_blas
from rlsspec.solvers.lagrangian.bends import Bend
from rlsspec.solvers.lagrangian.envelope import Envelope

_STALE = 0.03  # a smooth loss's Hessian is kept until its rows' curvatures have moved by this share


def _rows(matrix: AnyMatrix, bend: Bend) -> Iterator[tuple[AnyMatrix, Array]]:
    """Pairs (rows, weights) whose rowsᵀ·diag(weights)·rows add up to matrixᵀ·bend·matrix."""
    used = np.flatnonzero(bend.diagonal)
    if len(used):
        yield (matrix, bend.diagonal) if len(used) == len(bend.diagonal) else (matrix[used], bend.diagonal[used])
    if len(bend.factors) == 1:
        yield (bend.direction @ matrix)[None, :], bend.factors
    elif len(groups := np.flatnonzero(bend.factors)):
        shape, entries = (len(bend.factors), len(bend.labels)), np.arange(len(bend.labels))
        if isinstance(matrix, np.ndarray):
            sums = np.zeros(shape)
            sums[bend.labels, entries] = bend.direction
        else:
            sums = sparse.csr_array((bend.direction, (bend.labels, entries)), shape)
        yield sums[groups] @ matrix, bend.factors[groups]


def _gram(rows: AnyMatrix, weights: Array) -> AnyMatrix:
    if isinstance(rows, np.ndarray) and rows.size > 20_000 and weights.min() > 0:
        rows = rows * np.sqrt(weights)[:, None]
        return rows.T @ rows
    return (rows * weights[:, None]).T @ rows


class DenseSystem:
    """For a few thousand unknowns at most."""

    def __init__(self, terms: Sequence[Envelope]) -> None:
        self._terms, self._kept = terms, dict[int, tuple[Array, AnyMatrix]]()

    def _part(self, index: int, term: Envelope) -> AnyMatrix:
        bend = term.bend()
        if index in self._kept and not len(bend.factors):
            old, part = self._kept[index]
            if np.abs(bend.diagonal - old).sum() <= (_STALE * old.sum() if term.smooth else 0.0):
                return part
        part = sum(dense(_gram(*pair)) for pair in _rows(term.matrix, bend))
        self._kept[index] = (np.full(1, np.nan) if len(bend.factors) else bend.diagonal), part
        return part

    def solve(self, damping: float, target: Array) -> Array:
        hessian = damping * np.eye(len(target))
        for index, term in enumerate(self._terms):
            hessian += self._part(index, term)
        return np.linalg.solve(hessian, target)


class WideSystem:
    """A sparse matrix plus a few dense rows, by Woodbury's identity."""

    def __init__(self, terms: Sequence[Envelope]) -> None:
        self._terms = terms

    def solve(self, damping: float, target: Array) -> Array:
        base, blocks = sparse.eye_array(len(target), format="csr") * damping, []
        for term in self._terms:
            for rows, weights in _rows(term.matrix, term.bend()):
                if isinstance(rows, np.ndarray):
                    blocks.append((rows * np.sqrt(np.abs(weights))[:, None], np.sign(weights)))
                else:
                    base = base + _gram(rows, weights)
        rows = np.vstack([target.T, *(rows for rows, _ in blocks)])
        with serial_blas():
            diagonal = base.nnz == len(target)
            solved = rows.T / base.diagonal()[:, None] if diagonal else definite_factor(base).solve(rows.T)
        if not blocks:
            return solved
        products = rows[1:] @ solved
        capacitance = products[:, 1:] + np.diag(np.concatenate([signs for _, signs in blocks]))
        return solved[:, :1] - solved[:, 1:] @ np.linalg.solve(capacitance, products[:, :1])

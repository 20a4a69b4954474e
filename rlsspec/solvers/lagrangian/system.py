"""The Newton system on some of the unknowns: a small multiple of the identity, plus Aᵀ·bend·A for each term."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, dense
from rlsspec.linalg.graph_differences import definite_factor
from rlsspec.linalg.threads import serial_blas
from rlsspec.solvers.lagrangian.envelope import Envelope
from rlsspec.solvers.solver import SolverFailure

ALL_DENSE = 150  # unknowns, up to which SciPy's overhead outweighs what sparsity saves
_LARGEST, _MOST_DENSE_ENTRIES = 4000, 1e8
_STALE = 0.03  # a smooth loss's Hessian is kept until its rows' curvatures have moved by this share


def _is_wide(unknowns: int, dense_rows: int) -> bool:
    return unknowns > max(ALL_DENSE, 1.5 * dense_rows)


def why_too_large(unknowns: int, dense_rows: int) -> str | None:
    fits = min(unknowns, dense_rows) <= _LARGEST and unknowns * dense_rows <= _MOST_DENSE_ENTRIES
    if fits or unknowns <= min(_LARGEST, 1.5 * dense_rows):
        return None
    return f"works on {_LARGEST:,} columns at most, or on that many rows and {_MOST_DENSE_ENTRIES:,.0f} entries"


class _Part:
    """One term, on the free unknowns and the rows that see them."""

    def __init__(self, term: Envelope, free: Indices, as_dense: bool) -> None:
        self._term, self._seen = term, np.arange(term.matrix.shape[0])
        self.matrix = term.matrix if len(free) == term.matrix.shape[1] else term.matrix[:, free]
        if not isinstance(self.matrix, np.ndarray):
            self._seen = np.flatnonzero(np.diff(self.matrix.indptr))
            self.matrix = self.matrix[self._seen]
            if as_dense or (len(free) <= ALL_DENSE and len(self._seen) <= 10 * ALL_DENSE):
                self.matrix = dense(self.matrix)
        self._kept: tuple[Array, Array] | None = None

    def rows(self) -> Iterator[tuple[AnyMatrix, Array]]:
        """Pairs whose rowsᵀ·diag(weights)·rows add up to its Hessian."""
        bend, matrix = self._term.bend(), self.matrix
        diagonal = bend.diagonal[self._seen]
        if len(used := np.flatnonzero(diagonal)):
            yield (matrix, diagonal) if len(used) == len(diagonal) else (matrix[used], diagonal[used])
        if len(bend.factors) == 1:
            yield (bend.direction[self._seen] @ matrix)[None, :], bend.factors
        elif len(groups := np.flatnonzero(bend.factors)):
            shape, places = (len(bend.factors), len(diagonal)), (bend.labels[self._seen], np.arange(len(diagonal)))
            if isinstance(matrix, np.ndarray):
                sums = np.zeros(shape)
                sums[places] = bend.direction[self._seen]
            else:
                sums = sparse.csr_array((bend.direction[self._seen], places), shape)
            yield sums[groups] @ matrix, bend.factors[groups]

    def hessian(self) -> Array | int:
        if not self._term.smooth:
            return sum(dense(_gram(*pair)) for pair in self.rows())
        curvature = self._term.bend().diagonal
        if self._kept is None or np.abs(curvature - self._kept[0]).sum() > _STALE * self._kept[0].sum():
            self._kept = curvature, np.asarray(sum(dense(_gram(*pair)) for pair in self.rows()))
        return self._kept[1]


def _gram(rows: AnyMatrix, weights: Array) -> AnyMatrix:
    if isinstance(rows, np.ndarray) and rows.size > 20_000 and weights.min() > 0:
        rows = rows * np.sqrt(weights)[:, None]
        return rows.T @ rows
    return (rows * weights[:, None]).T @ rows


class System:
    def __init__(self, terms: Sequence[Envelope], free: Indices, dense_rows: int) -> None:
        """The first term is the loss."""
        if reason := why_too_large(len(free) - 1, dense_rows):  # the intercept does not count
            raise SolverFailure(reason)
        self.free, self._wide = free, _is_wide(len(free), dense_rows)
        self._parts = [_Part(term, free, self._wide and term is terms[0]) for term in terms]

    def solve(self, damping: float, target: Array) -> Array:
        """The other unknowns stay at 0."""
        solution = np.zeros_like(target)
        solution[self.free] = (self._by_woodbury if self._wide else self._directly)(damping, target[self.free])
        return solution

    def _directly(self, damping: float, target: Array) -> Array:
        hessian = damping * np.eye(len(target))
        for part in self._parts:
            hessian += part.hessian()
        return np.linalg.solve(hessian, target)

    def _by_woodbury(self, damping: float, target: Array) -> Array:
        """For a sparse matrix plus a few dense rows."""
        base, blocks = sparse.eye_array(len(target), format="csr") * damping, []
        for part in self._parts:
            for rows, weights in part.rows():
                if isinstance(rows, np.ndarray):
                    blocks.append((rows * np.sqrt(np.abs(weights))[:, None], np.sign(weights)))
                else:
                    base = base + _gram(rows, weights)
        rows = np.vstack([target.T, *(rows for rows, _ in blocks)])
        with serial_blas(base.nnz * len(rows)):
            diagonal = base.nnz == len(target)
            solved = rows.T / base.diagonal()[:, None] if diagonal else definite_factor(base).solve(rows.T)
        if not blocks:
            return solved
        products = rows[1:] @ solved
        capacitance = products[:, 1:] + np.diag(np.concatenate([signs for _, signs in blocks]))
        return solved[:, :1] - solved[:, 1:] @ np.linalg.solve(capacitance, products[:, :1])

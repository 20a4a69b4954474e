"""One target's problem on an explicit matrix, and its restriction to some rows and columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_norms, dense
from rlsspec.solvers.piecewise.hinges import Hinges
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.pieces import Pieces


class Point(NamedTuple):
    coef: Array
    intercept: float
    duals: Array  # one for each row


@dataclass(frozen=True, eq=False)
class Target:
    """Minimise Σ pieces(matrix·coef + intercept) + box(coef). Every array is flat and of full length."""

    matrix: AnyMatrix  # dense, or CSR
    pieces: Pieces
    box: ElasticBox
    intercept: bool

    @cached_property
    def far(self) -> float:
        """A distance far beyond the spread of most kinks."""
        kinks = self.pieces.kink[self.pieces.low < self.pieces.high]
        spread = np.abs(kinks - np.median(kinks)) if len(kinks) else kinks
        return 100 * float(np.median(spread[spread > 0])) if spread.any() else 1e150

    def predictions(self, point: Point) -> Array:
        return self.matrix @ point.coef + point.intercept

    def origin(self) -> Point:
        rows, columns = self.matrix.shape
        return Point(self.box.clip(np.zeros(columns)), 0.0, np.zeros(rows))

    def pieces_at(self, rows: Indices, factor: float = 1.0) -> Pieces:
        pieces = self.pieces
        return Pieces(factor * pieces.low[rows], factor * pieces.high[rows], pieces.kink[rows], pieces.epsilon)

    def sampled(self, size: int) -> Target:
        rows = self.matrix.shape[0]
        picked = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
        return replace(self, matrix=self.matrix[picked], pieces=self.pieces_at(picked, rows / size))

    def restricted(self, rows: Indices, columns: Indices, slopes: Array) -> Hinges:
        """The other columns are held at 0. The other rows keep their `slopes`, which are 0 on the chosen rows.

        Those rows become one last row, max(0, Σ slope·(z − kink)): it never exceeds their loss, and unlike the
        linear sum it leaves the problem bounded. The intercept is the last column.
        """
        count, pieces, box = len(rows), self.pieces_at(rows), self.box.rows(columns)
        matrix = self._block(rows, columns, slopes)
        epsilon, on_rows, on_columns = pieces.epsilon, np.arange(count), count + 1 + np.arange(len(columns))
        groups: list[tuple[Array | float, ...]] = [(on_rows, pieces.low, pieces.high, pieces.kink)]
        if epsilon:
            groups = [(on_rows, pieces.low, 0, pieces.kink - epsilon), (on_rows, 0, pieces.high, pieces.kink + epsilon)]
        lump_kink = slopes @ self.pieces.kink + epsilon * np.abs(slopes).sum()
        groups += [(np.array([count]), 0, float(slopes.any()), lump_kink), (on_columns, -box.l1, box.l1, 0)]
        if box.has_bounds:
            # A hinge steeper than any pull on its coefficient holds a bound exactly.
            steepest = np.append(np.maximum(-pieces.low, pieces.high), 1.0)
            pull = (steepest @ abs(matrix))[: len(columns)] + box.l1 + box.l2 * np.abs(box.clip(np.zeros(len(columns))))
            wall = 2 * np.where(pull > 0, pull, 1.0)
            groups += [(on_columns, -wall, 0, box.lower), (on_columns, 0, wall, box.upper)]
        places, low, high, kink = map(np.concatenate, zip(*(np.broadcast_arrays(*g) for g in groups), strict=True))
        real = (low < high) & np.isfinite(kink)
        ridge = np.append(box.l2, 0.0) if self.intercept else box.l2
        return Hinges(matrix, ridge, places[real], Pieces(low[real], high[real], kink[real]), self.far)

    def _block(self, rows: Indices, columns: Indices, slopes: Array) -> AnyMatrix:
        block = self.matrix if len(rows) == self.matrix.shape[0] else self.matrix[rows]
        block = block if len(columns) == block.shape[1] else block[:, columns]
        lump = (slopes @ self.matrix)[columns] if slopes.any() else np.zeros(len(columns))
        ones = np.append(np.ones(len(rows)), slopes.sum())[:, None][:, : int(self.intercept)]
        entries = len(rows) * len(columns)
        if isinstance(block, np.ndarray) or entries < 100_000 or block.nnz > 0.1 * entries:
            matrix = np.empty((len(ones), len(columns) + self.intercept))
            matrix[:-1, : len(columns)], matrix[-1, : len(columns)], matrix[:, len(columns) :] = (
                dense(block),
                lump,
                ones,
            )
            return matrix
        from scipy import sparse

        return sparse.hstack([sparse.vstack([block, sparse.csr_array(lump[None, :])]), ones], format="csr")

    def rotated(self) -> tuple[Target, Indices, Indices, Array]:
        """Under a ridge alone, the same problem with its penalised columns turned into one for each row.

        Also the free columns, which come first, the penalised ones, and the map back to those.
        """
        ridge, rows = self.box.l2, self.matrix.shape[0]
        used = column_norms(self.matrix) > 0
        free, penalised = np.flatnonzero(used & (ridge == 0)), np.flatnonzero(used & (ridge > 0))
        roots = np.sqrt(ridge[penalised])[:, None]
        basis, triangle = np.linalg.qr(dense(self.matrix[:, penalised]).T / roots)
        matrix = np.hstack([dense(self.matrix[:, free]).reshape(rows, len(free)), triangle.T])
        l2 = np.append(np.zeros(len(free)), np.ones(len(triangle)))
        box = ElasticBox(np.zeros_like(l2), l2, np.full_like(l2, -np.inf), np.full_like(l2, np.inf))
        return replace(self, matrix=matrix, box=box), free, penalised, basis / roots

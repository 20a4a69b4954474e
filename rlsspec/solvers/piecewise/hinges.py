"""The form that the interior point method and the exact finish work on."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices
from rlsspec.terms.functions.pieces import Pieces


@dataclass(frozen=True, eq=False)
class Hinges:
    """Minimise Σ ridge·x²/2 plus a sum of hinges, each on one entry of the stack [matrix·x, x].

    A loss puts one or two on each row. A lasso or a bound puts one on a coefficient.
    """

    matrix: AnyMatrix
    ridge: Array
    places: Indices  # in the stack
    pieces: Pieces  # one entry for each place, with low < high and no epsilon
    far: float  # a row further than this from its kink is a gross outlier

    def apply(self, x: Array) -> Array:
        return np.concatenate([self.matrix @ x, x])[self.places]

    def size(self, x: Array, z: Array) -> float:
        """The objective with gross outliers capped, since they add to it without moving the answer."""
        caps = np.where(self.places < self.matrix.shape[0], self.far * (self.pieces.high - self.pieces.low), np.inf)
        return float(np.minimum(self.pieces.value(z), caps).sum() + self.ridge @ x**2 / 2)

    def totals(self, values: Array) -> tuple[Array, Array]:
        """Values given for the hinges, summed for each row and for each coefficient."""
        rows, columns = self.matrix.shape
        stack = np.bincount(self.places, values, rows + columns)
        return stack[:rows], stack[rows:]

    def adjoint(self, u: Array) -> Array:
        on_rows, on_coefficients = self.totals(u)
        return on_rows @ self.matrix + on_coefficients

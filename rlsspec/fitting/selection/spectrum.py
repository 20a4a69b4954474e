"""Ridge regression at every lambda from one decomposition."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, dense, reciprocal
from rlsspec.linalg.subspace import ROUND_OFF

_GRAM_CONDITION = 1e7  # up to this, a Gram matrix's eigenvectors give results to about 1e-9
_HIGH_LEVERAGE = 1e-5  # nearer to 1 than this, a leverage is not subtracted from it


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Of ‖b − F·t − B·z‖² + λ‖z‖², where F's columns are orthonormal, and B's are orthogonal to them.

    BBᵀ = U·diag(values)·Uᵀ. U is kept as the product `left`·`right`, since forming it costs the most.
    """

    b: Array
    free: Array  # F
    values: Array
    left: Array
    right: Array | None = None

    def expand(self, z: Array) -> Array:
        """U·z."""
        return self.left @ (z if self.right is None else self.right @ z)

    def _reduce(self, v: Array) -> Array:
        return self.left.T @ v if self.right is None else self.right.T @ (self.left.T @ v)

    def _outside(self, v: Array) -> Array:
        """What no lambda can fit of v."""
        if self.is_complete:
            return np.zeros_like(v)
        for _ in range(2):
            v = v - self.free @ (self.free.T @ v)
            v -= self.expand(self._reduce(v))
        return v

    @property
    def is_complete(self) -> bool:
        return self.free.shape[1] + len(self.values) >= len(self.b)

    @cached_property
    def coordinates(self) -> Array:
        """Uᵀb."""
        return self._reduce(self.b - self.free @ (self.free.T @ self.b))

    @cached_property
    def unexplained(self) -> Array:
        return self._outside(self.b)

    def shrinkage(self, lambdas: Array) -> Array:
        """The share of each coordinate that stays in the residual, as (coordinates, lambdas)."""
        return lambdas * reciprocal(self.values[:, None] + lambdas) + (self.values[:, None] + lambdas == 0)

    def _combined(self, shares: Array) -> Array:
        """U·diag(shares)·Uᵀb for each column of shares, as (lambdas, rows, targets)."""
        count, (rows, targets) = shares.shape[1], self.b.shape
        z = (shares[:, :, None] * self.coordinates[:, None, :]).reshape(len(shares), count * targets)
        return self.expand(z).reshape(rows, count, targets).transpose(1, 0, 2)

    def residuals(self, lambdas: Array) -> Array:
        return self._combined(self.shrinkage(lambdas)) + self.unexplained

    def leverage_sums(self, lambdas: Array, rows: int) -> Array:
        """The total leverage of the first rows."""
        kept = 1 - self.shrinkage(lambdas)
        if rows == len(self.b):
            return self.free.shape[1] + kept.sum(axis=0)
        return np.square(self.free[:rows]).sum() + self._left_over[0][:rows].sum(axis=0) @ kept

    @cached_property
    def _left_over(self) -> tuple[Array, Array, Array]:
        """U², and each row's 1 − leverage and residual at lambda 0. Both are exactly 0 where it is fitted exactly."""
        squares = self.left**2 if self.right is None else np.square(product := self.left @ self.right, out=product)
        if self.is_complete:
            return squares, np.zeros(len(self.b)), self.unexplained
        slack, residual = (
            1 - squares @ np.ones(squares.shape[1]) - np.square(self.free).sum(axis=1),
            self.unexplained.copy(),
        )
        if len(high := np.flatnonzero(slack < _HIGH_LEVERAGE)):
            units = np.zeros((len(slack), len(high)))
            units[high, np.arange(len(high))] = 1.0
            outside = self._outside(units)
            outside[:, column_norms(outside) < 100 * ROUND_OFF] = 0.0
            slack[high], residual[high] = column_norms(outside) ** 2, outside.T @ self.unexplained
        return squares, slack, residual

    def left_out_residuals(self, lambdas: Array) -> Array:
        """Each row's residual under the fit without it: r/(1 − leverage). NaN for a row that F alone fits exactly."""
        squares, slack, residual = self._left_over
        # Where a row is fitted exactly at lambda 0, lambda cancels, and so the limit at 0 comes out as well.
        inverses = 1 / (self.values[:, None] + np.maximum(lambdas, ROUND_OFF**2 * self.values.max(initial=1e-200)))
        factors = np.where(slack > 0, lambdas[:, None], 1.0)
        above = factors[..., None] * self._combined(inverses) + residual
        below = factors * (squares @ inverses).T + slack
        exact = np.flatnonzero(slack == 0)
        below[:, exact[squares[exact].sum(axis=1) < ROUND_OFF**1.5]] = np.nan
        return above / below[..., None]


def orthonormal(columns: Array) -> Array:
    left, values, _ = np.linalg.svd(columns * reciprocal(column_norms(columns)), full_matrices=False)
    return left[:, values > ROUND_OFF * values.max(initial=0.0)]


def from_kernel(gram: Array, free: Array, b: Array) -> Spectrum:
    """From BBᵀ for a B that need not be orthogonal to F yet. `gram` is overwritten."""
    if count := free.shape[1]:
        across = gram @ free
        inside = free.T @ across
        # F's own directions are sent below 0, so that they cannot mix with B's null space.
        depth = float(np.abs(gram.diagonal()).mean()) or 1.0
        half = across - free @ (inside - depth * np.eye(count)) / 2
        gram -= np.hstack([half, free]) @ np.hstack([free, half]).T
    check_clock()
    values, vectors = np.linalg.eigh(gram)
    return Spectrum(b, free, np.maximum(values[count:], 0.0), vectors[:, count:])


def from_columns(matrix: AnyMatrix, free: Array, b: Array, weakest: float) -> Spectrum:
    """From B, which is overwritten. It is accurate for every lambda from `weakest` up."""
    rows, columns = matrix.shape
    if rows <= columns:
        spectrum = from_kernel(dense(matrix @ matrix.T), free, b)
        if spectrum.values.max(initial=0.0) <= _GRAM_CONDITION * (spectrum.values.min(initial=np.inf) + weakest):
            return spectrum
    matrix = dense(matrix)
    lengths = column_norms(matrix)
    if (np.abs(overlap := free.T @ matrix) > ROUND_OFF * lengths).any():
        matrix -= free @ overlap
        matrix -= free @ (free.T @ matrix)
        matrix[:, column_norms(matrix) <= ROUND_OFF * lengths] = 0.0
    if rows > columns and (tall := _from_gram(matrix, free, b)) is not None:
        return tall
    check_clock()
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)
    rank = min(np.count_nonzero(values > ROUND_OFF / 8 * lengths.max(initial=0.0)), rows - free.shape[1])
    return Spectrum(b, free, values[:rank] ** 2, left[:, :rank])


def _from_gram(matrix: Array, free: Array, b: Array) -> Spectrum | None:
    """None unless each direction is either well above round-off or truly null, as among a categorical's levels."""
    gram = matrix.T @ matrix
    check_clock()
    values, vectors = np.linalg.eigh(gram)
    largest = values.max(initial=0.0)
    null = np.count_nonzero(values * _GRAM_CONDITION <= largest)
    if null and column_norms(matrix @ vectors[:, :null]).max() > 10 * ROUND_OFF * largest**0.5:
        return None
    check_clock()
    return Spectrum(b, free, values[null:], matrix, vectors[:, null:] / np.sqrt(values[null:]))

"""A weighted sum of squares: the squared losses, and Tikhonov penalties."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, inner, reciprocal, weighted_square
from rlsspec.terms.functions.function import Conic, Function
from rlsspec.terms.functions.row_sums import sum_by_rows


@dataclass(frozen=True, eq=False)
class Quadratic(Function):
    """Σ weights·(z − center)²/2. `weights` has shape (1, 1) or (rows, 1); `center` has z's rows."""

    weights: Array
    center: Array

    elementwise: ClassVar[bool] = True
    piecewise_quadratic = True

    def value(self, z: Array) -> float:
        return sum_by_rows(lambda s, c, part: weighted_square(s, part - c), self.weights, self.center, z) / 2

    def with_strength(self, strength: float) -> Quadratic:
        return Quadratic(strength * self.weights, self.center)

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        weights = np.broadcast_to(self.weights * unit**2 / 2, z.shape)
        largest = float(weights.max()) or 1.0
        center = np.broadcast_to(self.center / unit, z.shape)
        return Conic(cp.sum_squares(cp.multiply(np.sqrt(weights / largest), z - center)), largest)

    def prox(self, v: Array, step: float) -> Array:
        return (v + step * self.weights * self.center) / (1 + step * self.weights)

    def gradient(self, z: Array) -> Array:
        difference = z - self.center
        difference *= self.weights
        return difference

    def curvature(self, z: Array) -> Array:
        return self.weights

    @cached_property
    def _inverse_weights(self) -> Array:
        return reciprocal(self.weights)

    def conjugate(self, u: Array) -> float:
        return inner(self.center, u) + weighted_square(self._inverse_weights, u) / 2

    def clip_dual(self, u: Array) -> Array:
        return u if self.absorbs else np.where(self.weights > 0, u, 0.0)

    def dual_limit(self, u: Array) -> float:
        return 1.0 if self.absorbs else float((self.clip_dual(u) == u).all())

    def dual_room(self, u: Array) -> Array:
        return np.sqrt(self.weights) * ((weighted_square(self._inverse_weights, u) / u.size) ** 0.5 or 1.0)

    @cached_property
    def absorbing_rows(self) -> Array:
        return self.weights > 0

    @cached_property
    def absorbs(self) -> bool:
        return bool(self.weights.all())

"""The constraint that the predictions lie within a weighted distance of the targets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, norm, reciprocal
from rlsspec.terms.functions.function import Conic, Function

# A radius below this share of the target's size is held to the round-off of the predictions, not to its own.
_SMALL_RADIUS = 1e-2


@dataclass(frozen=True, eq=False)
class ResidualBall(Function):
    """Σ weights·(z − center)² ≤ radius². `weights` has shape (1, 1) or (rows, 1); `center` has z's shape."""

    weights: Array
    center: Array
    radius: float

    is_constraint = True

    @property
    def piecewise_quadratic(self) -> bool:  # type: ignore[override]
        return self.radius == 0

    @cached_property
    def _roots(self) -> Array:
        return np.sqrt(self.weights)

    def distance(self, z: Array) -> float:
        return norm(self._roots * (z - self.center))

    def value(self, z: Array) -> float:
        return 0.0

    def violation(self, z: Array, size: Array) -> float:
        whole = norm(self._roots * self.center) or norm(self._roots * np.broadcast_to(size, z.shape)) or 1.0
        return max(self.distance(z) - self.radius, 0.0) / max(self.radius, _SMALL_RADIUS * whole)

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        roots = np.broadcast_to(self._roots, z.shape)
        counted, whole = roots > 0, norm(roots)
        misses = (z - self.center / unit)[counted]
        if self.radius == 0:
            return Conic(constraints=(misses == 0,))
        typical = whole / counted.sum() ** 0.5
        distance = cp.norm(cp.multiply(roots[counted] / typical, misses))
        radius = self.radius / unit.item() / typical
        return Conic(constraints=(distance / max(radius, 1.0) <= min(radius, 1.0),))

    def prox(self, v: Array, step: float) -> Array:
        from scipy.optimize import brentq

        if (distance := self.distance(v)) <= self.radius:
            return v
        counted = self.weights[self.weights > 0]
        if self.radius == 0 or counted.min() == counted.max():
            return np.where(self.weights > 0, self.center + (v - self.center) * (self.radius / distance), v)

        def pulled(multiplier: float) -> Array:
            return (v - self.center) / (1 + multiplier * self.weights)

        most = 2 * distance / self.radius / counted.min()
        root = brentq(lambda m: self.radius / norm(self._roots * pulled(m)) - 1, 0.0, most, xtol=1e-300, disp=False)
        return self.center + pulled(root)

    def conjugate(self, u: Array) -> float:
        return float(np.vdot(self.center, u)) + self.radius * norm(u * reciprocal(self._roots))

    def clip_dual(self, u: Array) -> Array:
        return u if self.absorbs else np.where(self.weights > 0, u, 0.0)

    def dual_limit(self, u: Array) -> float:
        return float((self.clip_dual(u) == u).all())

    def dual_room(self, u: Array) -> Array:
        return self._roots * (norm(u * reciprocal(self._roots)) / np.sqrt(u.size) or 1.0)

    @cached_property
    def absorbing_rows(self) -> Array:
        return self.weights > 0

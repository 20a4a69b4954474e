"""The constraint that a norm of z is at most a radius."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, norm
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Conic, Function


@dataclass(frozen=True, eq=False)
class Ball(Function):
    radius: float  # positive

    is_constraint = True

    @classmethod
    def of(cls, radius: float) -> Function:
        """The ball, or at radius 0 the bounds that it amounts to."""
        return cls(radius) if radius else ElasticBox(lower=np.zeros((1, 1)), upper=np.zeros((1, 1)))

    @abstractmethod
    def size(self, z: Array) -> float:
        """The norm that the radius limits."""

    @abstractmethod
    def dual_size(self, u: Array) -> float:
        """Its dual norm."""

    @abstractmethod
    def as_penalty(self, strength: float) -> ElasticBox:
        """The penalty that gives the same fits as this constraint, each at some strength."""

    def value(self, z: Array) -> float:
        return 0.0

    def violation(self, z: Array, size: Array) -> float:
        return max(self.size(z) / self.radius - 1, 0.0)

    def conjugate(self, u: Array) -> float:
        return self.radius * self.dual_size(u)

    @property
    def absorbing_rows(self) -> Array:
        return np.ones((1, 1), dtype=bool)

    def _in_cvxpy(self, size: Expression, unit: Array) -> Conic:
        radius = self.radius / unit.item()
        return Conic(constraints=(size / max(radius, 1.0) <= min(radius, 1.0),))


class AbsoluteBall(Ball):
    """Σ abs(z) ≤ radius."""

    piecewise_quadratic = True

    def size(self, z: Array) -> float:
        return float(np.abs(z).sum())

    def dual_size(self, u: Array) -> float:
        return float(np.abs(u).max())

    def as_penalty(self, strength: float) -> ElasticBox:
        return ElasticBox(l1=np.full((1, 1), strength))

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        return self._in_cvxpy(cp.sum(cp.abs(z)), unit)

    def prox(self, v: Array, step: float) -> Array:
        if self.size(v) <= self.radius:
            return v
        # Measured down from the largest entry, so that a radius far below it keeps its digits.
        depths = np.abs(v).max() - np.abs(v)
        level = ((np.sort(depths, axis=None).cumsum() + self.radius) / np.arange(1, v.size + 1)).min()
        return np.sign(v) * np.maximum(level - depths, 0.0)


class EuclideanBall(Ball):
    """√(Σ z²) ≤ radius."""

    def size(self, z: Array) -> float:
        return norm(z)

    def dual_size(self, u: Array) -> float:
        return norm(u)

    def as_penalty(self, strength: float) -> ElasticBox:
        return ElasticBox(l2=np.full((1, 1), strength))

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        return self._in_cvxpy(cp.norm(z, "fro"), unit)

    def prox(self, v: Array, step: float) -> Array:
        return v * (self.radius / max(norm(v), self.radius))

"""The root of a weighted sum of squares: the square-root lasso's loss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, column_norms, inner, reciprocal
from rlsspec.terms.functions.function import Conic, Function


@dataclass(frozen=True, eq=False)
class RootOfSquares(Function):
    """√(Σ weights·(z − center)²) for each target, summed. `weights` has shape (1, 1) or (rows, 1)."""

    weights: Array
    center: Array

    @cached_property
    def _roots(self) -> Array:
        return np.sqrt(self.weights)

    def scales(self, z: Array) -> Array:
        """Each target's value."""
        return column_norms(self._roots * (z - self.center))

    def value(self, z: Array) -> float:
        return float(self.scales(z).sum())

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        roots = np.broadcast_to(self._roots, z.shape)
        total = float(column_norms(roots)[0])
        return Conic(cp.sum(cp.norm(cp.multiply(roots / total, z - self.center / unit), axis=0)), total * unit.item())

    def subgradient(self, z: Array) -> Array:
        return self.weights * (z - self.center) * reciprocal(self.scales(z))

    def prox(self, v: Array, step: float) -> Array:
        """The residual shrinks by s/(s + step·weights), where s is its own final value. Newton's method finds s."""
        distance, pull = v - self.center, step * np.where(self.weights > 0, self.weights, 1.0)
        scale = np.zeros(v.shape[1])
        for _ in range(100):
            parts = self.weights * (distance / (scale + pull)) ** 2
            total = parts.sum(axis=0)
            rise = np.maximum(np.sqrt(total) - 1, 0.0) * total * reciprocal((parts / (scale + pull)).sum(axis=0))
            scale += rise
            if (rise <= 1e-15 * scale).all():
                break
        return np.where(self.weights > 0, self.center + distance * scale / (scale + pull), v)

    def conjugate(self, u: Array) -> float:
        return inner(self.center, u)

    def _dual_norms(self, u: Array) -> Array:
        return column_norms(u * reciprocal(self._roots))

    def clip_dual(self, u: Array) -> Array:
        return np.where(self.weights > 0, u, 0.0) / np.maximum(self._dual_norms(u), 1.0)

    def dual_limit(self, u: Array) -> float:
        if not self.absorbs and np.where(self.weights > 0, 0.0, u).any():
            return 0.0
        return 1 / max(float(self._dual_norms(u).max()), 1.0)

    def dual_room(self, u: Array) -> Array:
        return self._roots / len(u) ** 0.5

    @cached_property
    def absorbing_rows(self) -> Array:
        return self.weights > 0

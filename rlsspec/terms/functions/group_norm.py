"""A sum of Euclidean norms over runs of rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, Indices, reciprocal
from rlsspec.terms.functions.function import Conic, Function


@dataclass(frozen=True, eq=False)
class GroupNorm(Function):
    """Σ weights_g·‖z[starts[g]:starts[g + 1]]‖. A group spans all targets, unless `each_target`."""

    starts: Indices  # one more than there are groups
    weights: Array  # (groups, 1), all positive
    each_target: bool = False

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def norms(self, z: Array) -> Array:
        squares = z * z if self.each_target or z.shape[1] == 1 else (z * z).sum(axis=1, keepdims=True)
        return np.sqrt(np.add.reduceat(squares, self.starts[:-1]))

    def by_row(self, by_group: Array) -> Array:
        return np.repeat(by_group, self.sizes, axis=0)

    def value(self, z: Array) -> float:
        return float((self.weights * self.norms(z)).sum())

    def with_strength(self, strength: float) -> GroupNorm:
        return replace(self, weights=strength * self.weights)

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        largest, total = float(self.weights.max()), 0.0
        parts = [z[:, [target]] for target in range(z.shape[1])] if self.each_target else [z]
        for size in np.unique(self.sizes):  # groups of one size make one vectorised cone
            groups = np.flatnonzero(self.sizes == size)
            rows = (self.starts[groups, None] + np.arange(size)).ravel()
            for part in parts:
                stacked = cp.reshape(part[rows], (len(groups), size * part.shape[1]), order="C")
                total += cp.norm(stacked, 2, axis=1) @ (self.weights[groups, 0] / largest)
        return Conic(total, largest * unit.item())

    def prox(self, v: Array, step: float) -> Array:
        return v * self.by_row(np.maximum(1 - step * self.weights * reciprocal(self.norms(v)), 0.0))

    def subgradient(self, z: Array) -> Array:
        return z * self.by_row(self.weights * reciprocal(self.norms(z)))

    def conjugate(self, u: Array) -> float:
        return 0.0

    def clip_dual(self, u: Array) -> Array:
        return u * self.by_row(self.weights / np.maximum(self.norms(u), self.weights))

    def dual_limit(self, u: Array) -> float:
        return 1 / max(float((self.norms(u) / self.weights).max()), 1.0)

    def dual_room(self, u: Array) -> Array:
        return self.by_row(self.weights)

    @property
    def absorbing_rows(self) -> Array:
        return np.ones((1, 1), dtype=bool)

"""The sum of a matrix's singular values."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.function import Conic
from rlsspec.terms.functions.norm import Norm

_RANK_CUTOFF = 1e-12
_ENTRIES_A_CONE = 3e4  # what CVXPY's own work on one constraint is worth


def _whole_entries(shape: tuple[int, int]) -> float:
    return (sum(shape) ** 2 / 2) ** 2


def _by_row_entries(shape: tuple[int, int]) -> float:
    return max(shape) * (_whole_entries((min(shape), 1)) + _ENTRIES_A_CONE)


@dataclass(frozen=True, eq=False)
class NuclearNorm(Norm):
    weight: float = 1.0

    semidefinite = True

    def value(self, z: Array) -> float:
        return self.weight * float(np.linalg.norm(z, "nuc")) if np.isfinite(z).all() else np.inf

    def dual_norm(self, u: Array) -> float:
        return float(np.linalg.norm(u, 2)) / self.weight

    def with_strength(self, strength: float) -> NuclearNorm:
        return NuclearNorm(strength * self.weight)

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        weight = self.weight * unit.item()
        if min(z.shape) == 1 or _whole_entries(z.shape) <= _by_row_entries(z.shape):
            return Conic(cp.norm(z, "fro") if min(z.shape) == 1 else cp.normNuc(z), weight)
        # The least of (trace S + Σ rowᵀS⁻¹row)/2 takes a small cone for each row, in place of one huge one.
        tall = z if z.shape[0] >= z.shape[1] else z.T
        root, sizes = cp.Variable((tall.shape[1],) * 2, symmetric=True), cp.Variable((tall.shape[0], 1))
        rows = [(tall[i : i + 1], sizes[i : i + 1]) for i in range(tall.shape[0])]
        cones = tuple(cp.bmat([[root, row.T], [row, size]]) >> 0 for row, size in rows)
        return Conic((cp.trace(root) + cp.sum(sizes)) / 2, weight, cones)

    def cvxpy_entries(self, shape: tuple[int, int]) -> float:
        return 0.0 if min(shape) == 1 else min(_whole_entries(shape), _by_row_entries(shape))

    def prox(self, v: Array, step: float) -> Array:
        left, values, right = np.linalg.svd(v, full_matrices=False)
        return left * np.maximum(values - step * self.weight, 0.0) @ right

    def subgradient(self, z: Array) -> Array:
        if not np.isfinite(z).all():
            return np.zeros_like(z)
        left, values, right = np.linalg.svd(z, full_matrices=False)
        return left * (self.weight * (values > _RANK_CUTOFF * values[0])) @ right

"""The sum of a matrix's singular values."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.function import Conic
from rlsspec.terms.functions.norm import Norm

_RANK_CUTOFF = 1e-12


@dataclass(frozen=True, eq=False)
class NuclearNorm(Norm):
    weight: float = 1.0

    semidefinite = True

    def value(self, z: Array) -> float:
        return self.weight * float(np.linalg.norm(z, "nuc")) if np.isfinite(z).all() else np.inf

    def dual_norm(self, u: Array) -> float:
        return float(np.linalg.norm(u, 2)) / self.weight

    def with_strength(self, strength: float) -> "NuclearNorm":
        return NuclearNorm(strength * self.weight)

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        return Conic(cp.norm(z, "fro") if min(z.shape) == 1 else cp.normNuc(z), self.weight * unit.item())

    def prox(self, v: Array, step: float) -> Array:
        left, values, right = np.linalg.svd(v, full_matrices=False)
        return left * np.maximum(values - step * self.weight, 0.0) @ right

    def subgradient(self, z: Array) -> Array:
        if not np.isfinite(z).all():
            return np.zeros_like(z)
        left, values, right = np.linalg.svd(z, full_matrices=False)
        return left * (self.weight * (values > _RANK_CUTOFF * values[0])) @ right

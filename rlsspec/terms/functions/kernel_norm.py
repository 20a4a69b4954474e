"""The ridge of a kernel model."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.terms.functions.function import Function


@dataclass(frozen=True, eq=False)
class KernelNorm(Function):
    """weight·wᵀKw/2. Its gradient and its dual are paired with w through K, so the conjugate needs no inverse."""

    design: KernelDesign
    weight: float

    piecewise_quadratic = True

    def value(self, z: Array) -> float:
        return self.weight * self.design.squared_norm(z) / 2

    def with_strength(self, strength: float) -> KernelNorm:
        return KernelNorm(self.design, strength * self.weight)

    def gradient(self, z: Array) -> Array:
        return self.weight * z

    def conjugate(self, u: Array) -> float:
        return self.design.squared_norm(u) / (2 * self.weight)

    @property
    def absorbing_rows(self) -> Array:
        return np.ones((1, 1), dtype=bool)

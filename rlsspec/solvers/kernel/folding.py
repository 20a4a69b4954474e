"""The graph terms, taken into the kernel of the labelled rows."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.solvers.kernel.curvature import Curvature
from rlsspec.solvers.kernel.parts import KernelParts
from rlsspec.solvers.kernel.system import KernelSystem

_ENTRIES_A_BATCH = 8_000_000


class Folded:
    """G = ridge·J·K·(ridge + Q·K)⁻¹·Jᵀ, where J picks the labelled rows. All targets share it."""

    def __init__(self, parts: KernelParts) -> None:
        self._parts = parts
        curvature = Curvature(np.zeros((parts.design.size, 1)), parts.graphs)
        self._system = KernelSystem(parts.design, curvature, parts.ridge)

    def lift(self, dual: Array, tolerance: float = 1e-11) -> Array:
        """w for the loss's dual on the labelled rows."""
        pull = np.zeros((self._parts.design.size, dual.shape[1]))
        pull[self._parts.labelled] = -dual
        return self._system.solve(pull, tolerance)

    def matrix(self) -> Array:
        """G, from one solve for each labelled row."""
        design, labelled, count = self._parts.design, self._parts.labelled, len(self._parts.labelled)
        folded, step = np.empty((count, count)), max(1, _ENTRIES_A_BATCH // design.size)
        for start in range(0, count, step):
            units = np.eye(count, min(step, count - start), -start)
            folded[:, start : start + step] = design.apply(self.lift(-units, 1e-10))[labelled]
        return (folded + folded.T) * (self._parts.ridge / 2)

"""One term of the augmented Lagrangian: a smooth function as it is, or the Moreau envelope of any other."""

from typing import Any

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.solvers.lagrangian.bends import Bend, bend
from rlsspec.solvers.polish.local_model import LocalModel
from rlsspec.terms.functions.function import Function


def bends_smoothly(function: Function) -> bool:
    return function.can("gradient") and function.can("curvature") and function.elementwise


class Envelope:
    """Its argument is z = matrix·x. `slope` moves it there, and the other members then describe that point."""

    def __init__(self, function: Function, matrix: AnyMatrix, softness: Array) -> None:
        self.function, self.matrix, self.transpose, self._softness = function, matrix, matrix.T, softness
        self.smooth = bends_smoothly(function)
        self.multiplier = self.dual = self.z = self.point = np.zeros((matrix.shape[0], 1))

    def stiffen(self, stiffness: float) -> None:
        """Start a new subproblem from the duals as they stand."""
        self.multiplier, self.step = self.dual, self._softness / stiffness
        self._shift = self.step * self.multiplier
        self._prox_step: Any = self.step.item() if self.step.size == 1 else self.step  # an ElasticBox takes either

    def slope(self, z: Array) -> Array:
        self.z = z
        if self.smooth:
            self.dual = self.function.gradient(z)
        else:
            self._v = z + self._shift
            self.point = self.function.prox(self._v, self._prox_step)
            self.dual = (self._v - self.point) / self.step
        return self.dual

    def bend(self) -> Bend:
        if self.smooth:
            return Bend(np.broadcast_to(self.function.curvature(self.z), self.z.shape)[:, 0])
        return bend(self.function, self._v, self.point, self.step)

    def local_model(self) -> LocalModel | None:
        """Which entries the prox holds on a kink, and where."""
        if self.smooth:
            return None
        return LocalModel(self.point, self.dual, self.bend().diagonal[:, None] * self.step > 1 - 1e-7, None)

    def hovers(self, least: float) -> bool:
        """Whether an entry is near 0 but not on it: its square, in the objective's units, is below this."""
        return not self.smooth and bool(((self.point != 0) & (self.point**2 < least * self._softness)).any())

    def mismatch(self) -> float:
        """The squared distance from z to the prox, in the objective's units."""
        return 0.0 if self.smooth else float(np.vdot(miss := self.z - self.point, miss / self.step))

"""Anderson's acceleration of a fixed-point iteration."""

import math

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.solvers.coordinate.sweep_kernel import mixture

_MEMORY = 12


class Anderson:
    """For the iteration c ← c + error(c). It sees only the errors, and measures them after multiplying by `scale`."""

    def __init__(self, scale: Array, shape: tuple[int, ...]) -> None:
        self._scale, self._made = scale, 0
        self._errors, self._ahead = np.empty((2, _MEMORY, math.prod(shape)))
        self._products, self._weights = np.empty((_MEMORY, _MEMORY)), np.empty(_MEMORY)

    def step(self, error: Array) -> Array:
        """The change to make in c."""
        slot, self._made = self._made % _MEMORY, self._made + 1
        kept = min(self._made, _MEMORY)
        self._errors[slot], self._ahead[slot] = (error * self._scale).ravel(), error.ravel()
        self._products[slot, :kept] = self._products[:kept, slot] = self._errors[:kept] @ self._errors[slot]
        step = error
        if kept > 1 and mixture(self._products, kept, self._weights):
            step = (self._weights[:kept] @ self._ahead[:kept]).reshape(error.shape)
        self._ahead[:kept] -= step.ravel()
        return step

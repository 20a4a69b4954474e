"""Anderson's acceleration of a fixed-point iteration."""

import numpy as np

from rlsspec.linalg.arrays import Array

_MEMORY = 12


class Anderson:
    """For the iteration c ← c + error(c). It sees only the errors, and measures them after multiplying by `scale`."""

    def __init__(self, scale: Array, shape: tuple[int, ...]) -> None:
        self._scale, self._made = scale, 0
        self._errors, self._ahead = np.empty((2, _MEMORY, int(np.prod(shape))))
        self._products = np.empty((_MEMORY, _MEMORY))

    def step(self, error: Array) -> Array:
        """The change to make in c."""
        slot, self._made = self._made % _MEMORY, self._made + 1
        kept = min(self._made, _MEMORY)
        self._errors[slot], self._ahead[slot] = (error * self._scale).ravel(), error.ravel()
        self._products[slot, :kept] = self._products[:kept, slot] = self._errors[:kept] @ self._errors[slot]
        products, step = self._products[:kept, :kept], error
        if kept > 1 and products.diagonal().min() > 0:
            inverse = products.diagonal() ** -0.5
            mixture = inverse * np.linalg.solve(products * inverse * inverse[:, None] + 1e-10 * np.eye(kept), inverse)
            step = (mixture / mixture.sum() @ self._ahead[:kept]).reshape(error.shape)
        self._ahead[:kept] -= step.ravel()
        return step

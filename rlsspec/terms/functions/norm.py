"""What every norm has in common: its conjugate is 0 on the dual norm's unit ball."""

from abc import abstractmethod

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.functions.function import Function


class Norm(Function):
    @abstractmethod
    def dual_norm(self, u: Array) -> float:
        """The largest ⟨u, z⟩ over the z whose value is 1."""

    def conjugate(self, u: Array) -> float:
        return 0.0

    def clip_dual(self, u: Array) -> Array:
        return u if self._size(u) <= 1 or not np.isfinite(u).all() else u - self.prox(u, 1.0)

    def dual_limit(self, u: Array) -> float:
        return 1 / max(self._size(u), 1.0)

    def _size(self, u: Array) -> float:
        return self.dual_norm(u) if np.isfinite(u).all() else np.inf

    @property
    def absorbing_rows(self) -> Array:
        return np.ones((1, 1), dtype=bool)

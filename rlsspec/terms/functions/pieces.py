"""The shape that the hinge, quantile, absolute and epsilon-insensitive losses share."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array


@dataclass(frozen=True, eq=False)
class Pieces:
    """Entry by entry: 0 within `epsilon` of `kink`, with slope `low` ≤ 0 to the left and `high` ≥ 0 to the right.

    Its conjugate is u·kink + epsilon·abs(u), over low ≤ u ≤ high. The slopes broadcast against `kink`.
    """

    low: Array
    high: Array
    kink: Array
    epsilon: float = 0.0

    def excess(self, f: Array) -> Array:
        """How far f lies past the flat stretch, with its sign."""
        distance = f - self.kink
        return distance - np.clip(distance, -self.epsilon, self.epsilon) if self.epsilon else distance

    def value(self, f: Array) -> Array:
        excess = self.excess(f)
        return np.maximum(self.low * excess, self.high * excess)

    def subgradient(self, f: Array) -> Array:
        excess = self.excess(f)
        return self.low * (excess < 0) + self.high * (excess > 0)

    def prox(self, v: Array, step: float | Array) -> Array:
        return v - np.clip(self.excess(v), step * self.low, step * self.high)

    def conjugate(self, u: Array) -> Array:
        return np.where((self.low <= u) & (u <= self.high), u * self.kink + self.epsilon * np.abs(u), np.inf)

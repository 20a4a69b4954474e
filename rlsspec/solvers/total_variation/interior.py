"""A predictor-corrector interior point method for Σ weights·(w − y)²/2 plus norms of A·w, for one target."""

from typing import Protocol

import numpy as np

from rlsspec.linalg.arrays import Array, inner
from rlsspec.solvers.total_variation.cones import Cones

MOST_STEPS = 200


class NewtonSystem(Protocol):
    """Solves weights·dw + Aᵀ(u + du) = −slope with dz = A·dw = offset + compliance·du."""

    def factor(self, compliance: Array) -> None: ...

    def solve(self, slope: Array, u: Array, offset: Array) -> tuple[Array, Array, Array]:
        """dw, dz and du."""


def flat_start(y: Array, weights: Array) -> tuple[Array, float]:
    """The best constant, and its loss."""
    masses = np.broadcast_to(weights, y.shape)
    origin = y[masses.argmax(), 0]
    w = np.full(y.shape, origin + np.average(y - origin, weights=masses))
    return w, inner(weights, (w - y) ** 2) / 2


class InteriorPoint:
    def __init__(self, system: NewtonSystem, cones: Cones, y: Array, weights: Array, w: Array) -> None:
        """Starts from a w for which A·w is the cones' z."""
        self._system, self.cones, self._y, self._weights, self.w = system, cones, y, weights, w
        self.z, self._unmet, self._first_gap, self.steps = cones.z.copy(), 1.0, cones.gap, 0

    def progress(self, lam: Array) -> float:
        """An estimate of the relative gap."""
        penalty = inner(lam, np.linalg.norm(self.z, axis=1, keepdims=True))
        objective = inner(self._weights, (self.w - self._y) ** 2) / 2 + penalty
        return (self.cones.gap + self._unmet**2 * self._first_gap) / max(objective, 1e-22 * self._first_gap)

    def step(self) -> bool:
        """False if round-off allows no more."""
        cones, slope = self.cones, self._weights * (self.w - self._y)
        with np.errstate(all="ignore"):
            compliance, drift = cones.compliance(), cones.z - self.z
            if not np.isfinite(compliance.sum()):
                return False
            try:
                self._system.factor(compliance)
            except np.linalg.LinAlgError, RuntimeError:  # the second is SuperLU's word for a singular matrix
                return False
            length = cones.longest(self._system.solve(slope, cones.u, cones.offset(None) + drift)[2])
            centring = max((1 - min(length, 1.0)) ** 2, 1e-4)
            dw, dz, du = self._system.solve(slope, cones.u, cones.offset(centring) + drift)
            length = min(0.99 * cones.longest(du), 1.0)
        if not (length > 1e-9 and np.isfinite(dw.sum() + du.sum())):
            return False
        cones.advance(length)
        self.w, self.z, self._unmet = self.w + length * dw, self.z + length * dz, self._unmet * (1 - length)
        self.steps += 1
        return True

"""The Newton system of differences along a chain."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.solvers.total_variation.trend_kernel import roll_out, sweep_curvature, sweep_slope

_GAP_WEIGHT = 1e-14  # keeps the system definite where gaps leave the answer open


class TrendSystem:
    def __init__(self, size: int, order: int, weights: Array) -> None:
        self.weights = np.where(weights > 0, weights, _GAP_WEIGHT * weights.mean())[:, 0] + np.zeros(size)
        self._gains = np.empty((size - order, order + 1))

    def factor(self, compliance: Array) -> None:
        self._compliance = compliance.ravel()
        self._curvature = sweep_curvature(self.weights, self._compliance, self._gains)

    def solve(self, slope: Array, u: Array, offset: Array, quantum: float = 0.0) -> tuple[Array, Array, Array]:
        """With a `quantum`, a power of two, dw lies on its multiples, so that its differences have no round-off."""
        dw, dz, du = np.empty(len(slope)), np.empty(len(u)), np.empty(len(u))
        pull = sweep_slope(self._gains, self._compliance, slope.ravel(), u.ravel(), offset.ravel(), du)
        roll_out(self._gains, self._compliance, offset.ravel(), self._first_state(pull, quantum), quantum, dw, dz, du)
        return dw[:, None], dz[:, None], du[:, None]

    def _first_state(self, pull: Array, quantum: float) -> Array:
        scale = np.sqrt(np.abs(self._curvature.diagonal()))
        unit, state = self._curvature / scale / scale[:, None], np.zeros(len(pull))
        if not np.isfinite(unit).all():
            return state + np.nan
        # The highest differences are rounded first, since they matter most, and the lower ones adjust.
        for free in range(len(pull), 0, -1):
            wanted = -(pull + self._curvature @ state) / scale
            best = np.linalg.lstsq(unit[:free, :free], wanted[:free], rcond=None)[0] / scale[:free]
            if not quantum:
                return best
            state[free - 1] = np.rint(best[-1] / quantum) * quantum
        return state

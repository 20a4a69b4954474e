"""One target's dual, and a feasible point of it."""

from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import EPS, Array, Indices, norm
from rlsspec.solvers.kernel.dual_rows import Rows


@dataclass(frozen=True, eq=False)
class Dual:
    """Minimise aᵀGa/2 − kink·a + epsilon·‖a‖₁ over lower ≤ a ≤ upper, with Σa = 0 if `balanced`.

    a is the loss's dual over −ridge, the outputs are G·a, and the multiplier of Σa = 0 is the intercept.
    """

    rows: Rows
    kink: Array
    lower: Array
    upper: Array
    epsilon: float
    balanced: bool
    largest: float  # no entry of G is above it


class DualPoint:
    def __init__(self, dual: Dual) -> None:
        self.dual, self.a, self.outputs = dual, np.zeros(len(dual.kink)), np.zeros(len(dual.kink))

    def move(self, rows: Indices, values: Array) -> int:
        """Returns how many entries changed."""
        changed = values != self.a[rows]
        rows, values = rows[changed], values[changed]
        self.outputs += self.dual.rows.times(rows, values - self.a[rows])
        self.a[rows] = values
        return len(rows)

    def restart(self, a: Array, snap: float = 1e-13) -> None:
        """Go to a feasible point near a. Entries within `snap` of a kink, relative to the largest, land on it."""
        dual = self.dual
        a = np.clip(a, dual.lower, dual.upper)
        reach = snap * np.minimum(np.abs(a).max(), dual.upper - dual.lower)
        for kink in (dual.lower, dual.upper, 0.0):
            a = np.where(np.abs(a - kink) <= reach, kink, a)
        if dual.balanced and abs(excess := a.sum()) > 4 * EPS * np.abs(a).sum():
            room = np.where(a * excess > 0, np.abs(a), 0.0)
            inside = room * ((dual.lower < a) & (a < dual.upper))
            room = inside if inside.sum() >= abs(excess) else room
            a = a - excess * (room / room.sum())
        used = np.flatnonzero(a)
        self.a, self.outputs = a, dual.rows.times(used, a[used])

    @property
    def free(self) -> Array:
        """Where a is at no kink, so that the row lies on the margin."""
        a, dual = self.a, self.dual
        return (dual.lower < a) & (a < dual.upper) & ((a != 0) | (dual.epsilon == 0))

    def slopes(self) -> tuple[Array, Array]:
        """The gain of raising each entry and the cost of lowering it. At the optimum, up ≤ intercept ≤ down."""
        from rlsspec.solvers.kernel.dual_kernel import slopes

        dual = self.dual
        return slopes(self.a, dual.kink - self.outputs, dual.lower, dual.upper, dual.epsilon)

    def intercept(self, up: Array, down: Array) -> float:
        if not self.dual.balanced:
            return 0.0
        if len(margin := up[up == down]):
            return float(margin.sum()) / len(margin)
        ends = [end for end in (up.max(), down.min()) if np.isfinite(end)]
        return float(np.mean(ends)) if ends else 0.0

    @property
    def noise(self) -> float:
        """The round-off in a slope near the margin."""
        return 2 * EPS * (self.dual.largest * norm(self.a) + float(np.abs(self.outputs).max()) + self.dual.epsilon)

    def relative_gap(self, intercept: float) -> float:
        dual, a = self.dual, self.a
        residual = dual.kink - self.outputs - intercept
        losses = np.maximum(dual.upper * (residual - dual.epsilon), dual.lower * (residual + dual.epsilon)).clip(0)
        gap = (losses - a * residual + dual.epsilon * np.abs(a)).sum()
        return float(gap / (losses.sum() + a @ self.outputs / 2 or 1.0))

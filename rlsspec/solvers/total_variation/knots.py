"""The exact trend for a guess at its knots, and the search from that guess to the right ones."""

from typing import NamedTuple

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.solvers.total_variation.cones import Intervals
from rlsspec.solvers.total_variation.interior import MOST_STEPS, InteriorPoint, flat_start
from rlsspec.solvers.total_variation.trend_system import TrendSystem

_FREE = 1e10  # a knot's compliance, against the weights
_BOLD_ROUNDS, _WARM_ROUNDS, _FINISHING_ROUNDS = 6, 60, 30
_SLACK = 1e-11


class Trend(NamedTuple):
    w: Array
    z: Array  # the highest differences
    u: Array


def _peaks(excess: Array) -> Indices:
    """The highest place in each run of positive values."""
    places = np.flatnonzero(excess > 0)
    runs = np.cumsum(np.diff(places, prepend=-2) > 1)
    ranked = np.lexsort((-excess[places], runs))
    return places[ranked[np.diff(runs, prepend=0) > 0]]


class KnotSearch:
    """For one target."""

    def __init__(self, y: Array, weights: Array, order: int, lam: float) -> None:
        self._system, self._y, self._weights, self._lam = TrendSystem(len(y), order, weights), y, weights, lam
        self._rows = len(y) - order

    def best(self, earlier: Trend | None, most_steps: int | None) -> Trend:
        """Starts from an earlier trend's knots, or from none, and turns to an interior point if they are far off."""
        level, loss = flat_start(self._y, self._weights)
        nothing, lam = np.zeros((self._rows, 1)), np.full((1, 1), self._lam)
        start = earlier or Trend(level, nothing, nothing)
        if not loss:
            return Trend(level, nothing, nothing)
        if trend := self.settle(np.sign(start.z), start, min(_WARM_ROUNDS if earlier else 1, most_steps or MOST_STEPS)):
            return trend
        cones = Intervals(nothing, lam, loss)
        method, goal = InteriorPoint(self._system, cones, self._y, self._weights, level), 1e-8
        while True:
            going = method.steps < (most_steps or MOST_STEPS) and seconds_left() > 0 and method.step()
            if going and (progress := method.progress(lam)) > goal:
                continue
            inside = Trend(method.w, method.z, cones.u)
            trend = self.settle(np.sign(cones.u) * cones.jumps, inside, 1 if most_steps else _FINISHING_ROUNDS)
            if trend or not going or progress < 1e-15:
                return trend or inside
            goal = progress / 100

    def _solve(self, signs: Array, around: Trend) -> Trend:
        """Solving for the change from a nearby trend keeps the round-off in proportion to that change."""
        self._system.factor((signs != 0) * (_FREE / self._weights.mean()))
        slope, u = self._weights * (around.w - self._y), self._lam * signs
        dw, dz, du = self._system.solve(slope, u, np.where(signs == 0, -around.z, 0.0))
        return Trend(around.w + dw, around.z + dz, np.where(signs == 0, du, u))

    def settle(self, signs: Array, start: Trend, most_rounds: int) -> Trend | None:
        """The optimum, or None if it was not reached from these signs of z."""
        signs, current = signs.copy(), np.where(signs * start.z > 0, start.z, 0.0)
        for count in range(most_rounds):
            trend = self._solve(signs, start)
            if seconds_left() <= 0 or not np.isfinite(trend.w.sum()):
                break
            wrong = signs * trend.z < 0
            if wrong.any() and count >= _BOLD_ROUNDS:
                # Changing many knots at once can cycle. Stopping where the first one vanishes always descends.
                reach = np.full(wrong.shape, np.inf)
                reach[wrong] = current[wrong] / (current - trend.z)[wrong]
                current += reach.min() * (trend.z - current)
                signs[reach == reach.min()] = 0.0
                current[signs * current <= 0] = 0.0
                continue
            entering = _peaks(np.abs(trend.u[:, 0]) - self._lam * (1 + _SLACK))
            if not (wrong.any() or len(entering)):
                return trend
            current, signs[wrong] = np.where(wrong, 0.0, trend.z), 0.0
            signs[entering] = np.sign(trend.u[entering])
        return None

    def on_lattice(self, trend: Trend) -> Array:
        """The trend with differences that are exactly 0 between knots: a large lambda would magnify round-off there."""
        quantum = float(np.spacing(1.01 * max(np.abs(trend.w).max(), np.abs(np.diff(trend.w, axis=0)).max(), 1e-290)))
        nothing = np.zeros_like(trend.z)
        self._system.factor(np.abs(trend.z) / self._lam)  # stiff enough that no knot changes its sign
        level = np.rint(trend.w.mean() / quantum) * quantum
        slope = self._system.weights[:, None] * (level - trend.w)
        return level + self._system.solve(slope, nothing, trend.z, quantum)[0]

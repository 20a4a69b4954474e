"""Solving on the rows near their kinks and the columns that may be non-zero, until the rest agree."""

from typing import NamedTuple

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, Indices, column_norms, reciprocal
from rlsspec.solvers.piecewise.finish import finish, on_kinks
from rlsspec.solvers.piecewise.interior import interior_point
from rlsspec.solvers.piecewise.target import Point, Target

_FEWEST_ROWS = 1000
_FEWEST_COLUMNS = 60
_SAMPLE_RATIO = 4
_MOST_FRESH_STARTS = 4


class Effort(NamedTuple):
    accuracy: float = 1e-11
    most_iterations: int | None = None


def solve_target(target: Target, start: Point | None, effort: Effort) -> list[Point]:
    """The answer after the exact finish, then the interior point that it came from."""
    rows, columns = target.matrix.shape
    width = _FEWEST_COLUMNS + int((target.box.l1 == 0).sum()) if target.box.has_l1 else columns
    fewest = max(_FEWEST_ROWS, 15 * min(width, columns))
    if rows <= 2.5 * fewest:
        return _Screen(target, start or target.origin(), rows, effort).run()
    if start is None:
        rough = effort._replace(accuracy=max(effort.accuracy, 1e-3))
        start = solve_target(target.sampled(max(rows // _SAMPLE_RATIO, fewest)), None, rough)[0]
    return _Screen(target, start, max(fewest, int(3 * (rows * min(width, columns)) ** 0.5)), effort).run()


def _smallest(values: Array, count: int) -> Indices:
    return np.arange(len(values)) if count >= len(values) else np.argpartition(values, count)[:count]


class _Screen:
    def __init__(self, target: Target, start: Point, size: int, effort: Effort) -> None:
        self._target, self._size, self._effort = target, size, effort
        self._exact = effort.accuracy < 1e-6
        self._centre_on(start, target.predictions(start))
        box, columns = target.box, len(start.coef)
        self._columns = (start.coef != 0) | (box.l1 == 0) | (columns <= 2 * _FEWEST_COLUMNS)
        if not self._columns.all():
            self._per_length = reciprocal(column_norms(target.matrix))
            duals = start.duals if len(start.duals) == len(self._slopes) and start.duals.any() else self._slopes
            self._admit_columns(duals, 0.8)

    def _centre_on(self, point: Point, z: Array) -> None:
        pieces = self._target.pieces
        self._centre, self._slopes = point, pieces.subgradient(z)
        self._losses = pieces.value(z)
        self._objective = self._losses.sum() + self._target.box.value(point.coef)
        self._distance = np.abs(np.abs(z - pieces.kink) - pieces.epsilon)
        self._rows = np.zeros(len(z), dtype=bool)
        self._rows[_smallest(self._distance, self._size)] = True

    def _admit_columns(self, duals: Array, share: float) -> bool:
        if self._columns.all():
            return False
        box = self._target.box
        excess = box.pull(np.zeros(len(self._columns)), duals @ self._target.matrix) - share * box.l1
        wanted = np.flatnonzero((excess > 0) & ~self._columns)
        room = max(_FEWEST_COLUMNS, int(self._columns.sum()) // 2)
        self._columns[wanted[_smallest(-excess[wanted] * self._per_length[wanted], room)]] = True
        return len(wanted) > 0

    def _solve(self) -> list[Point]:
        target, centre = self._target, self._centre
        rows, columns = np.flatnonzero(self._rows), np.flatnonzero(self._columns)
        slopes = np.where(self._rows, 0.0, self._slopes)
        hinges = target.restricted(rows, columns, slopes)
        start = np.append(centre.coef[columns], [centre.intercept][: target.intercept])
        if not (len(start) and len(hinges.places) and self._objective):
            return [centre._replace(duals=self._slopes)]
        widths = (target.pieces.high - target.pieces.low)[rows]
        product = float(np.mean(widths * self._distance[rows]))
        product = max(product, 0.02 * self._objective / len(slopes)) or 1.0
        x, u, sides = interior_point(hinges, start, product, *self._effort)
        solutions = [(on_kinks(hinges, x, sides)[0] if self._exact else x, u)]
        if self._exact and seconds_left() > 0:
            solutions.insert(0, finish(hinges, x, u, sides))
        points = []
        for x, u in solutions:
            coef, on_rows = np.zeros(len(self._columns)), hinges.totals(u)[0]
            coef[columns] = x[: len(columns)]
            duals = slopes * on_rows[-1]
            duals[rows] = on_rows[:-1]
            points.append(Point(target.box.clip(coef), float(x[-1]) if target.intercept else 0.0, duals))
        return points

    def run(self) -> list[Point]:
        target, pieces, fresh_starts = self._target, self._target.pieces, _MOST_FRESH_STARTS
        while True:
            points = self._solve()
            if seconds_left() <= 0:
                return points
            point = points[-1]
            z = target.predictions(point)
            losses = pieces.value(z)
            objective = losses.sum() + target.box.value(point.coef)
            # What a row's fixed slope leaves out of its loss.
            missed = losses - self._slopes * (z - pieces.kink) + pieces.epsilon * np.abs(self._slopes)
            wrong = np.flatnonzero(~self._rows & (pieces.subgradient(z) != self._slopes))
            size = np.minimum(losses, target.far * (pieces.high - pieces.low)).sum() + target.box.value(point.coef)
            rows_agree = missed[wrong].sum() <= self._effort.accuracy * size
            more_columns = self._admit_columns(point.duals, 1 + 1e-10)
            if rows_agree and not more_columns:
                return points
            if fresh_starts and objective < self._objective and not self._rows.all():
                fresh_starts -= not rows_agree
                self._centre_on(point, z)
            elif not rows_agree:
                count = int(self._rows.sum())
                if len(wrong) > count // 10:
                    self._size = 2 * count
                    self._rows[_smallest(self._distance, self._size)] = True
                self._rows[wrong[_smallest(-missed[wrong], count // 2)]] = True

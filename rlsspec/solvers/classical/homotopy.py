"""The lasso's exact path for one target, by Efron, Hastie, Johnstone and Tibshirani's LARS with the lasso modification.

For ‖√s·(y − Xw)‖²/2 + Σ ridge·w²/2 + λ·Σ factors·abs(w), the active coefficients are linear in λ between knots, and
so is every column's correlation with the residual. A knot is where a correlation reaches ±λ·factor, and the column
enters, or where a coefficient reaches 0, and it leaves.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, Indices, norm
from rlsspec.linalg.design import Design

_DEPENDENT = 1e-10  # a column this near the span of the active ones, relative to its length, adds nothing
_TIE = 1e-11
_NOISE = 1e-14


class Segment(NamedTuple):
    """From the last knot down to `knot`, w[active] = base − λ·rate. There `column` enters or leaves."""

    active: Indices
    base: Array
    rate: Array
    knot: float
    column: int  # −1 at the end of the path, where the knot is 0
    enters: bool


class _ActiveSet:
    """A QR factorisation of the active columns, weighted, with the ridge as extra rows."""

    def __init__(self, design: Design, root_weights: Array, ridge: Array) -> None:
        self._design, self._root_weights = design, root_weights
        self._ridge_rows = np.flatnonzero(ridge)
        self._root_ridge = np.sqrt(ridge[self._ridge_rows])
        self.columns: list[int] = []
        self.signs: list[float] = []
        self.q, self.r = np.zeros((design.shape[0] + len(self._ridge_rows), 0)), np.zeros((0, 0))

    def add(self, column: int, sign: float) -> bool:
        """False, and nothing changes, if the column depends on the active ones."""
        data = self._root_weights * self._design.columns(np.array([column]))[:, 0]
        vector = np.append(data, self._root_ridge * (self._ridge_rows == column))
        left, along = self.split(vector)
        if (length := norm(left)) <= _DEPENDENT * norm(vector):
            return False
        self.q = np.column_stack([self.q, left / length])
        self.r = np.block([[self.r, along[:, None]], [np.zeros((1, len(along))), length]])
        self.columns.append(column)
        self.signs.append(sign)
        return True

    def remove(self, column: int) -> None:
        from scipy.linalg import qr_delete

        position = self.columns.index(column)
        del self.columns[position], self.signs[position]
        q, r = qr_delete(self.q, self.r, position, which="col")
        self.q, self.r = q[:, : len(self.columns)], r[: len(self.columns)]

    def split(self, vector: Array) -> tuple[Array, Array]:
        """What is left of a vector outside the span, and its coordinates inside. A second pass removes round-off."""
        along = self.q.T @ vector
        left = vector - self.q @ along
        more = self.q.T @ left
        return left - self.q @ more, along + more


def homotopy(design: Design, weights: Array, y: Array, factors: Array, ridge: Array) -> Iterator[Segment]:
    """The segments from λ = ∞ down to 0. Columns with factor 0 are active throughout."""
    from scipy.linalg import solve_triangular

    rows, root_weights = len(y), np.sqrt(weights)
    active = _ActiveSet(design, root_weights, ridge)
    for free in np.flatnonzero(factors == 0):
        check_clock()
        active.add(int(free), 0.0)
    target = np.append(root_weights * y, np.zeros(len(active.q) - rows))
    noise = _NOISE * norm(target) * design.norms * weights.mean() ** 0.5
    strength = np.inf
    while True:
        check_clock()
        columns, signs = np.array(active.columns, dtype=np.intp), np.array(active.signs)
        residual, fitted = active.split(target)
        pull = solve_triangular(active.r, signs * factors[columns], trans="T", check_finite=False)
        base, rate = solve_triangular(active.r, np.column_stack([fitted, pull]), check_finite=False).T
        # Each column's correlation with the residual is level + λ·drift.
        level, drift = design.adjoint(root_weights[:, None] * np.column_stack([residual, active.q @ pull])[:rows]).T
        closing = factors - np.sign(level) * drift
        can_enter = (factors > 0) & (closing > _TIE * factors) & (np.abs(level) > noise)
        knots = np.divide(np.abs(level), closing, out=np.zeros_like(level), where=can_enter)
        crosses = (signs * rate < 0) & (np.abs(base) * design.norms[columns] ** 2 * weights.mean() > noise[columns])
        knots[columns] = np.divide(base, rate, out=np.zeros_like(base), where=crosses)
        # Tied columns go one at a time, the first one first, which cannot cycle.
        knots[knots >= strength * (1 - _TIE)] = strength
        while True:
            column = int(knots.argmax())
            if knots[column] <= 0:
                yield Segment(columns, base, rate, 0.0, -1, False)
                return
            enters = column not in active.columns
            if not enters:
                active.remove(column)
            if not enters or active.add(column, np.sign(level[column])):
                break
            knots[column] = 0.0
        strength = float(knots[column])
        yield Segment(columns, base, rate, strength, column, enters)

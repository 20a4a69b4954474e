"""Newton's system, in unknowns scaled so that its diagonal is about 1.

It only steers the method, so a dense design is read in single precision, which halves the memory traffic.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, matrix_times, norm, reciprocal
from rlsspec.linalg.conjugate_gradients import conjugate_gradients
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import penalty_diagonal, penalty_hessian, quadratic_blocks
from rlsspec.solvers.smooth.row_inverse import RowInverse
from rlsspec.terms.functions.softmax import Softmax

_LARGEST_INVERSE = 4000
_MOST_PRODUCTS = 3000
_PRECONDITIONED = 2  # the products that a solve takes with a fresh inverse


class Hessian:
    """An unknown has a column for each target, and a row for each coefficient and then for the intercept."""

    def __init__(self, problem: Problem) -> None:
        design = self._design = problem.design
        self._lengths = np.append(design.norms, design.shape[0] ** 0.5 * problem.intercept)[:, None]
        self._single = design.unit_columns()
        self._type = np.float64 if self._single is None else np.float32
        self.products_left = np.inf  # after which `solve` gives up
        self._shares: Array | None = None  # each class's probability, under a softmax
        # In the problem's own units, and perhaps of an earlier Hessian.
        self._inverse: Callable[[Array], Array] | None = None
        self._by_rows = RowInverse()
        rows, columns = design.shape
        # What an inverse costs, in products. One is made when as many have been spent for the lack of it.
        self._columns_upkeep = (4 + columns / 10 * (1 + 4 * columns / rows)) / problem.targets**0.5
        self._debt = 0.0
        if self._single is None or columns > min(_LARGEST_INVERSE, 2 * rows):
            self._columns_upkeep = np.inf

    def move_to(self, problem: Problem, predictions: Array, floor: Array) -> None:
        """`floor` stands in for the curvature on a straight stretch of the loss."""
        loss, self._problem = problem.loss, problem
        if isinstance(loss, Softmax):
            shares = loss.probabilities(predictions)
            rows, self._shares = loss.weights * shares, np.ascontiguousarray(shares.T, self._type)
            typical = float((rows * (1 - shares)).mean())
        else:
            rows = loss.curvature(predictions) + np.zeros_like(predictions)
            rows = np.where(rows > 0, rows, floor)
            typical = float(rows.mean())
        typical, self._curvature = max(typical, 1e-100), rows
        self._rows: Array = np.ascontiguousarray(rows.T / typical, self._type)
        diagonal, ridge = typical * self._lengths**2, np.zeros_like(self._lengths)
        diagonal[:-1] += penalty_diagonal(problem)
        ridge[:-1], self.units = problem.box.l2, reciprocal(np.sqrt(diagonal))
        self._ridge, self._blocks = ridge * self.units**2, list(quadratic_blocks(problem))
        self._into_loss = typical**0.5 * self.units * (self._lengths > 0 if self._single is None else self._lengths)

    @property
    def _upkeep(self) -> float:
        return min(self._columns_upkeep, self._by_rows.upkeep(self._problem))

    def solve(self, target: Array, share: float) -> Array | None:
        """Leaving this share of the target's square. None if that takes too long."""
        move, rest, goal = np.zeros_like(target), target, share * norm(target) ** 2
        for last_try in (self._upkeep == np.inf, False, True):
            if self._debt >= self._upkeep:
                self._invert()
            most = _MOST_PRODUCTS if last_try else int(self._upkeep - self._debt) + 2 * _PRECONDITIONED
            most = int(min(most, self.products_left))
            more, used = conjugate_gradients(self._times, rest, self._preconditioned, goal, most)
            move, self._debt = move + more, self._debt + max(used - _PRECONDITIONED, 0)
            self.products_left -= used
            if used < most or last_try or self.products_left <= 0:
                break
            rest = target - self._times(move)
        return move if used < most else None

    def _times(self, v: Array) -> Array:
        size, inner = float(np.abs(v).max()), v * self._into_loss
        if self._single is None:
            change = (self._design.apply(inner[:-1]) + inner[-1]).T
        else:
            change = matrix_times(self._single, (inner / size).astype(np.float32)).T
        if self._shares is not None:
            change -= (change * self._shares).sum(axis=0)
        change *= self._rows
        if self._single is None:
            inner[:-1], inner[-1] = self._design.adjoint(change.T), change.sum(axis=1)
            image = inner * self._into_loss
        else:
            image = matrix_times(self._single.T, change.T) * (size * self._into_loss)
        image += self._ridge * v
        for matrix, function in self._blocks:
            image[:-1] += self.units[:-1] * (matrix.T @ (function.weights * (matrix @ (self.units * v)[:-1])))
        return image

    def _preconditioned(self, residual: Array) -> Array:
        if self._inverse is None:
            return residual
        scale = reciprocal(self.units)
        return scale * self._inverse(scale * residual)

    def _invert(self) -> None:
        if self._upkeep < self._columns_upkeep:
            self._inverse = self._by_rows.at(self._problem, self._curvature[:, 0])
        else:
            self._inverse = partial(np.matmul, self._columns_inverse())
        self._debt = 0.0

    def _columns_inverse(self) -> Array:
        """One inverse serves all targets, with each row's mean curvature."""
        assert self._single is not None
        rows = self._rows if self._shares is None else self._rows * (1 - self._shares)
        roots, size = np.sqrt(rows.mean(axis=0))[:, None], len(self.units)
        matrix, step = np.zeros((size, size)), max(2048, 500_000 // size)
        for start in range(0, len(roots), step):
            check_clock()
            block = self._single[start : start + step] * roots[start : start + step]
            matrix += block.T @ block
        matrix *= self._into_loss * self._into_loss.T
        matrix[:-1, :-1] += self.units[:-1] * penalty_hessian(self._problem) * self.units[:-1].T
        matrix.flat[:: size + 1] += self._ridge[:, 0] + 1e-6  # above the round-off of single precision
        return self.units * np.linalg.inv(matrix) * self.units.T

"""The state of the exact support method for one target."""

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox

_FLOPS_A_CALL = 1e9
_MOST_FRUITLESS_CALLS = 3
_LAPACK_FROM = 100  # columns, from which LAPACK refactors faster than appending them one by one


def box_rows(box: ElasticBox, size: int) -> Array:
    """The box as the kernels take it: rows of l1, l2, lower and upper."""
    rows = np.empty((4, size))
    rows[0], rows[1], rows[2], rows[3] = box.l1[:, 0], box.l2[:, 0], box.lower[:, 0], box.upper[:, 0]
    return rows


def same_curvature(problem: Problem, other: Problem) -> bool:
    """Whether a factor made for one problem of a family serves the other."""
    return problem.blocks == other.blocks and (not problem.box.has_l2 or np.array_equal(problem.box.l2, other.box.l2))


def _padded(array: Array, size: int) -> Array:
    grown = np.zeros(size, dtype=array.dtype)
    grown[: len(array)] = array
    return grown


class Support:
    """Which coefficients are active, and their Cholesky factor. The list of columns may grow at its end."""

    def __init__(self, w: Array, box: Array) -> None:
        """Start from the support of w. The first `minimise` must be told that the factor is stale."""
        self.count, self._factor, self._active = 0, np.empty((0, 0)), np.empty(0, dtype=np.intp)
        self._side = np.zeros(len(w))
        if np.count_nonzero(w):
            free = np.flatnonzero((w != 0) & (w > box[2]) & (w < box[3]))
            self._reserve(len(free))
            self.count, self._active[:], self._side[free] = len(free), free, np.sign(w[free])

    def _reserve(self, capacity: int) -> None:
        if capacity > len(self._active):
            factor = np.empty((capacity, capacity | 8))  # a width that is a power of two would thrash the cache
            factor[: self.count, : self.count] = self._factor[: self.count, : self.count]
            self._factor, self._active = factor, _padded(self._active, capacity)

    def _refactor(self, hessian: Array, l2: Array) -> bool:
        active = self._active[: self.count]
        matrix = hessian[active][:, active]
        matrix.flat[:: self.count + 1] += l2[active]
        try:
            factor = np.linalg.cholesky(matrix, upper=True)
        except np.linalg.LinAlgError:
            return False
        self._factor[: self.count, : self.count] = factor
        return bool((factor.diagonal() ** 2 > 1e-9 * matrix.diagonal()).all())

    def minimise(self, hessian: Array, box: Array, w: Array, gradient: Array, stale: bool, noise: float) -> Array:
        """Minimise in place over w, whose quadratic has this gradient there and the top left of `hessian`.

        `noise` is the gradient's round-off for a column of length 1. Returns the step, free of w's rounding.
        It returns early, with w improved, when the time is up.
        """
        from rlsspec.solvers.coordinate.support_kernel import minimise

        size = len(w)
        if len(self._side) < size:
            self._side = _padded(self._side, size)
        if len(self._active) < min(size, self.count + 32):
            self._reserve(min(size, 2 * self.count + 64))
        if stale and self.count >= _LAPACK_FROM:
            stale = not self._refactor(hessian, box[1])
        change, fruitless, budget = np.zeros(size), 0, min(_FLOPS_A_CALL, 3e5 + 2000.0 * size * size)
        while fruitless < _MOST_FRUITLESS_CALLS:
            w_before, slope_before = w.copy(), gradient + box[1] * w
            self.count, finished = minimise(
                hessian,
                box,
                w,
                gradient,
                change,
                self._factor,
                self._active,
                self._side,
                self.count,
                stale,
                noise,
                budget,
            )
            if finished or seconds_left() <= 0:
                break
            stale = False
            if self.count == len(self._active):
                self._reserve(min(size, 2 * self.count))
            # Round-off can make columns trade places for ever, so each pause must show a real descent.
            smooth = (slope_before + gradient + box[1] * w) @ (w - w_before) / 2
            descent = -smooth - box[0] @ (np.abs(w) - np.abs(w_before))
            fruitless += not descent > 1e-14 * (box[0] @ np.abs(w)) + noise * noise * 1e16
        return change

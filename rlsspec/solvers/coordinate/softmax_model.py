"""A model of the multinomial loss that keeps the links between classes, on the entries of w that are in play."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.model import GramModel, gradient_noise
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.support import Support
from rlsspec.solvers.coordinate.support_step import MOST_ENTRIES
from rlsspec.terms.functions.softmax import Softmax

_MOST_FLOPS = 2e10
_MOST_SHIFTS = 2
_NEAR = 0.97  # an entry at 0 is in play once its gradient reaches this share of its l1
_OWN_SHARE = 0.5 + 1e-7  # of the loss's `curvature`, which doubles the diagonal; the excess keeps the model definite


def affordable(stored: StoredColumns, entries: int) -> bool:
    return entries <= MOST_ENTRIES and stored.rows * entries * max(entries, 500) <= _MOST_FLOPS


class SoftmaxHessian:
    """The Hessian at some predictions, on a growing list of entries: column `j[k]` of class `t[k]`."""

    def __init__(self, stored: StoredColumns, loss: Softmax, predictions: Array, curvature: Array) -> None:
        self._stored, self._own = stored, _OWN_SHARE * curvature
        self._links = np.sqrt(loss.weights) * loss.probabilities(predictions)
        self.j = self.t = np.empty(0, dtype=np.intp)
        self.matrix, self._linked, self._scaled = np.empty((0, 0)), *np.empty((2, 0, stored.rows))

    def times(self, change: Array) -> Array:
        """For a change in the predictions."""
        linked = self._links * change
        return self._own * change - self._links * (linked.sum(axis=1, keepdims=True) - linked)

    def extend(self, j: Indices, t: Indices) -> None:
        old, size = len(self.j), len(self.j) + len(j)
        if size > len(self.matrix):
            capacity = size + size // 4 + 32
            matrix, rows = np.empty((capacity, capacity | 8)), np.empty((2, capacity, self._stored.rows))
            matrix[:old, :old], rows[0, :old], rows[1, :old] = (
                self.matrix[:old, :old],
                self._linked[:old],
                self._scaled[:old],
            )
            self.matrix, (self._linked, self._scaled) = matrix, rows
        self.j, self.t, block = np.append(self.j, j), np.append(self.t, t), self._stored.picked(j)
        np.multiply(block, self._links.T[t], out=self._linked[old:size])
        np.multiply(block, np.sqrt(self._own.T)[t], out=self._scaled[old:size])
        new = -(self._linked[old:size] @ self._linked[:size].T)
        for target in np.unique(t):
            mine = np.flatnonzero(self.t == target)
            new[np.ix_(mine[mine >= old] - old, mine)] = self._scaled[mine[mine >= old]] @ self._scaled[mine].T
        self.matrix[old:size, :size], self.matrix[:old, old:size] = new, new[:, :old].T


class SoftmaxModel(GramModel):
    """Once too many entries are in play, it takes the classes one by one."""

    linked, _size = True, 0

    @property
    def upkeep(self) -> float:
        return 0.3 + self._size / 40 if self.linked else super().upkeep

    def reweigh(self, weights: Array, problem: Problem, predictions: Array) -> None:
        super().reweigh(weights, problem, predictions)
        assert isinstance(problem.loss, Softmax)
        self._hessian = SoftmaxHessian(self.stored, problem.loss, predictions, weights)

    def curved(self, change: Array) -> Array:
        return self._hessian.times(change) if self.linked else super().curved(change)

    def minimise(
        self, problem: Problem, columns: Indices, w: Array, gradient: Array, allowed: Array, guess: Array | None
    ) -> None:
        if not self.linked:
            return super().minimise(problem, columns, w, gradient, allowed, guess)
        hessian, stale = self._hessian, self._follow(problem, columns, w)
        wanted = (w != 0) | (np.abs(gradient) >= _NEAR * self._box[0])
        wanted[hessian.t, hessian.j] = False
        t, j = np.nonzero(wanted)
        self._size = len(hessian.j) + len(j)
        if not affordable(self.stored, self._size):
            self.linked = False
            self.forget()
            return self.minimise(problem, columns, w, gradient, allowed, guess)
        if len(j):
            hessian.extend(j, t)
        entries, box = (hessian.t, hessian.j), self._box.take(hessian.j, axis=1)
        noise = gradient_noise(allowed[hessian.j], hessian.matrix.diagonal()[: self._size])
        for shifts_left in reversed(range(_MOST_SHIFTS + 1)):
            here, slope = w[entries], gradient[entries]
            self._supports = self._supports or [Support(here, box)]
            self._supports[0].minimise(hessian.matrix, box, here, slope, stale, noise)
            w[entries], gradient[entries] = here, slope
            if not (shifts_left and _shift_classes(w, self._box)):
                break
            self._supports, stale = [], True
        # Under a ridge alone the best shift is to a mean of 0, and passes no kink.
        l1, l2, lower, upper = self._box
        if (smooth := (l1 == 0) & (l2 > 0) & np.isinf(lower) & np.isinf(upper)).any():
            w[:, smooth] -= w[:, smooth].mean(axis=0)


def _shift_classes(w: Array, box: Array) -> bool:
    """Move a lopsided column's coefficients alike, to where its penalty is least. False if there is none.

    The loss does not see such a move, but the model's excess resists it, and on a long column outweighs the lasso.
    """
    if not len(full := np.flatnonzero(w.all(axis=0) & (box[0] > 0))):
        return False
    (l1, l2, lower, upper), part, classes = box[:, full], w[:, full], len(w)
    lopsided = np.abs((l1 * np.sign(part) + l2 * part).sum(axis=0)) > l1 / 2
    # The least point is on a kink, or is the stationary point of a piece between two: the median of them all.
    stationary = part.mean(axis=0) + np.linspace(-1, 1, classes + 1)[:, None] * l1 / np.maximum(l2, 1e-100 * l1)
    shift = np.median(np.vstack([part, stationary]), axis=0)
    shift = lopsided * np.clip(shift, part.max(axis=0) - upper, part.min(axis=0) - lower)
    w[:, full] = np.clip(part - shift, lower, upper)
    return bool(shift.any())

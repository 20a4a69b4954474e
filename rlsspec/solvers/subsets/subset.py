"""One subset, with the convex objective at each subset one switch away."""

from abc import ABC, abstractmethod
from copy import copy

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.solvers.subsets.search import Search

_DEPENDENT = 1e-11  # of a column's squared length: less outside the others' span is round-off in a Gram matrix
_SHORTLIST = 3


class Subset(ABC):
    on: Array
    value: float

    @abstractmethod
    def toggled(self, switch: int) -> Subset: ...

    @abstractmethod
    def neighbours(self, wanted: Array) -> Array:
        """The value after toggling each wanted switch alone, and inf for the rest. They are all on or all off."""


class Refitted(Subset):
    """For any convex terms. If `hasty`, only the few switches that look best are refitted."""

    def __init__(self, search: Search, on: Array, hasty: bool) -> None:
        check_clock()
        self._search, self.on, self._hasty = search, on, hasty
        self._fit = search.offer(on) if hasty else search.restriction.fit(search.switches.allowed(on))
        self.value = self._fit.value

    def toggled(self, switch: int) -> Refitted:
        return Refitted(self._search, self.on ^ (np.arange(len(self.on)) == switch), self._hasty)

    def neighbours(self, wanted: Array) -> Array:
        values, switches = np.full(len(wanted), np.inf), np.flatnonzero(wanted)
        if self._hasty and len(switches) > _SHORTLIST:
            switches = switches[np.argsort(-self._promise()[switches], kind="stable")[:_SHORTLIST]]
        values[switches] = [self.toggled(int(switch)).value for switch in switches]
        return values

    def _promise(self) -> Array:
        problem, fit, totals = self._search.convex, self._fit, self._search.switches.totals
        norms = np.asarray(problem.design.norms)[:, None]
        slope = problem.design.adjoint(problem.loss.subgradient(problem.design.apply(fit.coef) + fit.intercept))
        pull = problem.box.pull(fit.coef, slope) * reciprocal(norms)
        return np.where(self.on, -totals((fit.coef * norms) ** 2), totals(pull**2))


class Swept(Subset):
    """For sums of squares, in one layer, with no regard for a lasso or bounds. A toggle is an update of rank one.

    With S the entries that are in and G the Hessian, it keeps G_SS⁻¹, G_SS⁻¹·G_S, the coefficients, the negative
    gradient, and the diagonal of the Schur complement.
    """

    def __init__(self, search: Search, on: Array) -> None:
        self._squares = squares = search.squares
        self._switches, self.on, self.value = search.switches, on, squares.constant
        self._labels, self._inside = search.switches.labels[0], np.empty(0, dtype=np.intp)
        self._inverse, self._regressions, self._coef = np.empty((0, 0)), np.empty((0, squares.size)), np.empty(0)
        self._pull, self._left = squares.pull, squares.diagonal + squares.ridge
        self._noise = _DEPENDENT * self._left
        self._fill()

    def toggled(self, switch: int) -> Swept:
        check_clock()
        other = copy(self)
        other.on = self.on.copy()
        other.on[switch] ^= True
        for place in np.flatnonzero(self._labels[self._inside] == switch)[::-1]:
            other._drop(int(place))
        other._fill()
        return other

    def _fill(self) -> None:
        """Bring in each allowed entry that the others do not span."""
        waiting = self._switches.allowed(self.on)
        waiting[self._inside] = False
        for entry in np.flatnonzero(waiting):
            check_clock()
            if self._left[entry] > self._noise[entry]:
                self._add(int(entry))

    def _add(self, entry: int) -> None:
        row = self._squares.ridged_rows(np.array([entry]))[0]
        row -= row[self._inside] @ self._regressions
        if not (pivot := row[entry]) > self._noise[entry]:
            return
        link, step, size = np.append(self._regressions[:, entry], -1.0), self._pull[entry] / pivot, len(self._coef)
        regressions, inverse = np.outer(link, row / -pivot), np.outer(link, link / pivot)
        regressions[:size] += self._regressions
        inverse[:size, :size] += self._inverse
        self._regressions, self._inverse, self._inside = regressions, inverse, np.append(self._inside, entry)
        self._coef, self.value = np.append(self._coef, 0.0) - link * step, self.value - self._pull[entry] * step / 2
        self._pull, self._left = self._pull - row * step, self._left - row * row / pivot

    def _drop(self, place: int) -> None:
        kept, pivot = np.arange(len(self._coef)) != place, self._inverse[place, place]
        link, row, coef = self._inverse[kept, place] / pivot, self._regressions[place], self._coef[place]
        self._regressions = self._regressions[kept] - np.outer(link, row)
        self._inverse = self._inverse[kept][:, kept] - np.outer(link, link * pivot)
        self._inside, self._coef = self._inside[kept], self._coef[kept] - link * coef
        self._pull, self._left = self._pull + row * (coef / pivot), self._left + row * row / pivot
        self.value += coef * coef / pivot / 2

    def neighbours(self, wanted: Array) -> Array:
        change = -(self._pull**2) / np.where(self._left > self._noise, self._left, np.inf)
        change[self._inside] = self._coef**2 / self._inverse.diagonal()
        values = np.where(wanted, self.value + self._switches.totals(change) / 2, np.inf)
        # An entry that was left out as dependent may stand in for one that leaves.
        stand_ins = (wanted & self.on).any() and len(self._inside) < self._switches.allowed(self.on).sum()
        for switch in np.flatnonzero(wanted & ((self._switches.sizes > 1) | stand_ins)):
            values[switch] = self.toggled(int(switch)).value
        return values


def can_sweep(search: Search) -> bool:
    return search.restriction.is_squares and len(search.switches.labels) == 1

"""Σ factors·r(w), from the methods of a penalty R(w) = Σ r(w) that knows nothing of factors.

Those methods are called only at the shape at which they were checked. Since R treats all entries alike, the place of
a coefficient that is left out can be filled with a copy of any other.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.custom.penalty_methods import PenaltyMethods

_DIGITS = np.finfo(float).nmant + 1


class WeightedMethods(PenaltyMethods):
    """Its w holds only the coefficients with a positive factor. `weights` has those factors, as one column."""

    def __init__(self, plain: PenaltyMethods, weights: Array) -> None:
        super().__init__(plain.term, plain.given, plain.columns, plain.convex)
        self.plain, self.weights, self.form, self.entry_prox = plain, weights, plain.form, plain.entry_prox
        self.shape, self.entries_alike = (len(weights), *plain.shape[1:]), True
        self._factors = weights.reshape(-1, *[1] * (len(self.shape) - 1))
        self._heaviest = int(weights.argmax())
        self._filled = np.append(np.arange(len(weights)), np.full(plain.shape[0] - len(weights), self._heaviest))

    @cached_property
    def _levels(self) -> Array:
        return np.unique(self.weights)

    @cached_property
    def _layers(self) -> list[tuple[float, Array]]:
        """The factors as Σ size·flags, exactly: by their distinct values, or if there are many, by binary digit."""
        if len(self._levels) <= _DIGITS:
            return [(level, self._factors == level) for level in self._levels]
        left, layers = self._factors, []
        while left.any():
            power = math.ldexp(0.5, math.frexp(left.max())[1])
            layers.append((power, left >= power))
            left = left - power * layers[-1][1]
        return layers

    def _total(self, plain: Callable[[Array], float], x: Array, by_entry: Any = None) -> float:
        """Σ factors·f(x), given Σ f. Measuring from the heaviest entry keeps cancellation within that term's size."""
        anchor = x[self._heaviest].flat[0]
        level = np.full(self.plain.shape, anchor)
        base, head = plain(level), slice(len(x))
        with np.errstate(all="ignore"):
            if by_entry is not None:
                rise = float((self._factors * (by_entry(x) - by_entry(np.full(1, anchor)))).sum())
            else:
                rise = 0.0
                for size, flags in self._layers:
                    level[head] = np.where(flags, x, anchor)
                    rise += size * (plain(level) - base)
            total = float(rise + base * self._mean_factor)
        return math.inf if math.isnan(total) else total

    @cached_property
    def _mean_factor(self) -> float:
        return float(self.weights.sum()) / self.plain.shape[0]

    def truth(self, w: Array, rounding: Callable[[Any], Any] | None = None) -> float:
        return self._total(self.plain.truth, w, self.form and self.form.by_entry)

    def conjugate(self, u: Array) -> float:
        return self._total(self.plain.conjugate, u / self._factors)

    def gradient(self, w: Array) -> Array:
        return self._factors * self.plain.gradient(w[self._filled])[: len(w)]

    @property
    def any_prox(self) -> Callable[[Array, float], Array] | None:
        return None if self.plain.any_prox is None else self.prox

    def prox(self, v: Array, t: float) -> Array:
        if self.entry_prox is not None:
            return self.entry_prox(v, t * self._factors)
        result, filled = v, v[self._filled]
        for level in self._levels:
            result = np.where(self._factors == level, self.plain.prox(filled, t * level)[: len(v)], result)
        return result

    @property
    def copies_of_form(self) -> int:
        return 1 if self.form is None or self.form.by_entry else len(self._levels)

    def cvxpy(self, w: Expression) -> Expression:
        import cvxpy as cp

        assert self.form is not None
        plain, filled, ones = self.plain, w[self._filled], np.ones(self.plain.shape)
        # The copies share their original's factor, since a weight of 0 would leave an epigraph variable unbounded.
        factors = (self._factors / np.bincount(self._filled).reshape(self._factors.shape))[self._filled] * ones
        if self.form.by_entry:
            return self.form.weighted(factors, filled)
        anchor = min((0.0, 1.0, -1.0), key=lambda value: abs(plain.truth(value * ones)))
        base = plain.truth(anchor * ones)
        total = cp.Constant(base * self._mean_factor)
        for level in np.unique(factors):
            flags = 1.0 * (factors == level)
            total += level * (plain.cvxpy(cp.multiply(flags, filled) + anchor * (1 - flags)) - base)
        return total

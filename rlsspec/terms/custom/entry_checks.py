"""Checks of a function of one number, r, at thousands of points at once.

Each gives a counter-example that a reader can confirm by evaluating r, or None.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.custom.calls import written
from rlsspec.terms.custom.samples import noise_of

Map = Callable[[Array], Array]


@dataclass(frozen=True)
class EntryChecks:
    r: Callable[[Array, Any], Array]
    v: Array
    t: Array
    y: Array | None = None  # a loss's targets

    def _first(self, wrong: Array, template: str, *arrays: Array) -> str | None:
        if not wrong.any():
            return None
        at = int(wrong.argmax())
        target = "" if self.y is None else f"with y = {written(self.y.flat[at])}, "
        return target + template.format(*(written(array.flat[at]) for array in arrays))

    def _noise(self, x: Array) -> Array:
        return noise_of(self.r, x) + (0.0 if self.y is None else 1e-14 * (1 + np.abs(x)))

    def value(self, value: Map) -> str | None:
        given, exact = value(self.v), self.r(self.v, None)
        close = np.abs(given - exact) <= 1e-9 * np.abs(exact) + self._noise(self.v)
        return self._first(~close & (np.abs(exact) < 1e100), "at {} it gives {}, not {}.", self.v, given, exact)

    def prox(self, x: Array) -> str | None:
        v, t = self.v, self.t
        size = np.abs(v) + np.abs(x) + (0.0 if self.y is None else np.abs(self.y))

        def cost(z: Array) -> Array:  # less the constant (x − v)²/2, which would drown small differences
            return (z - x) * ((z - v) + (x - v)) / 2 + t * self.r(z, None)

        own = np.min([cost(x + share * size) for share in (0.0, 1e-9, -1e-9)], axis=0)
        best, least = x, np.nan_to_num(own, nan=np.inf, posinf=np.inf)
        rivals = [0 * v, v, *(x + sign * 10.0**-k * (size + t * (k < 2)) for k in range(8) for sign in (1, -1))]
        for rival in rivals:
            best, least = np.where(cost(rival) < least, rival, best), np.fmin(cost(rival), least)
        allowed = t * (self._noise(x) + self._noise(best)) + 1e-11 * size * np.abs(x - v)
        wrong = ~np.isfinite(x) | (own - least > allowed + 1e-14 * size**2)
        if wrong.any():  # home in on the minimiser, for the message
            for k in range(90):
                for rival in (best + (size + t) * 0.75**k, best - (size + t) * 0.75**k):
                    best = np.where(cost(rival) < cost(best), rival, best)
            best = np.array([float(f"{entry:.7g}") for entry in best.flat])
        return self._first(wrong, "at v = {}, t = {} it gives {}, but {} is better.", v, t, x, best)

    def slope(self, slope: Map, of: Map | None = None) -> str | None:
        """Whether `slope` lies between the difference quotients on the two sides, of r or else of `of`."""
        x, given = self.v, slope(self.v)
        function = of or (lambda z: self.r(z, None))
        here, wrong, estimate = function(x), np.zeros(x.shape, bool), given
        noise = self._noise(x) if of is None else 1e-12 * (1 + np.abs(here))
        for share in (1e-3, 1e-6) if of is None else (1e-6,):
            h = share * np.where(x == 0, 1.0, np.abs(x))
            if of is not None and self.y is not None:  # a step must not span two kinks near a large y
                h = np.minimum(h, share * np.abs(x - self.y) + 1e-6 * h)
            left, right = (here - function(x - h)) / h, (function(x + h) - here) / h
            allowed = 2 * noise / h + ((1e-8 if of is None else 1e-5) + 1e-15 * np.abs(x) / h) * np.abs(given)
            inside = (given >= np.minimum(left, right) - allowed) & (given <= np.maximum(left, right) + allowed)
            wrong, estimate = wrong | (~inside & np.isfinite(left + right) & (np.abs(here) < 1e100)), (left + right) / 2
        return self._first(wrong, "at {} it gives {}, but the slope there is {}.", x, given, estimate)

    def continuous(self, slope: Map) -> str | None:
        """A subgradient given as a gradient would stall the solvers that need smoothness."""
        low, high, jumps = -np.abs(self.v), 1.3 * np.abs(self.v), []
        at_low, at_high = slope(low), slope(high)
        for _ in range(44):
            jumps.append(np.abs(at_high - at_low))
            at_middle = slope(middle := (low + high) / 2)
            left = np.abs(at_middle - at_low) > np.abs(at_high - at_middle)
            low, at_low = np.where(left, low, middle), np.where(left, at_low, at_middle)
            high, at_high = np.where(left, middle, high), np.where(left, at_middle, at_high)
        wrong = (jumps[-1] > 0.9 * jumps[-12]) & (jumps[-1] > 1e-6 * (1 + jumps[0])) & (np.abs(self.v) < 100)
        text = "it jumps from {} to {} at {}, so the term has no gradient there."
        return self._first(wrong & np.isfinite(jumps[0]), text, at_low, at_high, np.round(low, 9))

    def conjugate(self, conjugate: Map, x: Array, u: Array, error: Array) -> str | None:
        """u is the slope at x, to within `error`; there Fenchel's inequality is an equality."""
        value, noise = self.r(x, None), self._noise(x)
        exact, usable = u * x - value, (np.abs(value) < 1e100) & np.isfinite(u)
        given = np.fmin.reduce([conjugate(u + sign * error) for sign in (0, 1, -1)])
        allowed = 1e-7 * (np.abs(u * x) + np.abs(value)) + 4 * error * np.abs(x) + noise + 1e-13
        if fault := self._first(
            usable & ~(given <= exact + allowed), "at u = {} it gives {}, not {}.", u, given, exact
        ):
            return fault
        for stretch in (1.0, 1.001, 2.0, -1.0, 1 + 1e-6):
            claimed = conjugate(stretch * u)
            for z in (x, 1e3 * x, -1e3 * x, 1e9 * x):
                value = self.r(z, None)
                least = stretch * u * z - value
                wrong = usable & (least > claimed + 1e-8 * (np.abs(u * z) + np.abs(value)) + self._noise(z) + 1e-13)
                text = "at u = {} it gives {}, but the point {} shows that it is at least {}."
                if fault := self._first(wrong, text, stretch * u, claimed, z, least):
                    return fault
        return None

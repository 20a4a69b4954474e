"""Finding out where a conjugate is finite, by calling it.

No bound rests on what is found here: outside its domain the conjugate is infinite, and the bound with it.
"""

import math
from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import EPS, Array
from rlsspec.terms.custom.penalty_methods import PenaltyMethods

_MOST_PROBES = 400


class DualDomain:
    def __init__(self, methods: PenaltyMethods) -> None:
        self._methods = methods

    def holds(self, u: Array) -> bool:
        return self._methods.conjugate(u.reshape(self._methods.shape)) < math.inf

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The ends for an entry with factor 1, if the penalty treats all alike and the domain holds 0."""
        methods = self._methods
        alike = methods.entries_alike or methods.entry_prox or (methods.form and methods.form.by_entry)
        if not alike or not self.holds(np.zeros(methods.shape)):
            return None
        low, high = self._end(-1.0), self._end(1.0)
        slack = 1e-8 * min(max(low, high), 1.0)  # an end this near 0 is the user's allowance for round-off
        return -low if low > slack else 0.0, high if high > slack else 0.0

    def _end(self, sign: float) -> float:
        plain, inside, outside = self._methods.plain, 1e-30, 1e30

        def holds(size: float) -> bool:
            return plain.conjugate(np.full(plain.shape, sign * size)) < math.inf

        if holds(outside):
            return math.inf
        if not holds(inside):
            return 0.0
        for _ in range(62):
            middle = math.sqrt(inside * outside)
            inside, outside = (middle, outside) if holds(middle) else (inside, middle)
        return inside * (1 - 4 * EPS)

    def limit(self, u: Array) -> float:
        """Nearly the largest t in [0, 1] at which t·u is inside."""
        outside = 1.0
        for inside in (1.0, 1 - 1e-14, 1 - 1e-11, 1 - 1e-8, 1 - 1e-4, 0.5, 1e-2, 1e-4, 1e-8):
            if self.holds(inside * u):
                break
            outside = inside
        else:
            return 0.0
        while outside - inside > 1e-14 * inside:
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if self.holds(middle * u) else (inside, middle)
        return inside

    @cached_property
    def open_rows(self) -> Array:
        """Flags for the rows on which the domain reaches both ways from 0."""
        if self.interval is not None:
            return np.full((1, 1), self.interval[0] < 0 < self.interval[1])
        rows = self._methods.shape[0]
        probe = 1e-7 * np.random.default_rng(0).uniform(0.5, 1, self._methods.shape)
        flags, spans = np.zeros((rows, 1), dtype=bool), [(0, rows)]
        for _ in range(_MOST_PROBES):
            if not spans:
                break
            start, stop = spans.pop(0)
            u = np.zeros_like(probe)
            u[start:stop] = probe[start:stop] / (stop - start)
            if self.holds(u) and self.holds(-u):
                flags[start:stop] = True
            elif stop - start > 1:
                spans += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
        return flags

"""The number of groups of entries that are not all 0: with a price on each, or with a limit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Indices, reciprocal
from rlsspec.terms.functions.own_grid import HasOwnGrid

_GRID_SIZE = 100
_SPAN, _WIDE_SPAN = 1e-4, 1e-2


@dataclass(frozen=True, eq=False)
class Count(HasOwnGrid):
    labels: Indices  # each entry's group, from 0 with none skipped

    convex = False

    @cached_property
    def groups(self) -> int:
        return int(self.labels.max()) + 1

    def used(self, z: Array) -> Array:
        """Flags for the groups that hold a non-zero."""
        return np.bincount(self.labels[z != 0], minlength=self.groups) > 0


@dataclass(frozen=True, eq=False)
class PricedCount(Count):
    prices: Array  # one for each group

    def value(self, z: Array) -> float:
        return float(self.prices @ self.used(z))

    def with_strength(self, strength: float) -> PricedCount:
        return replace(self, prices=strength * self.prices)

    def default_grid(self, gradient: Array, curvatures: Array, rows: int) -> Array:
        """Down from twice the price at which the first group is worth a Newton step."""
        gains = np.bincount(self.labels.ravel(), (gradient**2 * reciprocal(curvatures)).ravel())
        top = float((gains / self.prices).max()) or 1.0
        return top * np.geomspace(1.0, _WIDE_SPAN if rows <= len(self.labels) else _SPAN, _GRID_SIZE)


@dataclass(frozen=True, eq=False)
class LimitedCount(Count):
    limit: int = 1

    is_constraint = True

    def value(self, z: Array) -> float:
        return 0.0

    def violation(self, z: Array, size: Array) -> float:
        return float(max(int(self.used(z).sum()) - self.limit, 0))

    def with_strength(self, strength: float) -> LimitedCount:
        if strength != int(strength):
            raise SpecError(f"cardinality counts coefficients, so k cannot be {strength:g}. Give whole numbers.")
        return replace(self, limit=min(int(strength), self.groups))

    def default_grid(self, gradient: Array, curvatures: Array, rows: int) -> Array:
        return np.arange(1.0, max(1, min(self.groups, (rows - 1) * self.labels.shape[1], _GRID_SIZE)) + 1)

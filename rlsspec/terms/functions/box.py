"""The lasso, the ridge and bounds as one function, since their sum has a closed-form prox and conjugate."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, inner, reciprocal, weighted_square
from rlsspec.terms.functions.function import Conic, Function
from rlsspec.terms.functions.row_sums import CACHED_ENTRIES, sum_by_rows

_ZERO, _NO_LOWER, _NO_UPPER = np.zeros((1, 1)), np.full((1, 1), -np.inf), np.full((1, 1), np.inf)


@dataclass(frozen=True, eq=False)
class ElasticBox(Function):
    """Σ l1·abs(z) + l2·z²/2 over lower ≤ z ≤ upper. Each array has shape (1, 1) or (rows, 1)."""

    l1: Array = field(default_factory=lambda: _ZERO)
    l2: Array = field(default_factory=lambda: _ZERO)
    lower: Array = field(default_factory=lambda: _NO_LOWER)
    upper: Array = field(default_factory=lambda: _NO_UPPER)

    elementwise: ClassVar[bool] = True
    piecewise_quadratic = True

    @cached_property
    def has_l1(self) -> bool:
        return self.l1 is not _ZERO and bool(self.l1.any())

    @cached_property
    def has_l2(self) -> bool:
        return self.l2 is not _ZERO and bool(self.l2.any())

    @cached_property
    def has_bounds(self) -> bool:
        if self.lower is _NO_LOWER and self.upper is _NO_UPPER:
            return False
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @property
    def is_constraint(self) -> bool:  # type: ignore[override]
        return self.has_bounds

    @property
    def is_zero(self) -> bool:
        return not (self.has_l1 or self.has_l2 or self.has_bounds)

    def __add__(self, other: ElasticBox) -> ElasticBox:
        if self.is_zero or other.is_zero:
            return other if self.is_zero else self
        lower, upper = np.maximum(self.lower, other.lower), np.minimum(self.upper, other.upper)
        return ElasticBox(self.l1 + other.l1, self.l2 + other.l2, lower, upper)

    def with_strength(self, strength: float) -> ElasticBox:
        l1, l2 = (strength * self.l1 if self.has_l1 else _ZERO), (strength * self.l2 if self.has_l2 else _ZERO)
        return ElasticBox(l1, l2, self.lower, self.upper)

    def rows(self, picked: Array) -> ElasticBox:
        return ElasticBox(*(a if a.size == 1 else a[picked] for a in (self.l1, self.l2, self.lower, self.upper)))

    def clip(self, z: Array) -> Array:
        return np.clip(z, self.lower, self.upper) if self.has_bounds else z

    def value(self, z: Array) -> float:
        total = weighted_square(self.l2, z) / 2 if self.has_l2 else 0.0
        if self.has_l1:
            total += sum_by_rows(lambda l1, part: inner(l1, np.abs(part)), self.l1, z)
        return total

    def violation(self, z: Array, size: Array) -> float:
        if not self.has_bounds:
            return 0.0
        inside = self.clip(z)
        return float((np.abs(z - inside) * reciprocal(np.maximum(np.abs(inside), size))).max(initial=0.0))

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        l1, l2 = np.broadcast_to(self.l1 * unit, z.shape), np.broadcast_to(self.l2 * unit**2 / 2, z.shape)
        weight = float(max(l1.max(), l2.max())) or 1.0
        expression, constraints = 0.0, []
        if self.has_l1:
            # An entry with weight 0 would leave its epigraph variable unbounded.
            expression += cp.abs(z[l1 > 0]) @ (l1[l1 > 0] / weight)
        if self.has_l2:
            expression += cp.sum(cp.multiply(l2 / weight, cp.square(z)))
        for limit, sign in ((self.lower, 1.0), (self.upper, -1.0)):
            scaled = np.broadcast_to(limit / unit, z.shape)
            if (finite := np.isfinite(scaled)).any():
                shrink = sign / np.maximum(np.abs(scaled[finite]), 1.0)
                constraints.append(cp.multiply(shrink, z[finite]) >= shrink * scaled[finite])
        return Conic(expression, weight, tuple(constraints))

    def prox(self, v: Array, step: float | Array) -> Array:
        if self.has_l1:
            v = v - np.clip(v, -step * self.l1, step * self.l1)
        return self.clip(v / (1 + step * self.l2) if self.has_l2 else v)

    def subgradient(self, z: Array) -> Array:
        return self.l1 * np.sign(z) + self.l2 * z

    def pull(self, z: Array, gradient: Array) -> Array:
        """How hard a smooth term with this gradient pulls each entry in a direction that the bounds allow.

        An entry that rests as near 0 as the bounds let it starts to move once its pull passes l1.
        """
        if not self.has_bounds:
            return np.abs(gradient)
        slope = gradient + self.l2 * z
        return np.maximum(np.where(z < self.upper, -slope, 0.0), np.where(z > self.lower, slope, 0.0))

    @cached_property
    def dual_range(self) -> tuple[Array, Array]:
        """The ends of the conjugate's domain."""
        if not (self.has_l2 or self.has_bounds):
            return -self.l1, self.l1
        low = np.where((self.l2 > 0) | np.isfinite(self.lower), -np.inf, -self.l1)
        return low, np.where((self.l2 > 0) | np.isfinite(self.upper), np.inf, self.l1)

    def conjugate(self, u: Array) -> float:
        if not (self.has_l2 or self.has_bounds):
            return 0.0
        excess = u - np.clip(u, -self.l1, self.l1) if self.has_l1 else u
        if not self.has_bounds:
            return weighted_square(reciprocal(self.l2), excess) / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            best = self.clip(np.where(excess == 0, 0.0, excess / self.l2))
        best[np.isinf(best)] = 0.0  # reached only by the last bit of a u that was scaled into the domain
        return float((u * best - self.l1 * np.abs(best) - self.l2 * best * best / 2).sum())

    def clip_dual(self, u: Array) -> Array:
        low, high = self.dual_range
        # Reading a long u twice is cheaper than writing a copy of it.
        if u.size > CACHED_ENTRIES and low.size == high.size == 1 and low.item() <= u.min() and u.max() <= high.item():
            return u
        return np.clip(u, low, high)

    def dual_limit(self, u: Array) -> float:
        return interval_limit(u, *self.dual_range)

    def dual_room(self, u: Array) -> Array:
        return interval_room(u, *self.dual_range)

    @property
    def absorbs(self) -> bool:
        return (self.has_l1 and self.l1.size == 1) or bool(self.absorbing_rows.all())

    @cached_property
    def absorbing_rows(self) -> Array:
        low, high = self.dual_range
        return (low < 0) & (high > 0)


def interval_limit(u: Array, low: Array, high: Array) -> float:
    """`dual_limit` for a domain low ≤ u ≤ high that holds 0."""
    if low.size == 1 and high.size == 1:
        smallest, largest, floor, ceiling = float(u.min()), float(u.max()), low.item(), high.item()
        return min(floor / smallest if smallest < floor else 1.0, ceiling / largest if largest > ceiling else 1.0)
    inside = np.clip(u, low, high)
    outside = inside != u
    return float((inside[outside] / u[outside]).min(initial=1.0))


def interval_room(u: Array, low: Array, high: Array) -> Array:
    """`dual_room` for the same domain."""
    nearest_end = np.minimum(-low, high)
    typical = np.abs(u).mean() or 1.0
    return np.where(nearest_end > 0, np.where(np.isfinite(nearest_end), nearest_end, typical), np.abs(u))

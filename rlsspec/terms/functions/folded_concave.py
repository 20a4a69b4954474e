"""MCP and SCAD: a lasso near 0 that levels off, so that large coefficients are not shrunk."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, inner, reciprocal
from rlsspec.terms.functions.function import Function
from rlsspec.terms.functions.scalar_prox import ScalarProx


def folded_prox(v: float, t: float, lam: float, knee: float, end: float) -> float:
    """The global minimiser of (x − v)²/2 + t·r(x), which need not be convex."""
    size, width = abs(v), (end - knee) * lam
    straight = min(max(size - t * lam, 0.0), knee * lam)
    if t < end - knee:
        if size <= (knee + t) * lam:
            return math.copysign(straight, v) if straight else 0.0
        return (
            v if size >= end * lam else math.copysign((size - t * end * lam * lam / width) / (1 - t * lam / width), v)
        )
    # The bend is concave, so the best point is on the straight piece or on the flat one.
    flat = max(size, end * lam)
    on_straight = (straight - size) ** 2 / 2 + t * lam * straight
    on_flat = (flat - size) ** 2 / 2 + t * (knee + end) * lam * lam / 2
    best = straight if on_straight <= on_flat else flat
    return math.copysign(best, v) if best else 0.0


def _packed_prox(v: float, t: float, parameters: Array) -> float:
    return folded_prox(v, t, parameters[0], parameters[1], parameters[2])


@dataclass(frozen=True, eq=False)
class FoldedConcave(Function):
    """Σ weights·r(z). In abs(z), r has slope lam up to knee·lam, and then one that falls evenly to 0 at end·lam."""

    weights: Array  # (1, 1) or (rows, 1)
    knee: float
    end: float
    lam: float = 1.0

    convex = False
    elementwise: ClassVar[bool] = True

    @cached_property
    def scalar(self) -> ScalarProx:
        return ScalarProx(folded_prox, (self.lam, self.knee, self.end), self.weights, _packed_prox)

    def with_strength(self, strength: float) -> FoldedConcave:
        return replace(self, lam=strength * self.lam)

    def value(self, z: Array) -> float:
        size = np.minimum(np.abs(z), self.end * self.lam)
        bent = np.maximum(size - self.knee * self.lam, 0.0)
        return inner(self.weights, self.lam * size - bent * bent / (2 * (self.end - self.knee)))

    def entry_strength(self, gradient: Array, curvatures: Array) -> float:
        """The factor on lambda above which no step on one coefficient leaves 0, given the loss's derivatives there."""
        thresholds = np.minimum(self.weights, np.sqrt(self.weights * (self.knee + self.end) * curvatures))
        return float((np.abs(gradient) * reciprocal(thresholds)).max()) / self.lam

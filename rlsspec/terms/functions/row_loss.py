"""A loss bound to its targets, weights and offset."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Expression, inner, reciprocal
from rlsspec.terms.functions.box import interval_limit, interval_room
from rlsspec.terms.functions.function import Ability, Conic, Function
from rlsspec.terms.functions.pieces import Pieces

if TYPE_CHECKING:
    from rlsspec.terms.loss import Loss


@dataclass(frozen=True, eq=False)
class RowLoss(Function):
    """Σ weights·loss(y, z + offset). `weights` has shape (1, 1) or (rows, 1), and is 0 for an unlabelled row."""

    loss: Loss
    y: Array
    weights: Array
    offset: Array | None = None

    elementwise: ClassVar[bool] = True

    def can(self, ability: Ability) -> bool:
        return self.loss.defines(ability) or (ability == "subgradient" and self.loss.defines("gradient"))

    @property
    def piecewise_quadratic(self) -> bool:  # type: ignore[override]
        return self.loss.piecewise_quadratic

    @property
    def largest_curvature(self) -> Array | None:
        """A bound on `curvature` that holds at every z, if there is one."""
        return None if self.loss.largest_curvature is None else self.loss.largest_curvature * self.weights

    @cached_property
    def pieces(self) -> Pieces | None:
        """For a piecewise linear loss: its pieces in z, with the weights and the offset taken in."""
        pieces = self.loss.pieces(self.y)
        if pieces is None:
            return None
        kink = pieces.kink if self.offset is None else pieces.kink - self.offset
        return Pieces(*self.dual_range, kink, pieces.epsilon)

    @cached_property
    def _all_count(self) -> bool:
        return bool(self.weights.all())

    def outputs(self, z: Array) -> Array:
        """f. It is 0 in the rows that do not count, so that nothing overflows there."""
        f = z if self.offset is None else z + self.offset
        return f if self._all_count else np.where(self.weights > 0, f, 0.0)

    def value(self, z: Array) -> float:
        return inner(self.weights, self.loss.value(self.y, self.outputs(z)))

    def gradient(self, z: Array) -> Array:
        return self.weights * self.loss.gradient(self.y, self.outputs(z))

    def curvature(self, z: Array) -> Array:
        return self.weights * self.loss.curvature(self.y, self.outputs(z))

    def subgradient(self, z: Array) -> Array:
        if not self.can("subgradient"):
            return np.zeros_like(z)
        return self.weights * self.loss.subgradient(self.y, self.outputs(z))

    def prox(self, v: Array, step: float | Array) -> Array:
        f = self.loss.prox(self.y, self.outputs(v), step * np.where(self.weights > 0, self.weights, 1.0))
        z = f if self.offset is None else f - self.offset
        return z if self._all_count else np.where(self.weights > 0, z, v)

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        scale = float(unit.max())
        f = z if unit.size == 1 else cp.multiply(unit / scale * np.ones(z.shape), z)
        if self.offset is not None:
            f = f + np.broadcast_to(self.offset / scale, z.shape)
        y, weights = self.y, np.broadcast_to(self.weights, (len(self.y), 1))
        if not self._all_count:  # a row with weight 0 would leave its epigraph variable unbounded
            rows = np.flatnonzero(weights)
            y, f, weights = y[rows], f[rows], weights[rows]
        entries, factor = self.loss.scaled_cvxpy(y, f, scale)
        self.loss.check_shape(entries.shape, y)
        if not entries.is_convex():
            raise SpecError(
                f"the loss {self.loss.type_name}: its cvxpy form is not convex by CVXPY's rules. "
                "Rewrite it with convex atoms; rs.check_loss shows the part at fault."
            )
        largest = float(weights.max())
        return Conic(cp.sum(cp.multiply(np.broadcast_to(weights / largest, entries.shape), entries)), largest * factor)

    @cached_property
    def _unweighted_range(self) -> tuple[Array, Array]:
        low, high = self.loss.dual_range(self.y)
        return np.atleast_2d(low), np.atleast_2d(high)

    @cached_property
    def dual_range(self) -> tuple[Array, Array]:
        """The ends of the conjugate's domain."""
        low, high = (self.weights * np.where(self.weights > 0, end, 0.0) for end in self._unweighted_range)
        return low, high

    @cached_property
    def _inverse_weights(self) -> Array:
        return reciprocal(self.weights)

    def conjugate(self, u: Array) -> float:
        slopes = np.clip(u * self._inverse_weights, *self._unweighted_range)  # undoes the division's round-off
        entries = self.loss.conjugate(self.y, slopes)
        total = inner(self.weights, entries if self._all_count else np.where(self.weights > 0, entries, 0.0))
        if np.isnan(total):
            return np.inf
        return total if self.offset is None else total - inner(self.offset, u)

    def clip_dual(self, u: Array) -> Array:
        return np.clip(u, *self.dual_range)

    def dual_limit(self, u: Array) -> float:
        return abs(interval_limit(u, *self.dual_range))

    def dual_room(self, u: Array) -> Array:
        return interval_room(u, *self.dual_range)

    @cached_property
    def absorbing_rows(self) -> Array:
        low, high = self.dual_range
        return np.asarray(((low < 0) & (high > 0)).all(axis=1, keepdims=True))

"""A penalty that is given by its own methods, as a Function."""

import math
from dataclasses import replace

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, norm
from rlsspec.terms.custom.calls import MethodError, written
from rlsspec.terms.custom.dual_domain import DualDomain
from rlsspec.terms.custom.penalty_methods import PenaltyMethods
from rlsspec.terms.functions.box import interval_limit, interval_room
from rlsspec.terms.functions.function import Ability, Conic, Function
from rlsspec.terms.functions.scalar_prox import ScalarProx


class CustomPenalty(Function):
    """strength·R(z). Unlike the built-in functions, it may be negative, and need not be least at 0."""

    def __init__(self, methods: PenaltyMethods, strength: float = 1.0, domain: DualDomain | None = None) -> None:
        self._methods, self._strength, self._domain = methods, strength, domain or DualDomain(methods)
        self.convex = methods.convex
        self._latest: tuple[Array, float] | None = None  # a point and its R, to hold the conjugate against

    def can(self, ability: Ability) -> bool:
        if ability == "prox":
            return self._methods.any_prox is not None
        if ability in ("cvxpy", "conjugate") and not self.convex:
            return False
        return ("gradient" if ability == "subgradient" else ability) in self._methods.given

    @property
    def piecewise_quadratic(self) -> bool:  # type: ignore[override]
        return self.convex and self._methods.form is not None and self._methods.form.expression.is_qpwa()

    @property
    def scalar(self) -> ScalarProx | None:
        scalar = self._methods.entry_prox and self._methods.entry_prox.scalar
        return replace(scalar, weights=self._strength * self._methods.weights) if scalar else None

    def with_strength(self, strength: float) -> CustomPenalty:
        return CustomPenalty(self._methods, strength * self._strength, self._domain)

    def value(self, z: Array) -> float:
        w = z.reshape(self._methods.shape)
        value = self._methods.truth(w)
        if value == math.inf and w.min() >= -1e-9 * w.max():
            # A back end meets the w ≥ 0 that an atom implies only to its tolerance.
            value = self._methods.truth(w := np.maximum(w, 0.0))
        if value < math.inf and self.can("conjugate"):
            self._latest = w.copy(), value
        return self._strength * value

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        from rlsspec.terms.custom.scaling import well_scaled

        methods, size = self._methods, unit.item()
        expression = methods.cvxpy(size * cp.reshape(z, methods.shape, order="C"))
        if not isinstance(z, cp.Variable):
            return Conic(expression, self._strength)
        typical = np.random.default_rng(0).uniform(0.2, 1.0, z.shape)
        change = abs(methods.truth(size * typical.reshape(methods.shape)) - methods.truth(np.zeros(methods.shape)))
        weight = change / z.size if 0 < change < math.inf else 1.0
        return Conic(well_scaled(expression, typical, size) / weight, self._strength * weight)

    def cvxpy_entries(self, shape: tuple[int, int]) -> float:
        return 100.0 * (self._methods.copies_of_form - 1) * math.prod(shape)

    def prox(self, v: Array, step: float) -> Array:
        if (prox := self._methods.any_prox) is None:
            raise NotImplementedError
        return prox(v.reshape(self._methods.shape), step * self._strength).reshape(v.shape)

    def gradient(self, z: Array) -> Array:
        return self._strength * self._methods.gradient(z.reshape(self._methods.shape)).reshape(z.shape)

    def conjugate(self, u: Array) -> float:
        """Samples cannot cover every branch, so each value is also held against the definition, sup u·w − R(w)."""
        methods = self._methods
        u = u.reshape(methods.shape) / self._strength
        claimed = methods.conjugate(u)
        if claimed == math.inf or self._latest is None:
            return self._strength * claimed
        witnesses, w = [self._latest], self._latest[0]
        if methods.any_prox is not None and u.any():
            step = (norm(w) or norm(u)) / norm(u)
            moved = methods.any_prox(w + step * u, step)
            witnesses.append((moved, methods.truth(moved)))
        for point, value in witnesses:
            least = float(np.vdot(u, point)) - value
            if least > claimed + 1e-6 * (norm(u) * norm(point) + abs(value)) + 1e-13:
                raise MethodError(
                    f"{methods.name}.conjugate({written(u)}) is {written(claimed)}, but u·w − R(w) is "
                    f"{written(least)} at w = {written(point)}. Mend or remove that method."
                )
            claimed = max(claimed, least)
        return self._strength * claimed

    @property
    def _range(self) -> tuple[Array, Array] | None:
        if not self.can("conjugate") or (ends := self._domain.interval) is None:
            return None
        weights = self._strength * self._methods.weights
        return weights * ends[0], weights * ends[1]

    def clip_dual(self, u: Array) -> Array:
        if (ends := self._range) is not None:
            return np.clip(u, *ends)
        if not self.can("conjugate") or self._domain.holds(u / self._strength):
            return u
        if self.absorbing_rows.any():
            u = np.where(self.absorbing_rows, u, 0.0)
        return u * (self.dual_limit(u) or 1.0)

    def dual_limit(self, u: Array) -> float:
        if (ends := self._range) is not None:
            return interval_limit(u, *ends)
        return self._domain.limit(u / self._strength) if self.can("conjugate") else 1.0

    def dual_room(self, u: Array) -> Array:
        ends = self._range
        return super().dual_room(u) * self.absorbing_rows if ends is None else interval_room(u, *ends)

    @property
    def absorbing_rows(self) -> Array:
        return self._domain.open_rows if self.can("conjugate") else super().absorbing_rows

"""A penalty's methods, each held against its definition. A fault is always shown by evaluating that definition."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array, inner, norm
from rlsspec.terms.custom.calls import written
from rlsspec.terms.custom.entry_checks import EntryChecks
from rlsspec.terms.custom.findings import Tests, require
from rlsspec.terms.custom.penalty_methods import PenaltyMethods
from rlsspec.terms.custom.samples import arrays_and_steps, entries_and_steps, landmarks, noise_of

Prox = Callable[[Array, float], Array]


@lru_cache(maxsize=256)
def _passed(term_class: Any, fields: tuple[Any, ...]) -> set[tuple[int, ...]]:
    return set()


def check_before_use(methods: PenaltyMethods) -> None:
    term_class: Any = type(methods.term)
    shapes = _passed(term_class, tuple(getattr(methods.term, name) for name in term_class.own_fields()))
    if methods.shape not in shapes:
        with np.errstate(all="ignore"):
            require(methods.name, PenaltyChecks(methods).tests())
        shapes.add(methods.shape)


class PenaltyChecks:
    def __init__(self, methods: PenaltyMethods) -> None:
        self._methods, self._marks, self._size = methods, landmarks(methods.term), math.prod(methods.shape)
        self._by_entry = methods.form and methods.form.by_entry
        self._pairs = arrays_and_steps(self._marks, methods.shape, 96 if self._size <= 500 else 16)

    def tests(self) -> Tests:
        methods = self._methods
        tests: Tests = {
            "value": self._value,
            "gradient": self._gradient,
            "scalar_prox": self._scalar_prox,
            "prox": lambda: self._prox(methods.prox),
            "conjugate": self._conjugate,
        }
        return {method: test for method, test in tests.items() if method in methods.given}

    def sums_over_entries(self) -> bool:
        """Whether R(w) = Σ r(w_j): then dealing the entries of two points out afresh leaves the sum of their values."""
        if self._by_entry:
            return True
        truth, rng, tested = self._methods.truth, np.random.default_rng(0), False
        for w, _ in self._pairs:
            for first in (w, np.abs(w), -np.abs(w)):  # one of them is likely in the domain
                before = np.stack([first, first * rng.uniform(0, 1, w.shape)])
                points = [*before, *rng.permutation(before.ravel()).reshape(before.shape)]
                values = np.array([truth(point) for point in points])
                if not (np.abs(values[:2]) < 1e100).all():
                    continue
                miss, tested = abs(values[:2].sum() - values[2:].sum()), True
                allowed = 1e-11 * np.abs(values[:2]).sum() + 4 * self._floor
                if not (miss <= allowed or miss <= sum(map(self._noise, points))):
                    return False
        return tested

    @cached_property
    def _floor(self) -> float:
        """Hand-written formulas such as sqrt(1 + w²) − 1 lose this much to cancellation."""
        value = abs(self._methods.truth(np.ones(self._methods.shape)))
        return 1e-14 * (value if value < math.inf else self._size)

    def _noise(self, w: Array) -> float:
        return float(noise_of(self._methods.truth, w)) + (self._floor if self._methods.form is None else 0.0)

    def _value(self) -> str | None:
        for w, _ in self._pairs:
            given, exact = self._methods.value(w), self._methods.truth(w)
            if abs(exact) < 1e100 and not abs(given - exact) <= 1e-9 * abs(exact) + self._noise(w) + self._floor:
                return f"at w = {written(w)} it gives {written(given)}, but cvxpy gives {written(exact)}."
        return None

    def _gradient(self) -> str | None:
        methods, rng = self._methods, np.random.default_rng(0)
        for w, _ in self._pairs:
            if not abs(here := methods.truth(w)) < 1e100:
                continue
            given, noise, h = methods.gradient(w), self._noise(w), 1e-6 * (np.abs(w).max() or 1.0)
            for d in (rng.standard_normal(w.shape), *self._axes(rng, 3)):
                left, right = (here - methods.truth(w - h * d)) / h, (methods.truth(w + h * d) - here) / h
                slope, allowed = inner(given, d), 2 * noise / h + 1e-7 * norm(given) * norm(d)
                if (
                    math.isfinite(left + right)
                    and not min(left, right) - allowed <= slope <= max(left, right) + allowed
                ):
                    return (
                        f"at w = {written(w)} it gives {written(given)}, but the slope along {written(d)} is "
                        f"{(left + right) / 2:.6g}."
                    )
        faults = (
            EntryChecks(lambda x, _: x, w, w).continuous(methods.gradient)
            for w, _ in self._pairs[1:13:3]
            if self._by_entry and abs(methods.truth(-np.abs(w))) < math.inf
        )
        return next(filter(None, faults), None) or self._kink_at_zero()

    def _kink_at_zero(self) -> str | None:
        d, gradient = np.random.default_rng(0).standard_normal(self._methods.shape), self._methods.gradient
        wide, narrow = (norm(gradient(h * d) - gradient(-h * d)) for h in (1e-20, 1e-40))
        return "it jumps at w = 0, so the term has no gradient there." if narrow > 0.9 * wide > 1e-8 else None

    def _axes(self, rng: np.random.Generator, count: int) -> Iterator[Array]:
        for position in rng.permutation(self._size)[:count]:
            yield (np.arange(self._size) == position).astype(float).reshape(self._methods.shape)

    def _scalar_prox(self) -> str | None:
        assert self._methods.entry_prox is not None
        plain = self._methods.entry_prox.plain
        if not self._by_entry:
            return self._prox(plain)
        v, t = entries_and_steps(self._marks, 10_000)
        return EntryChecks(self._by_entry, v, t).prox(plain(v, t))

    def _prox(self, prox: Prox) -> str | None:
        truth, rng = self._methods.truth, np.random.default_rng(0)
        for index, (v, t) in enumerate(self._pairs):
            x = prox(v, t)
            start = f"at v = {written(v)}, t = {written(t)} it gives {written(x)}"
            if not np.isfinite(x).all():
                return f"{start}."
            if self._by_entry:
                if fault := EntryChecks(self._by_entry, v.ravel(), np.full(v.size, t)).prox(x.ravel()):
                    return fault
                continue
            # The prox at nearby inputs stays on the same kinks, where a random direction would only climb.
            rivals = [0 * v, v, *(prox(v, t * c) for c in (0.999, 1.001)), *(x * c for c in (0.999, 1.001))]
            rivals += [x + share * (v - x) for share in (1e-4, -1e-4, 0.03, -0.03)]
            for axis in self._axes(rng, 2):
                rivals += [x + axis * move for move in (-x, v - x, 1e-3 * v, -1e-3 * v, 0.3 * (v - x))]
            if index in self._solved:
                rivals.append(self._solved[index])
            here = truth(x)
            gains = [t * (here - truth(z)) - inner(z - x, z + x - 2 * v) / 2 for z in rivals]
            best = rivals[at := int(np.nan_to_num(gains, nan=-np.inf).argmax())]
            allowed = 1e-10 * (norm(v) + norm(x)) * norm(v - x) + 1e-13 * norm(v) ** 2
            if gains[at] > allowed and gains[at] > allowed + t * (self._noise(x) + self._noise(best)):
                return f"{start}, but {written(best)} is better."
        return None

    @cached_property
    def _solved(self) -> dict[int, Array]:
        """The prox according to a conic solver, at some of the pairs."""
        import cvxpy as cp

        methods, solved = self._methods, {}
        if not methods.convex:
            return {}
        x, v, t = cp.Variable(methods.shape), cp.Parameter(methods.shape), cp.Parameter(nonneg=True)
        small = self._size <= 100  # a long Parameter takes quadratic memory
        problem = cp.Problem(cp.Minimize(cp.sum_squares(x - v) / 2 + t * methods.cvxpy(x)))
        moderate = [index for index, (point, _) in enumerate(self._pairs) if 0.03 < np.abs(point).max() < 100]
        for index in moderate[::2] if small else moderate[:3]:
            v.value, t.value = self._pairs[index]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                try:
                    problem.solve(solver="CLARABEL", ignore_dpp=not small, tol_gap_abs=1e-10, tol_gap_rel=1e-10)
                except cp.SolverError:
                    continue
            if problem.status == "optimal":
                solved[index] = x.value
        return solved

    def _slopes(self) -> Iterator[tuple[Array, Array, float]]:
        """Points, a subgradient at each, and its error."""
        methods = self._methods
        for index, (v, t) in enumerate(self._pairs):
            if methods.any_prox is not None:
                x = methods.entry_prox.plain(v, t) if methods.entry_prox else methods.any_prox(v, t)
                yield x, (v - x) / t, 1e-13 * norm(v) / t
            elif "gradient" in methods.given:
                yield v, methods.gradient(v), 0.0
            elif index in self._solved:
                yield self._solved[index], (v - self._solved[index]) / t, 1e-4 * (1 + norm(v)) / t

    def _conjugate(self) -> str | None:
        methods = self._methods
        for x, u, error in self._slopes() if methods.convex else ():
            if not abs(value := methods.truth(x)) < 1e100:
                continue
            exact, shrink = inner(u, x) - value, min(1e-10 + error / (norm(u) or 1.0), 1.0)
            given = min(methods.conjugate(u), methods.conjugate((1 - shrink) * u))
            allowed = (1e-7 + 4 * shrink) * (norm(u) * norm(x) + abs(value)) + self._noise(x) + self._floor
            if given > exact + allowed + error * (error + norm(x)) and (given < math.inf or shrink < 1e-8):
                return f"at u = {written(u)} it gives {written(given)}, not {written(exact)}."
            witnesses = [(z, methods.truth(z)) for z in (x, 1e3 * x, -1e3 * x, 1e9 * x)]
            for probe in (u, 1.001 * u, 2 * u, -u, (1 + 1e-6) * u):
                claimed = methods.conjugate(probe)
                for z, value in witnesses:
                    least = inner(probe, z) - value
                    excess = least - claimed - 1e-8 * (norm(probe) * norm(z) + abs(value)) - self._floor
                    if excess > 0 and excess > self._noise(z):
                        return (
                            f"at u = {written(probe)} it gives {written(claimed)}, but u·w − R(w) is "
                            f"{written(least)} at w = {written(z)}."
                        )
        return None

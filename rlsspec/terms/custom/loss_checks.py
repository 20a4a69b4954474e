"""A loss's methods, each held against its CVXPY form."""

from functools import lru_cache
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.catalogue import is_built_in
from rlsspec.terms.custom.calls import MethodError, as_result, called
from rlsspec.terms.custom.entry_checks import EntryChecks
from rlsspec.terms.custom.findings import Tests, require
from rlsspec.terms.custom.samples import entries_and_steps, landmarks


def check_loss_before_use(loss: Any, y: Array) -> None:
    """For a user's class, on a few of the data's own targets."""
    if not is_built_in(type(loss)):
        _check(loss, tuple(np.quantile(y, [0, 0.25, 0.5, 0.75, 1], method="nearest").tolist()), y.shape[1])


@lru_cache(maxsize=256)
def _check(loss: Any, targets: tuple[float, ...], width: int) -> None:
    with np.errstate(all="ignore"):
        require(type(loss).__name__, LossChecks(loss, np.array(targets), width).tests())


class LossChecks:
    def __init__(self, loss: Any, targets: Array | None = None, width: int = 1) -> None:
        import cvxpy as cp

        from rlsspec.terms.custom.form import Form

        self._loss, self._name = loss, type(loss).__name__
        self._separable = loss.sums_over_rows and not loss.one_column_per_class
        width = max(width, 3) if loss.one_column_per_class else width
        v, t = (np.resize(a, (len(a) // width, width)) for a in entries_and_steps(landmarks(loss), 6000))
        rng = np.random.default_rng(0)
        if loss.one_column_per_class:
            y = 2.0 * np.eye(width)[rng.integers(width, size=len(v))] - 1
        else:
            usual = [1.0, -1.0] if loss.classifies else [0.0, 1.0, 2.0, -1.0, 0.5, 7.0]
            y = rng.choice(usual if targets is None else targets, v.shape)
            if (refused := loss.check_targets(y)) is not None:
                y = np.where(refused[0], 1.0, y)
        v = v + y * (np.arange(len(v)) % 3 == 2)[:, None]  # some near the targets, however large those are
        f = cp.Variable(v.shape, name="f")
        form = Form(f"{self._name}.cvxpy", called(f"{self._name}.cvxpy", loss.cvxpy, y, f), f)
        form.require_convex("Rewrite that part with convex atoms.")
        if self._separable and form.expression.shape != y.shape:
            raise MethodError(f"{self._name}.cvxpy must give one loss for each entry of f, without summing.")
        self._y, self._form, self._checks = y, form, EntryChecks(form, v, t, y)

    def _method(self, name: str) -> Any:
        def call(*arguments: Array) -> Array:
            label = f"{self._name}.{name}"
            result = called(label, getattr(self._loss, name), self._y, *arguments)
            return as_result(label, np.full(self._y.shape, result) if np.isscalar(result) else result, self._y.shape)

        return call

    def tests(self) -> Tests:
        checks, method = self._checks, self._method
        tests: Tests = {
            "value": lambda: checks.value(method("value")),
            "gradient": lambda: checks.slope(method("gradient")) or checks.continuous(method("gradient")),
            "subgradient": lambda: checks.slope(method("subgradient")),
            "curvature": lambda: checks.slope(method("curvature"), of=method("gradient")),
            "prox": lambda: checks.prox(method("prox")(checks.v, checks.t)),
            "conjugate": self._conjugate,
            "dual_range": self._dual_range,
        }
        if not self._separable:
            tests = {"value": self._linked_value, "gradient": self._linked_gradient}
        if not self._loss.defines("gradient"):
            tests.pop("curvature", None)
        return {name: test for name, test in tests.items() if self._loss.defines(name)}

    def _slopes(self) -> tuple[Array, Array, Array]:
        """Points, a subgradient at each, and its error."""
        v, t = self._checks.v, self._checks.t
        if self._loss.defines("gradient") or self._loss.defines("subgradient"):
            u = self._method("subgradient")(v)
            return v, u, 1e-13 * np.abs(u)
        if self._loss.defines("prox"):
            x = self._method("prox")(v, t)
            return x, (v - x) / t, 1e-12 * (np.abs(v) + np.abs(x)) / t
        h = 1e-6 * (np.abs(v) + np.abs(self._y) + 1e-3)
        here = self._form(v)
        left, right = (here - self._form(v - h)) / h, (self._form(v + h) - here) / h
        return v, (left + right) / 2, np.abs(right - left) + 1e-14 * (1 + np.abs(here)) / h

    def _ends(self) -> tuple[Array, Array]:
        return called(f"{self._name}.dual_range", self._loss.dual_range, self._y)

    def _conjugate(self) -> str | None:
        low, high = self._ends() if self._loss.defines("dual_range") else (-np.inf, np.inf)
        conjugate = self._method("conjugate")
        return self._checks.conjugate(
            lambda u: np.where((u < low) | (u > high), np.inf, conjugate(np.clip(u, low, high))), *self._slopes()
        )

    def _dual_range(self) -> str | None:
        (low, high), (x, u, error) = self._ends(), self._slopes()
        outside = ((u + error < low) | (u - error > high)) & np.isfinite(self._form(x))
        return f"it leaves out the slope {u[outside][0]:g}, at f = {x[outside][0]:g}." if outside.any() else None

    def _linked_value(self) -> str | None:
        f = np.clip(self._checks.v, -20, 20)
        given, exact = np.sum(called(f"{self._name}.value", self._loss.value, self._y, f)), self._form(f).sum()
        return None if abs(given - exact) <= 1e-9 * abs(exact) else f"its total is {given:.10g}, not {exact:.10g}."

    def _linked_gradient(self) -> str | None:
        f = np.clip(self._checks.v, -20, 20)
        d = np.random.default_rng(0).standard_normal(f.shape)
        terms = self._method("gradient")(f) * d
        slope = (self._form(f + 1e-5 * d) - self._form(f - 1e-5 * d)).sum() / 2e-5
        close = abs(terms.sum() - slope) <= 1e-6 * np.abs(terms).sum()
        return None if close else f"along a random direction it gives {terms.sum():.8g}, not {slope:.8g}."

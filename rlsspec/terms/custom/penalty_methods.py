"""A penalty's methods at one shape of w, with their results checked for kind and shape."""

import math
from collections.abc import Callable, Collection
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.columns import Columns
from rlsspec.terms.custom.calls import MethodError, as_result, called
from rlsspec.terms.custom.entry_prox import EntryProx

if TYPE_CHECKING:
    from rlsspec.terms.custom.form import Form

METHODS = ("cvxpy", "value", "prox", "scalar_prox", "conjugate", "gradient")
BOUND_COLUMNS: ContextVar[Columns | None] = ContextVar("bound_columns", default=None)  # for a built-in parent's methods


class PenaltyMethods:
    """Every array here has the user's shape: a vector for one target, else a matrix."""

    weights: Array = np.ones((1, 1))  # each row's factor
    entries_alike = False  # whether R is known to be Σ r(w_j), by more than its own methods show

    def __init__(self, term: Any, given: Collection[str], columns: Columns, convex: bool) -> None:
        self.term, self.given, self.columns, self.convex = term, given, columns, convex
        self.name, self.plain = type(term).__name__, self  # `plain` is without factors
        self.shape: tuple[int, ...] = (columns.count,) if columns.targets == 1 else (columns.count, columns.targets)
        if convex and "cvxpy" not in given:
            raise MethodError(
                f"{self.name} has no cvxpy(self, w). Add it; or, if the penalty is not convex or CVXPY cannot "
                "state it, set `convex = False` and give value and prox. The status is then `local`."
            )
        can_move = {"prox", "scalar_prox", "gradient"} & {*given} or not term.own_methods  # blocks may need none
        if not convex and not ({"value", "cvxpy"} & {*given} and can_move):
            raise MethodError(f"{self.name} is not convex, so it needs value(self, w), and prox or scalar_prox.")
        self.entry_prox = EntryProx(term) if "scalar_prox" in given else None

    def _call(self, method: str, *arguments: Any) -> Any:
        token = BOUND_COLUMNS.set(self.columns)
        try:
            return called(f"{self.name}.{method}", getattr(self.term, method), *arguments)
        finally:
            BOUND_COLUMNS.reset(token)

    def _result(self, method: str, shape: tuple[int, ...], *arguments: Any) -> Array:
        return as_result(f"{self.name}.{method}", self._call(method, *arguments), shape)

    def cvxpy(self, w: Expression) -> Expression:
        import cvxpy as cp

        expression = self._call("cvxpy", w)
        if isinstance(expression, int | float):
            return cp.Constant(expression)
        if isinstance(expression, cp.Expression) and expression.shape:
            if expression.size != 1:
                raise MethodError(f"{self.name}.cvxpy has shape {expression.shape}. Make it one number, with cp.sum.")
            return cp.sum(expression)
        return expression

    @property
    def copies_of_form(self) -> int:
        """How many times `cvxpy` repeats the penalty's own form."""
        return 1

    @cached_property
    def form(self) -> Form | None:
        if "cvxpy" not in self.given:
            return None
        import cvxpy as cp

        from rlsspec.terms.custom.form import Form

        w = cp.Variable(self.shape, name="w")
        form = Form(f"{self.name}.cvxpy", self.cvxpy(w), w)
        if self.convex:
            form.require_convex("Rewrite that part; or set `convex = False` and give value and prox.")
        return form

    def truth(self, w: Array, rounding: Callable[[Any], Any] | None = None) -> float:
        """R(w) by the penalty's definition: its CVXPY form, if it has one."""
        return self.value(w) if self.form is None else float(self.form(w, rounding))

    def value(self, w: Array) -> float:
        value = float(self._result("value", (), w))
        return math.inf if math.isnan(value) else value

    def prox(self, v: Array, t: float) -> Array:
        return self._result("prox", v.shape, v, t)

    @property
    def any_prox(self) -> Callable[[Array, float], Array] | None:
        return self.prox if "prox" in self.given else self.entry_prox

    def gradient(self, w: Array) -> Array:
        return self._result("gradient", w.shape, w)

    def conjugate(self, u: Array) -> float:
        value = float(self._result("conjugate", (), u))
        return math.inf if np.isnan(value) else value

"""A CVXPY expression of one variable, built once and then evaluated as a plain function."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.elementwise import Elementwise

from rlsspec.linalg.arrays import Array, Expression, dense
from rlsspec.terms.custom.calls import MethodError

Rounding = Callable[[Any], Any]
Evaluator = Callable[[Array, Rounding | None], Any]

_ARITHMETIC = (AddExpression, NegExpression, cp.multiply, DivExpression)


class Form:
    def __init__(self, name: str, expression: Any, variable: Expression) -> None:
        if isinstance(expression, int | float):
            expression = cp.Constant(expression)
        if not isinstance(expression, cp.Expression):
            raise MethodError(f"{name} returned {type(expression).__name__}. It must return a CVXPY expression.")
        if any(other is not variable for other in expression.variables()):
            raise MethodError(f"{name} makes variables of its own. Write it with CVXPY's atoms of its argument alone.")
        if any(parameter.value is None for parameter in expression.parameters()):
            raise MethodError(f"{name} holds a Parameter with no value. Make that a field of the class.")
        self.name, self.expression, self.variable = name, expression, variable
        self._evaluate = evaluator(expression)
        self._domain = [evaluator(c.expr) for c in expression.domain if isinstance(c, cp.constraints.Inequality)]

    def require_convex(self, advice: str) -> None:
        if not self.expression.is_convex():
            raise MethodError(f"{self.name} is not convex by CVXPY's rules: {why_not_convex(self.expression)} {advice}")

    def __call__(self, x: Array, rounding: Rounding | None = None) -> Array:
        """Infinite outside the domain, where some atoms would give a finite number."""
        with np.errstate(all="ignore"):
            value = np.asarray(self._evaluate(x, rounding), dtype=float)
            for excess in self._domain:
                outside = np.asarray(excess(x, None) > 0)
                value = np.where(outside if outside.shape == value.shape else outside.any(), math.inf, value)
        return np.where(np.isnan(value), math.inf, value)

    @cached_property
    def by_entry(self) -> Callable[[Array, Rounding | None], Array] | None:
        """r, up to a constant, if the tree itself shows that the form is Σ r(x_j). It takes any number of entries."""
        try:
            evaluate = _summands(self.expression)
            limits = [_entries(c.expr) for c in self.expression.domain]
        except _Linked:
            return None

        def r(x: Array, rounding: Rounding | None = None) -> Array:
            with np.errstate(all="ignore"):
                value = evaluate(x, rounding) + np.zeros(x.shape)
                for excess in limits:
                    value = np.where(excess(x, None) > 0, math.inf, value)
            return np.where(np.isnan(value), math.inf, value)

        return r

    def weighted(self, weights: Array, argument: Expression) -> Expression:
        """Σ weights·r(argument), for a form that has `by_entry`. Each entry holds an equal share of any constant."""
        mean = float(weights.mean())
        return mean * _weighted(self.expression, weights / mean).tree_copy({id(self.variable): argument})


def why_not_convex(expression: Expression) -> str:
    """The smallest part that breaks the rules, as a sentence."""
    for part in expression.args:
        if not part.is_dcp():
            return why_not_convex(part)
    text = " ".join(str(expression).split())
    text = text if len(text) <= 200 else text[:200] + "…"
    if expression.is_dcp():
        return f"{text} is concave."
    kinds = " and ".join(part.curvature.lower() for part in expression.args)
    return f"the smallest offending part is {text}, which applies {type(expression).__name__} to {kinds} input."


def evaluator(node: Expression) -> Evaluator:
    """Like `.value`, without its checks, and with no state that threads could share."""
    if not node.variables():
        constant = node.value
        return lambda x, rounding: constant
    if isinstance(node, cp.Variable):
        return lambda x, rounding: x
    if isinstance(node, Atom):
        return _applied(node.numeric, [evaluator(part) for part in node.args])

    def by_value(x: Array, rounding: Rounding | None) -> Any:
        node.variables()[0].value = x
        return node.value

    return by_value


def _applied(operation: Callable[[list[Any]], Any], parts: list[Evaluator]) -> Evaluator:
    def evaluate(x: Array, rounding: Rounding | None) -> Any:
        result = operation([part(x, rounding) for part in parts])
        return result if rounding is None else rounding(result)

    return evaluate


class _Linked(Exception):
    """The tree links entries, or treats them differently."""


def _entries(node: Expression) -> Evaluator:
    """For a node of the variable's shape."""
    if not node.variables():
        values = np.asarray(node.value if np.isscalar(node.value) else dense(node.value), dtype=float)
        if values.min() != values.max():
            raise _Linked
        return lambda x, rounding: np.full(x.shape, values.flat[0])
    if isinstance(node, cp.Variable):
        return lambda x, rounding: x
    same_shape = node.shape == node.variables()[0].shape
    if same_shape and isinstance(node, (Elementwise, *_ARITHMETIC)):
        return _applied(node.numeric, [_entries(part) for part in node.args])
    raise _Linked


def _summands(node: Expression) -> Evaluator:
    """For a node that is one number."""
    if not node.variables():
        return _entries(node)
    if node.size == 1 and isinstance(node, (*_ARITHMETIC, Promote)):
        varying = [bool(part.variables()) for part in node.args]
        if isinstance(node, AddExpression | NegExpression) or varying == [True, False]:
            return _applied(node.numeric, [_summands(part) for part in node.args])
        if isinstance(node, cp.multiply) and varying == [False, True]:
            return _applied(node.numeric, [_summands(part) for part in node.args])
    if node.size == 1 and isinstance(node, Sum):
        return _entries(node.args[0])
    if node.size == 1 and isinstance(node, cp.atoms.norm1):
        return _applied(lambda values: np.abs(values[0]), [_entries(node.args[0])])
    if node.size == 1 and isinstance(node, cp.quad_over_lin) and not node.args[1].variables():
        return _applied(lambda values: values[0] ** 2 / values[1], [_entries(part) for part in node.args])
    raise _Linked


def _weighted(node: Expression, weights: Array) -> Expression:
    """A node that `_summands` takes, with weights in each of its sums."""
    if not node.variables():
        return node
    if isinstance(node, Sum):
        return cp.sum(cp.multiply(weights, node.args[0]))
    if isinstance(node, cp.atoms.norm1):
        return cp.sum(cp.multiply(weights, cp.abs(node.args[0])))
    if isinstance(node, cp.quad_over_lin):
        return cp.quad_over_lin(cp.multiply(np.sqrt(weights), node.args[0]), node.args[1])
    return node.copy([_weighted(part, weights) for part in node.args])

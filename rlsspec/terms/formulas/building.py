"""A formula's tree as a CVXPY expression."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Expression
from rlsspec.terms.columns import Columns
from rlsspec.terms.custom.form import why_not_convex
from rlsspec.terms.formulas.syntax import FUNCTIONS, Tree, fault

MOST_ENTRIES, HIGHEST_DIFFERENCE, HIGHEST_POWER = 20_000_000, 10, 100


class _Placed(SpecError):
    """A fault that already names its place."""


class Builder:
    def __init__(self, formula: str, names: Mapping[str, Any], columns: Columns) -> None:
        self._formula, self._names, self._columns, self._entries = formula, names, columns, 0

    def penalty(self, tree: Tree) -> Expression:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            expression = self._build(tree)
        if expression.size != 1:
            raise SpecError(f"the formula has shape {expression.shape}. Make it one number, such as with sum(…).")
        if not expression.variables():
            raise SpecError("the formula does not mention w. Write it in terms of the coefficients, w.")
        if not expression.is_convex():
            raise SpecError(f"the formula is not convex: {why_not_convex(expression)} Check its sign.")
        return cp.sum(expression) if expression.shape else expression

    def _build(self, tree: Tree) -> Expression:
        try:
            expression = self._node(tree)
            if tree.parts:
                self._entries += expression.size
                if self._entries > MOST_ENTRIES or not expression.size:
                    raise ValueError(f"it must build from 1 to {MOST_ENTRIES:,} entries in all")
                if not expression.variables():
                    expression = cp.Constant(expression.value)
                    if not np.isfinite(abs(expression.value).max()):
                        raise ValueError("it is not a finite number")
            if not expression.is_dcp():
                raise ValueError(f"this is not convex by CVXPY's rules: {why_not_convex(expression)}")
        except _Placed:
            raise
        except Exception as error:  # CVXPY refuses shapes and arguments with many kinds of exception
            cause = f"{str(error).strip().rstrip('.')}. Change that part."
            raise _Placed(str(fault(self._formula, tree.at, cause))) from None
        return expression

    def _node(self, tree: Tree) -> Expression:
        if tree.kind == "number":
            return cp.Constant(float(tree.text))
        if tree.kind == "name":
            return cp.Expression.cast_to_const(self._names[tree.text])
        if tree.kind == "index":
            return self._build(tree.parts[0])[tuple(map(self._subscript, tree.parts[1:]))]
        if tree.kind == "call":
            kinds = zip(FUNCTIONS[tree.text].replace("|", ""), tree.parts, strict=False)
            return _call(tree.text, *(self._build(part) if kind == "x" else self._number(part) for kind, part in kinds))
        first, *rest = parts = [self._build(part) for part in tree.parts]
        if tree.kind == "negate":
            return -first
        if tree.kind == "@":
            if math.prod(first.shape[:-1]) * math.prod(rest[0].shape[1:]) > MOST_ENTRIES:
                raise ValueError(f"it builds more than {MOST_ENTRIES:,} entries")
            return first @ rest[0]
        _require_alike(parts)
        if tree.kind == "/" and not rest[0].variables() and not np.all(rest[0].value):
            raise ValueError("it divides by zero")
        if tree.kind == "+":
            return sum(rest, first)
        return cp.multiply(first, rest[0]) if tree.kind == "*" else first / rest[0]

    def _number(self, tree: Tree) -> Any:
        expression = self._build(tree)
        if expression.variables() or expression.size != 1:
            raise ValueError("a plain number is needed here")
        number = float(np.ravel(expression.value)[0])
        return int(number) if number.is_integer() and abs(number) < 1e15 else number

    def _subscript(self, tree: Tree) -> Any:
        if tree.kind == "column":
            positions = self._columns.positions([tree.text]).tolist()
            return positions[0] if len(positions) == 1 else positions
        if tree.kind == "slice":
            return slice(*map(self._subscript, tree.parts))
        if tree.kind != "none" and not isinstance(position := self._number(tree), int):
            raise ValueError("a position must be a whole number")
        return None if tree.kind == "none" else position


def _require_alike(parts: list[Expression]) -> None:
    """Broadcasting a row against a column would build a matrix that nobody meant."""
    if len(shapes := {part.shape for part in parts if part.size != 1}) > 1:
        raise ValueError(f"the shapes {' and '.join(map(str, sorted(shapes)))} differ")


def _call(name: str, x: Expression, *rest: Any) -> Expression:
    if name == "diff" and rest and rest[0] not in range(1, HIGHEST_DIFFERENCE + 1):
        raise ValueError(f"the order of diff must be from 1 to {HIGHEST_DIFFERENCE}")
    if FUNCTIONS[name] == "xx" and not name.startswith("quad"):
        _require_alike([x, *rest])
    if name == "power" and not x.variables():
        return cp.Constant(np.power(x.value, float(rest[0])))
    if name in ("power", "norm") and rest and abs(rest[0]) > HIGHEST_POWER:
        raise ValueError(f"a power or a norm's order must be at most {HIGHEST_POWER}")
    if name == "power" and rest[0] > 4 and rest[0] % 2 == 0 and x.is_affine():
        return cp.power(cp.abs(x), rest[0])  # CVXPY would confine x to 0 or more
    if name == "quad_over_lin" and not rest[0].variables() and not np.all(rest[0].value > 0):
        raise ValueError("the divisor must be positive")
    if name == "norm_nuc":
        return cp.normNuc(x) if x.ndim == 2 else cp.pnorm(x, 2)
    if name in ("norm", "norm2"):  # over all entries, unless an axis is given
        order = rest[0] if rest else 2
        return cp.norm(x, order, axis=rest[1]) if len(rest) == 2 else cp.pnorm(x, order)
    return getattr(cp, name)(x, *rest)

"""Reading a formula into a tree. Nothing here runs it, or needs CVXPY."""

import math
import re
from collections.abc import Collection
from typing import NamedTuple

from rlsspec.errors import SpecError, suggestion

LONGEST, DEEPEST = 2000, 30

# Each function's arguments: x is any expression, and k a plain number. Those after "|" are optional.
FUNCTIONS = {
    **dict.fromkeys(("abs", "pos", "neg", "square", "sqrt", "exp", "log", "log1p", "entr", "logistic"), "x"),
    **dict.fromkeys(("norm1", "norm2", "norm_inf", "norm_nuc", "sum_squares", "cumsum"), "x"),
    **dict.fromkeys(("sum", "mean", "max", "min", "log_sum_exp"), "x|k"),
    **dict.fromkeys(("maximum", "minimum", "multiply", "kl_div", "rel_entr", "quad_over_lin", "quad_form"), "xx"),
    **dict.fromkeys(("power", "sum_largest"), "xk"),
    **dict.fromkeys(("huber", "diff"), "x|k"),
    "norm": "x|kk",
}
_TOKEN = re.compile(r"""(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[^\W\d]\w*|"[^"]*"|'[^']*'|\*\*|\S""")


class Tree(NamedTuple):
    kind: str  # number, name, column, call, index, slice, none, negate, or an operator
    text: str
    at: int
    parts: tuple[Tree, ...] = ()


def fault(formula: str, at: int, cause: str) -> SpecError:
    near = f"at {formula[at : at + 24]!r}" if at < len(formula) else "at its end"
    return SpecError(f"in the formula, character {at + 1}, {near}: {cause}")


def parse(formula: str, parameters: Collection[str]) -> Tree:
    if len(formula) > LONGEST:
        raise SpecError(f"the formula is longer than {LONGEST:,} characters. Move its numbers into `parameters`.")
    return _Parser(formula, ["w", *parameters]).whole()


class _Parser:
    def __init__(self, formula: str, names: list[str]) -> None:
        self._formula, self._names, self._depth = formula, names, 0
        self._tokens = [("", len(formula)), *reversed([(m[0], m.start()) for m in _TOKEN.finditer(formula)])]

    @property
    def _next(self) -> str:
        return self._tokens[-1][0]

    def _fault(self, cause: str, at: int | None = None) -> SpecError:
        return fault(self._formula, self._tokens[-1][1] if at is None else at, cause)

    def _take(self, token: str) -> bool:
        return self._next == token and bool(self._tokens.pop())

    def _close(self, token: str) -> None:
        if not self._take(token):
            raise self._fault(f"expected {token!r}. Add it, or an operator. Arguments go by position.")

    def whole(self) -> Tree:
        tree = self._sum()
        if self._next:
            raise self._fault("expected an operator. Join the parts with +, -, *, /, @ or ^.")
        return tree

    def _sum(self) -> Tree:
        parts = [self._product()]
        while self._next in ("+", "-"):
            sign, at = self._tokens.pop()
            parts.append(self._product() if sign == "+" else Tree("negate", sign, at, (self._product(),)))
        return parts[0] if len(parts) == 1 else Tree("+", "+", parts[0].at, tuple(parts))

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise self._fault(f"it is nested more than {DEEPEST} deep. Simplify it.")

    def _product(self) -> Tree:
        depth, tree = self._depth, self._factor()
        while self._next in ("*", "/", "@"):
            self._deeper()
            operator, at = self._tokens.pop()
            tree = Tree(operator, operator, at, (tree, self._factor()))
        self._depth = depth
        return tree

    def _factor(self) -> Tree:
        depth, at = self._depth, self._tokens[-1][1]
        self._deeper()
        if self._take("-"):
            tree = Tree("negate", "-", at, (self._factor(),))
        else:
            tree = self._primary()
            while self._take("["):
                self._deeper()
                tree = Tree("index", "[", at, (tree, *self._subscripts()))
            if self._take("^") or self._take("**"):
                tree = Tree("call", "power", at, (tree, self._factor()))
        self._depth = depth
        return tree

    def _subscripts(self) -> list[Tree]:
        subscripts: list[Tree] = []
        while not subscripts or self._take(","):
            token, at = self._tokens[-1]
            if len(token) > 1 and token[0] in "\"'":
                subscripts.append(Tree("column", self._tokens.pop()[0][1:-1], at))
                continue
            ends: list[Tree] = []
            while not ends or (len(ends) < 3 and self._take(":")):
                absent = self._next == ":" or (ends and self._next in (",", "]"))
                ends.append(Tree("none", "", at) if absent else self._sum())
            subscripts.append(ends[0] if len(ends) == 1 else Tree("slice", ":", at, tuple(ends)))
        self._close("]")
        return subscripts

    def _primary(self) -> Tree:
        token, at = self._tokens[-1]
        if self._take("("):
            tree = self._sum()
            self._close(")")
            return tree
        if re.match(r"\.?\d", token):
            if not math.isfinite(float(token)):
                raise self._fault("this number is too large. Keep it below 1e308.")
            return Tree("number", *self._tokens.pop())
        if not token.isidentifier():
            raise self._fault("expected a number, a name or '('. Add one, or remove what is there.")
        self._tokens.pop()
        if self._take("("):
            return self._call(token, at)
        if token not in self._names:
            advice = "Leave the prefix out." if self._next == "." else suggestion(token, self._names)
            raise self._fault(f"unknown name {token!r}: it is not w, nor in `parameters`. {advice}", at)
        return Tree("name", token, at)

    def _call(self, name: str, at: int) -> Tree:
        if name not in FUNCTIONS:
            raise self._fault(f"unknown function {name!r}. {suggestion(name, sorted(FUNCTIONS))}", at)
        arguments = [self._sum()]
        while self._take(","):
            arguments.append(self._sum())
        self._close(")")
        least, most = len(FUNCTIONS[name].split("|")[0]), len(FUNCTIONS[name].replace("|", ""))
        if not least <= len(arguments) <= most:
            count = least if least == most else f"{least} to {most}"
            raise self._fault(f"{name} got {len(arguments)} arguments. Give it {count}.", at)
        return Tree("call", name, at, tuple(arguments))

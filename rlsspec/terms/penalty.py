"""The protocols of a penalty and a constraint."""

from annotationlib import Format, get_annotations
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.columns import Columns
from rlsspec.terms.custom import derived
from rlsspec.terms.custom.penalty_methods import BOUND_COLUMNS, METHODS, PenaltyMethods
from rlsspec.terms.fields import ABOUT_FACTORS, Factors, Strength
from rlsspec.terms.functions.function import Block
from rlsspec.terms.node import Named, Node


class MissingMethod(SpecError, NotImplementedError):
    """A penalty was asked for something that it has no formula for."""


class Term(Named):
    """A penalty or a constraint."""

    formula: ClassVar[str] = "R(w)"

    @property
    def strength(self) -> float | str | None:
        """The value that a path may vary: a number, "auto", or None if there is none."""
        return None

    def blocks(self, columns: Columns) -> list[Block]:
        """The term as a sum of functions of linear maps of w, at strength 1."""
        raise NotImplementedError


class _WithFactors(Node):
    factors: Factors = Field(default=1.0, kw_only=True, description=ABOUT_FACTORS)


class Penalty(Term):
    """lambda·R(w).

    A subclass gives `cvxpy`, and any of the other methods; or it gives `blocks`, from which they all follow.
    No method includes lambda. w is a vector for one target, and else a matrix with one column each.
    One that gives methods gains the field `factors`, which no method includes, unless it uses that name itself.
    """

    kind: ClassVar[str] = "penalty"
    uses_unlabelled_rows: ClassVar[bool] = False
    convex: ClassVar[bool] = True
    # A static method of (v, t, *own fields): argmin (x − v)²/2 + t·r(x), where R(w) = Σ r(w_j).
    scalar_prox: ClassVar[Callable[..., float] | None] = None
    own_methods: ClassVar[frozenset[str]] = frozenset()  # those defined since `blocks` last was
    declared_blocks: ClassVar[Any] = None  # that definition
    wants_factors: ClassVar[bool] = False  # though it gives `blocks`, which must then apply `outer_factors`
    gained_factors: ClassVar[bool] = False

    lam: Strength = Field(alias="lambda", description="The penalty's weight: a number, 0 or more, or auto.")

    def __init_subclass__(cls, **keywords: Any) -> None:
        annotations = get_annotations(cls, format=Format.FORWARDREF)
        if "convex" in annotations:  # or pydantic would make a field of `convex: bool = False`
            cls.__annotations__ = annotations | {"convex": ClassVar[bool]}
        super().__init_subclass__(**keywords)
        if "blocks" in vars(cls):
            cls.declared_blocks, cls.own_methods = cls.blocks, frozenset()
            return
        parent = next(base for base in cls.__mro__ if vars(base).get("declared_blocks") or base is Penalty)
        changed = [name for name in METHODS if getattr(cls, name) not in (None, getattr(parent, name))]
        cls.own_methods = frozenset(changed)
        if changed:
            cls.blocks = Penalty.blocks  # type: ignore[method-assign]

    @classmethod
    def __pydantic_init_subclass__(cls, name: str | None = None, **keywords: Any) -> None:
        taken = hasattr(cls, "factors") or any("factors" in (key, f.alias) for key, f in cls.model_fields.items())
        cls.gained_factors = bool(cls.own_methods or cls.wants_factors) and not taken
        if cls.gained_factors:
            # With no annotation the field is not inherited, so a subclass may still declare its own, in any position.
            cls.model_fields["factors"] = copy(_WithFactors.model_fields["factors"])
            if not cls.model_config.get("defer_build"):
                cls.model_rebuild(force=True)
        super().__pydantic_init_subclass__(name, **keywords)

    @classmethod
    def own_fields(cls) -> list[str]:
        return [name for name in cls.model_fields if name != "lam" and not (name == "factors" and cls.gained_factors)]

    @property
    def strength(self) -> float | str:
        return self.lam

    def outer_factors(self, columns: Columns) -> Array:
        """The factors that the class's methods leave out, as one column."""
        return columns.spread(vars(self)["factors"] if self.gained_factors else None, 1.0, "factors")

    def _without_factors(self) -> Self:
        return self.model_copy(update={"factors": 1.0}) if self.gained_factors else self

    def methods(self, columns: Columns) -> PenaltyMethods:
        """The class's own methods, not yet checked. A built-in parent supplies the definition if they do not."""
        given, convex = set(self.own_methods), self.convex
        if self.declared_blocks is not None and "cvxpy" not in given:
            convex = convex and all(block.function.convex for block in self._without_factors().declared_blocks(columns))
            given.add("cvxpy" if convex else "value")
        return PenaltyMethods(self, given, columns, convex)

    def blocks(self, columns: Columns) -> list[Block]:
        from rlsspec.terms.custom.binding import blocks_of
        from rlsspec.terms.custom.penalty_checks import check_before_use

        check_before_use(methods := self.methods(columns))
        return blocks_of(methods, self.outer_factors(columns))

    def hints(self) -> list[str]:
        """Which further methods would unlock what."""
        from rlsspec.terms.custom.hints import penalty_hints

        return penalty_hints(self)

    def cvxpy(self, w: Expression) -> Expression:
        """R(w), as a CVXPY expression."""
        return self._derived("cvxpy", derived.cvxpy_of, w)

    def value(self, w: ArrayLike) -> float:
        """R(w)."""
        return self._derived("value", derived.value_of, _as_matrix(w))

    def prox(self, v: ArrayLike, t: float) -> Array:
        """argmin over x of ‖x − v‖²/2 + t·R(x)."""
        return self._derived("prox", derived.prox_of, _as_matrix(v), t).reshape(np.shape(v))

    def conjugate(self, u: ArrayLike) -> float:
        """sup over w of u·w − R(w), which may be inf."""
        return self._derived("conjugate", derived.conjugate_of, _as_matrix(u))

    def gradient(self, w: ArrayLike) -> Array:
        """For a penalty that is differentiable everywhere."""
        return self._derived("gradient", derived.gradient_of, _as_matrix(w)).reshape(np.shape(w))

    def _derived(self, method: str, derive: Callable[..., Any], w: Any, *arguments: Any) -> Any:
        bound = BOUND_COLUMNS.get()
        columns = bound or columns_without_data(w.shape)
        # Inside the class's own methods, or through super(), it is the parent's blocks that are meant.
        inherited = method == "cvxpy" or method in self.own_methods or bound is not None
        try:
            if inherited and self.declared_blocks is not None:
                blocks = self._without_factors().declared_blocks(columns)
            elif method == "cvxpy" or method in self.own_methods:
                raise NotImplementedError
            else:
                blocks = self._without_factors().blocks(columns)
            if any(block.on_predictions for block in blocks):
                raise NotImplementedError
            return derive(blocks, w, *arguments)
        except NotImplementedError:
            raise MissingMethod(f"{self!r} has no {method}. Define it in a subclass, or use another method.") from None


def _as_matrix(w: ArrayLike) -> Array:
    array = np.atleast_1d(np.asarray(w, dtype=float))
    return array.reshape(len(array), -1)


def columns_without_data(shape: tuple[int, ...]) -> Columns:
    def refuse(path: Any) -> Any:
        raise SpecError(f"the matrix in {path} is read only in a fit. Give it as an array here.")

    return Columns(shape[0], shape[1] if len(shape) > 1 else 1, read_matrix=lambda matrix: matrix.load(refuse))


class Constraint(Term):
    """A set that the coefficients must lie in."""

    kind: ClassVar[str] = "constraint"

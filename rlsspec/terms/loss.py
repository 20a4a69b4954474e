"""The protocol of a loss."""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.function import Function
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.functions.row_loss import RowLoss
from rlsspec.terms.node import Named

_FOLLOW_FROM_THE_FORM = (
    *("value", "gradient", "curvature", "subgradient", "prox", "conjugate", "dual_range", "pieces"),
    *("scaled_cvxpy", "bind", "largest_curvature", "piecewise_quadratic", "may_lack_minimiser", "of_residual"),
)
_AS_GOOD_AS_INFINITE = 1e100


class Loss(Named):
    """A convex loss of targets y and predictions f, never negative.

    Every method works entry by entry, on arrays with a row for each observation and a column for each target.
    Only `cvxpy` is required. Classes are coded ±1.
    """

    kind: ClassVar[str] = "loss"
    formula: ClassVar[str] = "loss(y, f)"
    classifies: ClassVar[bool] = False
    one_column_per_class: ClassVar[bool] = False  # even for two classes
    of_residual: ClassVar[bool] = False  # depends on y − f alone
    sums_over_rows: ClassVar[bool] = True  # else `cvxpy` and `value` give one number for each target
    piecewise_quadratic: ClassVar[bool] = False  # linear pieces count
    largest_curvature: ClassVar[float | None] = None  # of a smooth loss; None if it is unbounded
    may_lack_minimiser: ClassVar[bool] = False  # it can fall for ever towards its infimum

    reduction: Literal["mean", "sum"] = Field(
        default="mean", kw_only=True, description="Whether the weighted sum of losses is divided by the total weight."
    )

    @classmethod
    def __pydantic_init_subclass__(cls, name: str | None = None, **keywords: Any) -> None:
        # A subclass with a formula of its own must not inherit the derivatives of another.
        with_form = [depth for depth, base in enumerate(cls.__mro__) if "cvxpy" in vars(base) and base is not Loss]
        if len(with_form) > 1:
            since = {attribute for base in cls.__mro__[: with_form[0] + 1] for attribute in vars(base)}
            for attribute in set(_FOLLOW_FROM_THE_FORM) - since:
                setattr(cls, attribute, getattr(Loss, attribute))
        super().__pydantic_init_subclass__(name, **keywords)

    @classmethod
    def defines(cls, method: str) -> bool:
        return getattr(cls, method) is not getattr(Loss, method)

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        """The loss of each entry, as a CVXPY expression of f's shape."""
        raise SpecError(f"the loss {self.type_name} has no formula. Give its class a method cvxpy(self, y, f).")

    def scaled_cvxpy(self, y: Array, f: Expression, unit: float) -> tuple[Expression, float]:
        """An expression of a size near 1 and a factor, whose product is the loss at unit·f."""
        from rlsspec.terms.custom.scaling import well_scaled

        if unit == 1 or not f.variables():
            return self.cvxpy(y, unit * f), 1.0
        return well_scaled(self.cvxpy(y, unit * f), np.ones(f.variables()[0].shape), unit), 1.0

    def check_shape(self, shape: tuple[int, ...], y: Array) -> None:
        if shape != y.shape and not (self.one_column_per_class and shape == (len(y), 1)):
            raise SpecError(
                f"the loss {self.type_name}: cvxpy(y, f) has shape {shape}, but y has {y.shape}. "
                "Return one loss for each entry, without summing."
            )

    def value(self, y: Array, f: Array) -> Array:
        import cvxpy as cp

        if not np.isfinite(f).all():
            return np.full(f.shape, np.inf)
        entries = self.cvxpy(y, cp.Constant(f))
        self.check_shape(entries.shape, y)
        return np.asarray(entries.value, dtype=float)

    def gradient(self, y: Array, f: Array) -> Array:
        """The derivative in f. For differentiable losses only."""
        raise NotImplementedError

    def curvature(self, y: Array, f: Array) -> Array:
        """The second derivative in f."""
        raise NotImplementedError

    def subgradient(self, y: Array, f: Array) -> Array:
        return self.gradient(y, f)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        """argmin over f of (f − v)²/2 + t·loss(y, f). The positive t broadcasts against v."""
        raise NotImplementedError

    def conjugate(self, y: Array, u: Array) -> Array:
        """The supremum over f of u·f − loss(y, f): inf outside its domain."""
        raise NotImplementedError

    def dual_range(self, y: Array) -> tuple[Array | float, Array | float]:
        """The ends of the conjugate's domain. By default they are found by bisection."""
        if not self.defines("conjugate"):
            return -np.inf, np.inf
        return -self._domain_end(y, -1.0), self._domain_end(y, 1.0)

    def _domain_end(self, y: Array, sign: float) -> Array:
        # Positive floats are ordered as their bits are, so this ends on the last float inside.
        inside, outside = np.zeros(y.shape, np.int64), np.full(y.shape, _AS_GOOD_AS_INFINITE).view(np.int64)
        for _ in range(63):
            middle = inside + (outside - inside) // 2
            with np.errstate(all="ignore"):
                finite = np.isfinite(self.conjugate(y, sign * middle.view(float)))
            inside, outside = np.where(finite, middle, inside), np.where(finite, outside, middle)
        return np.where(outside.view(float) == _AS_GOOD_AS_INFINITE, np.inf, inside.view(float))

    def pieces(self, y: Array) -> Pieces | None:
        """The slopes and the kink of a piecewise linear loss."""
        return None

    def check_targets(self, y: Array) -> tuple[Array, str] | None:
        """Which entries of y this loss cannot take, and what it needs instead."""
        return None

    def probabilities(self, f: Array) -> Array | None:
        """One column for each class, if the loss implies probabilities."""
        return None

    def mean(self, f: Array) -> Array:
        """The prediction of y that f stands for."""
        return f

    def bind(self, y: Array, weights: Array, offset: Array | None) -> Function:
        """Σ weights·loss(y, z + offset) as a function of z. `weights` has shape (1, 1) or (rows, 1)."""
        from rlsspec.terms.custom.loss_checks import check_loss_before_use

        check_loss_before_use(self, y)
        return RowLoss(self, y, weights, offset)

    def hints(self) -> list[str]:
        """Which optional method would unlock what."""
        from rlsspec.terms.custom.hints import loss_hints

        return loss_hints(self)

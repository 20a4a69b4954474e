"""The protocol of a loss."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.function import Function
from rlsspec.terms.node import Named


class Loss(Named):
    """A loss of targets y and predictions f. Every method works entry by entry; only `cvxpy` is required."""

    kind: ClassVar[str] = "loss"
    formula: ClassVar[str] = "loss(y, f)"
    classifies: ClassVar[bool] = False
    one_column_per_class: ClassVar[bool] = False  # even for two classes
    of_residual: ClassVar[bool] = False  # depends on y − f alone

    reduction: Literal["mean", "sum"] = Field(
        default="mean", kw_only=True, description="Whether the weighted sum of losses is divided by the total weight."
    )

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        raise NotImplementedError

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
        raise NotImplementedError(np)

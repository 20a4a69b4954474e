"""The protocol of a loss."""

from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.function import Function
from rlsspec.terms.node import Named
from typing import Literal


class Loss(Named):
    """A loss of targets y and predictions f. Every method works entry by entry; only `cvxpy` is required."""

    kind: ClassVar[str] = "loss"
    formula: ClassVar[str] = "loss(y, f)"
    classifies: ClassVar[bool] = False
    of_residual: ClassVar[bool] = False  # depends on y − f alone

    reduction: Literal["mean", "sum"] = "mean"

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        raise NotImplementedError

    def mean(self, f: Array) -> Array:
        """The prediction of y that f stands for."""
        return f

    def bind(self, y: Array, weights: Array, offset: Array | None) -> Function:
        """Σ weights·loss(y, z + offset) as a function of z. `weights` has shape (1, 1) or (rows, 1)."""
        raise NotImplementedError(np)

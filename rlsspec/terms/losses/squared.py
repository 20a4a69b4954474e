from typing import ClassVar

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.loss import Loss


class Squared(Loss, name="squared"):
    """r², with r = y − f: the loss of the regularised least squares literature.

    ```yaml
    loss: squared
    ```
    """

    formula: ClassVar[str] = "(y − f)²"
    of_residual: ClassVar[bool] = True
    multiplier: ClassVar[float] = 1.0

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        return self.multiplier * (y - f) ** 2

    def bind(self, y: Array, weights: Array, offset: Array | None) -> Quadratic:
        return Quadratic(2 * self.multiplier * weights, y if offset is None else y - offset)

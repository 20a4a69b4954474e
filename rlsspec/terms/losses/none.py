from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.loss import Loss


class NoLoss(Loss, name="none"):
    """0: only the penalties count. For use with the `residual` constraint, as in basis pursuit.

    ```yaml
    loss: none
    ```
    """

    formula: ClassVar[str] = "0"
    of_residual: ClassVar[bool] = True
    piecewise_quadratic: ClassVar[bool] = True

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        return 0 * f

    def value(self, y: Array, f: Array) -> Array:
        return np.zeros_like(f)

    def subgradient(self, y: Array, f: Array) -> Array:
        return np.zeros_like(f)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        return v

    def conjugate(self, y: Array, u: Array) -> Array:
        return np.where(u == 0, 0.0, np.inf)

    def dual_range(self, y: Array) -> tuple[float, float]:
        return 0.0, 0.0

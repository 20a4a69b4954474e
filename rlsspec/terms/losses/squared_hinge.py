from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.loss import Loss


class SquaredHinge(Loss, name="squared_hinge"):
    """max(0, 1 − y·f)², with the classes coded ±1.

    ```yaml
    loss: squared_hinge
    ```
    """

    formula: ClassVar[str] = "max(0, 1 − y·f)²"
    classifies: ClassVar[bool] = True
    piecewise_quadratic: ClassVar[bool] = True
    largest_curvature: ClassVar[float | None] = 2.0

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.square(cp.pos(1 - cp.multiply(y, f)))

    def value(self, y: Array, f: Array) -> Array:
        return np.maximum(1 - y * f, 0.0) ** 2

    def gradient(self, y: Array, f: Array) -> Array:
        return -2 * y * np.maximum(1 - y * f, 0.0)

    def curvature(self, y: Array, f: Array) -> Array:
        return 2.0 * (y * f < 1)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        return v - t * self.gradient(y, v) / (1 + 2 * t)

    def conjugate(self, y: Array, u: Array) -> Array:
        return np.where(y * u <= 0, y * u + u * u / 4, np.inf)

    def dual_range(self, y: Array) -> tuple[Array, Array]:
        return np.where(y > 0, -np.inf, 0.0), np.where(y < 0, np.inf, 0.0)

from typing import ClassVar

import numpy as np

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
    prior: ClassVar[str] = "likelihood: Gaussian noise"
    of_residual: ClassVar[bool] = True
    piecewise_quadratic: ClassVar[bool] = True
    largest_curvature: ClassVar[float | None] = 2.0
    multiplier: ClassVar[float] = 1.0

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        return self.multiplier * (y - f) ** 2

    def value(self, y: Array, f: Array) -> Array:
        return self.multiplier * (y - f) ** 2

    def gradient(self, y: Array, f: Array) -> Array:
        return 2 * self.multiplier * (f - y)

    def curvature(self, y: Array, f: Array) -> Array:
        return np.full(f.shape, 2 * self.multiplier)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        return y + (v - y) / (1 + 2 * self.multiplier * t)

    def conjugate(self, y: Array, u: Array) -> Array:
        return u * (y + u / (4 * self.multiplier))

    def dual_range(self, y: Array) -> tuple[float, float]:
        return -np.inf, np.inf

    def bind(self, y: Array, weights: Array, offset: Array | None) -> Quadratic:
        return Quadratic(2 * self.multiplier * weights, y if offset is None else y - offset)

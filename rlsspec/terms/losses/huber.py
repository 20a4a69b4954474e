from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.fields import Positive
from rlsspec.terms.loss import Loss


class Huber(Loss, name="huber"):
    """r²/2 up to abs(r) = delta, then delta·(abs(r) − delta/2), with r = y − f: least squares that resists outliers.

    ```yaml
    loss: {type: huber, delta: 1.35}
    ```
    """

    formula: ClassVar[str] = "huber(y − f; {delta})"
    prior: ClassVar[str] = "likelihood: Gaussian noise with Laplace tails"
    of_residual: ClassVar[bool] = True
    piecewise_quadratic: ClassVar[bool] = True
    largest_curvature: ClassVar[float | None] = 1.0

    delta: Positive = Field(default=1.0, description="The residual at which the loss turns linear, in y's units.")

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.huber(y - f, self.delta) / 2

    def scaled_cvxpy(self, y: Array, f: Expression, unit: float) -> tuple[Expression, float]:
        import cvxpy as cp

        residual, delta = y / unit - f, self.delta / unit
        if 1e-3 <= delta <= 1e3:
            return cp.huber(residual, delta) / 2, unit**2
        # The residual is split into a squared and a linear part, with the minor one in a unit of its own.
        minor = cp.Variable(y.shape)
        if delta < 1:
            return delta * cp.square(minor) / 2 + cp.abs(residual - delta * minor), unit * self.delta
        return cp.square(residual - minor / delta) / 2 + cp.abs(minor), unit**2

    def value(self, y: Array, f: Array) -> Array:
        slope = self.gradient(y, f)
        return slope * (f - y - slope / 2)

    def gradient(self, y: Array, f: Array) -> Array:
        return np.clip(f - y, -self.delta, self.delta)

    def curvature(self, y: Array, f: Array) -> Array:
        return 1.0 * (np.abs(f - y) <= self.delta)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        return v - t * np.clip((v - y) / (1 + t), -self.delta, self.delta)

    def conjugate(self, y: Array, u: Array) -> Array:
        return np.where(np.abs(u) <= self.delta, u * (y + u / 2), np.inf)

    def dual_range(self, y: Array) -> tuple[float, float]:
        return -self.delta, self.delta

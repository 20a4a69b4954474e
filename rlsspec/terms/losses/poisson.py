from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, reciprocal
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.entropy import log_or_zero, one_plus_x_log, x_log_x


class Poisson(Loss, name="poisson"):
    """exp(f) − y·f − y + y·log y: half the Poisson deviance, for counts and rates. The mean is exp(f).

    ```yaml
    loss: poisson
    ```
    """

    formula: ClassVar[str] = "exp(f) − y·f − y + y·log y"
    prior: ClassVar[str] = "likelihood: Poisson, with mean exp(f)"
    may_lack_minimiser: ClassVar[bool] = True

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.exp(f) - cp.multiply(y, f) + (x_log_x(y) - y)

    def scaled_cvxpy(self, y: Array, f: Expression, unit: float) -> tuple[Expression, float]:
        level = float(y.mean()) or 1.0
        return self.cvxpy(y / level, unit * f - np.log(level)), level

    def value(self, y: Array, f: Array) -> Array:
        log_ratio = f - log_or_zero(y)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(y > 0, y * (np.expm1(log_ratio) - log_ratio), np.exp(f))

    def gradient(self, y: Array, f: Array) -> Array:
        return self.mean(f) - y

    def curvature(self, y: Array, f: Array) -> Array:
        return self.mean(f)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        # x = f + log t solves x + exp(x) = total. Newton's method falls to it from the right.
        total = v + t * y + np.log(t)
        x = np.where(total > 1, log_or_zero(total), total)
        for _ in range(8):
            x = x - (x + np.exp(x) - total) / (1 + np.exp(x))
        return x - np.log(t)

    def conjugate(self, y: Array, u: Array) -> Array:
        positive = y * one_plus_x_log(u * reciprocal(y)) + u * log_or_zero(y)
        return np.where(u >= -y, np.where(y > 0, positive, x_log_x(u)) - u, np.inf)

    def dual_range(self, y: Array) -> tuple[Array, float]:
        return -y, np.inf

    def check_targets(self, y: Array) -> tuple[Array, str] | None:
        if not (y < 0).any():
            return None
        return y < 0, "the poisson loss needs counts or rates, 0 or more. Correct it, or choose another loss"

    def mean(self, f: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(f)

from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.softmax import softmax
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.entropy import one_plus_x_log, x_log_x


class Logistic(Loss, name="logistic"):
    """log(1 + exp(−y·f)), with the classes coded ±1: logistic regression.

    ```yaml
    loss: logistic
    ```
    """

    formula: ClassVar[str] = "log(1 + exp(−y·f))"
    prior: ClassVar[str] = "likelihood: Bernoulli, with log-odds f"
    classifies: ClassVar[bool] = True
    largest_curvature: ClassVar[float | None] = 0.25
    may_lack_minimiser: ClassVar[bool] = True

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.logistic(cp.multiply(-y, f))

    def value(self, y: Array, f: Array) -> Array:
        return _softplus(-y * f)

    def gradient(self, y: Array, f: Array) -> Array:
        return -y * _sigmoid(-y * f)

    def curvature(self, y: Array, f: Array) -> Array:
        odds = np.exp(-np.abs(f))
        return odds / (1 + odds) ** 2

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        # From the point of the bracket nearest the inflection, Newton's method never overshoots.
        f = np.clip(0.0, np.minimum(v, v + t * y), np.maximum(v, v + t * y))
        for _ in range(750):
            step = (f - v + t * self.gradient(y, f)) / (1 + t * self.curvature(y, f))
            f = f - step
            if not (np.abs(step) > 1e-9 * (1 + np.abs(f))).any():
                break
        return f

    def conjugate(self, y: Array, u: Array) -> Array:
        miss = -y * u
        return np.where((miss >= 0) & (miss <= 1), x_log_x(miss) + one_plus_x_log(-miss), np.inf)

    def dual_range(self, y: Array) -> tuple[Array, Array]:
        return np.minimum(-y, 0.0), np.maximum(-y, 0.0)

    def probabilities(self, f: Array) -> Array:
        """With more than two classes, each one's probability against the rest, scaled to sum to 1."""
        return _sigmoid(np.hstack([-f, f])) if f.shape[1] == 1 else softmax(-_softplus(-f))


def _softplus(x: Array) -> Array:
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(-x, 709.0)))  # any more would overflow

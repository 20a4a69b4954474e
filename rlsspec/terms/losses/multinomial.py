from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.softmax import Softmax, softmax
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.entropy import one_plus_x_log, x_log_x


class Multinomial(Loss, name="multinomial"):
    """log Σ_k exp(f_k) − f_y: the softmax cross-entropy, with one column of coefficients for each class.

    ```yaml
    loss: multinomial
    ```
    """

    formula: ClassVar[str] = "log Σ exp(f) − f[y]"
    prior: ClassVar[str] = "likelihood: categorical, with probabilities softmax(f)"
    classifies: ClassVar[bool] = True
    one_column_per_class: ClassVar[bool] = True  # so values and conjugates come one for each row
    largest_curvature: ClassVar[float | None] = 0.5
    may_lack_minimiser: ClassVar[bool] = True

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        import cvxpy as cp

        return cp.log_sum_exp(f, axis=1, keepdims=True) - cp.sum(cp.multiply(1.0 * (y > 0), f), axis=1, keepdims=True)

    def value(self, y: Array, f: Array) -> Array:
        leads = f - np.where(y > 0, f, 0.0).sum(axis=1, keepdims=True)
        top = leads.max(axis=1, keepdims=True)
        others = np.where(y > 0, 0.0, np.exp(leads - top)).sum(axis=1, keepdims=True)
        return top + np.log1p(others + np.expm1(-np.maximum(top, 0.0)))

    def gradient(self, y: Array, f: Array) -> Array:
        others = softmax(f) * (y < 0)
        return others - (y > 0) * others.sum(axis=1, keepdims=True)

    def curvature(self, y: Array, f: Array) -> Array:
        """A diagonal that bounds the Hessian, by Gershgorin's discs."""
        size = np.abs(self.gradient(y, f))
        return 2 * size * np.maximum(1 - size, 0.0)

    def conjugate(self, y: Array, u: Array) -> Array:
        low, high = self.dual_range(y)
        inside = ((low <= u) & (u <= high)).all(axis=1) & (np.abs(u.sum(axis=1)) <= 1e-12 * np.abs(u).sum(axis=1))
        return np.where(inside, np.where(y > 0, one_plus_x_log(u), x_log_x(u)).sum(axis=1), np.inf)[:, None]

    def dual_range(self, y: Array) -> tuple[Array, Array]:
        return np.minimum(-y, 0.0), np.maximum(-y, 0.0)

    def probabilities(self, f: Array) -> Array:
        return softmax(f)

    def bind(self, y: Array, weights: Array, offset: Array | None) -> Softmax:
        return Softmax(self, y, weights, offset)

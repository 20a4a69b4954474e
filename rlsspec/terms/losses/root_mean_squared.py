from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.root_of_squares import RootOfSquares
from rlsspec.terms.loss import Loss


class RootMeanSquared(Loss, name="root_mean_squared"):
    """√(mean r²) over all rows together, with r = y − f: the square-root lasso's loss.

    Under it the best lambda does not depend on the noise level. Each target has its own root.

    ```yaml
    loss: root_mean_squared
    ```
    """

    formula: ClassVar[str] = "√mean (y − f)²"
    of_residual: ClassVar[bool] = True
    sums_over_rows: ClassVar[bool] = False

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        """One value for each target, with equal weights."""
        import cvxpy as cp

        return cp.norm(y - f, axis=0) / len(y) ** 0.5

    def value(self, y: Array, f: Array) -> Array:
        return np.sqrt(np.mean((y - f) ** 2, axis=0))

    def bind(self, y: Array, weights: Array, offset: Array | None) -> RootOfSquares:
        return RootOfSquares(weights, y if offset is None else y - offset)

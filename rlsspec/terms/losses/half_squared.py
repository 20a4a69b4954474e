from typing import ClassVar

from rlsspec.terms.losses.squared import Squared


class HalfSquared(Squared, name="half_squared"):
    """r²/2, with r = y − f: the loss of glmnet and of scikit-learn's Lasso.

    ```yaml
    loss: half_squared
    ```
    """

    formula: ClassVar[str] = "½(y − f)²"
    largest_curvature: ClassVar[float | None] = 1.0
    multiplier: ClassVar[float] = 0.5

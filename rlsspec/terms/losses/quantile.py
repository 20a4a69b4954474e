from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.arrays import Array
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.losses.piecewise import PiecewiseLoss


class Quantile(PiecewiseLoss, name="quantile"):
    """max(tau·r, (tau − 1)·r), with r = y − f: the pinball loss, which fits the quantile tau.

    ```yaml
    loss: {type: quantile, tau: 0.9}
    ```
    """

    formula: ClassVar[str] = "pinball(y − f; {tau})"
    prior: ClassVar[str] = "likelihood: asymmetric Laplace noise"
    of_residual: ClassVar[bool] = True

    tau: float = Field(default=0.5, gt=0, lt=1, description="The quantile to fit, strictly between 0 and 1.")

    def pieces(self, y: Array) -> Pieces:
        return Pieces(np.array(-self.tau), np.array(1 - self.tau), y)

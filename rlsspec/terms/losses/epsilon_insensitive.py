from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.arrays import Array
from rlsspec.terms.fields import NonNegative
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.losses.piecewise import PiecewiseLoss


class EpsilonInsensitive(PiecewiseLoss, name="epsilon_insensitive"):
    """max(0, abs(r) − epsilon), with r = y − f: support vector regression.

    ```yaml
    loss: {type: epsilon_insensitive, epsilon: 0.1}
    ```
    """

    formula: ClassVar[str] = "max(0, |y − f| − {epsilon})"
    prior: ClassVar[str] = "likelihood: noise that is uniform near 0, with Laplace tails"
    of_residual: ClassVar[bool] = True

    epsilon: NonNegative = Field(default=0.1, description="The largest residual that costs nothing, in y's units.")

    def pieces(self, y: Array) -> Pieces:
        return Pieces(np.array(-1.0), np.array(1.0), y, self.epsilon)

from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.losses.piecewise import PiecewiseLoss


class Absolute(PiecewiseLoss, name="absolute"):
    """abs(r), with r = y − f: least absolute deviations, which fits the median.

    ```yaml
    loss: absolute
    ```
    """

    formula: ClassVar[str] = "|y − f|"
    prior: ClassVar[str] = "likelihood: Laplace noise"
    of_residual: ClassVar[bool] = True

    def pieces(self, y: Array) -> Pieces:
        return Pieces(np.array(-1.0), np.array(1.0), y)

from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.losses.piecewise import PiecewiseLoss


class Hinge(PiecewiseLoss, name="hinge"):
    """max(0, 1 − y·f), with the classes coded ±1: the support vector machine.

    ```yaml
    loss: hinge
    ```
    """

    formula: ClassVar[str] = "max(0, 1 − y·f)"
    classifies: ClassVar[bool] = True

    def pieces(self, y: Array) -> Pieces:
        return Pieces(np.minimum(-y, 0.0), np.maximum(-y, 0.0), y)

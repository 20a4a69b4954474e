from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.terms.columns import Columns
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.residual_ball import ResidualBall
from rlsspec.terms.penalty import Constraint
from rlsspec.terms.radius import Radius


class Residual(Constraint, name="residual"):
    """√(Σ s·(y − f)²) ≤ radius, over the labelled rows and all targets, with s the sample weights.

    With `loss: none` and `lasso` it is basis pursuit: exact at radius 0, denoising above.

    ```yaml
    constraints: {type: residual, radius: 10}
    ```
    """

    formula: ClassVar[str] = "‖y − f‖ ≤ {radius}"

    radius: Radius = Field(description="The largest norm of the residuals allowed; 0 asks for an exact fit.")

    def blocks(self, columns: Columns) -> list[Block]:
        if columns.residual_target is None or columns.weights is None:
            raise SpecError("this limits the predictions, so it needs data. Use it in a spec.")
        center = np.where(columns.weights > 0, columns.residual_target, 0.0)
        return [Block(ResidualBall(columns.weights, center, self.radius), on_predictions=True)]

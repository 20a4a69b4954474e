from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.operator import Operator
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors, Matrix, PerColumn
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.penalty import Penalty


class Tikhonov(Penalty, name="tikhonov"):
    """‖Γ(w − center)‖², with Γ the `matrix`; with neither field it is `ridge`.

    `factors` v weigh the coefficients first: ‖Γ·√v·(w − center)‖². `center` is in the data's own units.

    ```yaml
    penalty: {type: tikhonov, lambda: 0.1, center: 1}
    ```
    """

    formula: ClassVar[str] = "‖Γ(w − center)‖²"
    prior: ClassVar[str] = "Gaussian about the center, with precision proportional to ΓᵀΓ"

    matrix: Matrix | None = Field(
        default=None, description="Γ, with a column for each coefficient. By default the identity."
    )
    center: PerColumn | None = Field(
        default=None,
        description="What the coefficients shrink towards: a number, a list, or a map from columns. By default 0.",
    )
    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        factors = columns.spread(self.factors, 1.0, "factors")
        if self.matrix is None and self.center is None:
            return [Block(ElasticBox(l2=2 * factors))]
        center = columns.to_working(columns.spread(self.center, 0.0, "center")) * np.ones((columns.count, 1))
        if self.matrix is None:
            return [Block(Quadratic(2 * factors, center))]
        matrix = columns.matrix(self.matrix) * np.sqrt(factors * np.ones((columns.count, 1))).T
        operator = Operator(matrix if isinstance(matrix, np.ndarray) else matrix.tocsr())
        return [Block(Quadratic(np.full((1, 1), 2.0), operator.apply(center)), operator)]

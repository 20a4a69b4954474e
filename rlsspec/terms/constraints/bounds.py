from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.arrays import Array
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import Limits
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Constraint


class Bounds(Constraint, name="bounds"):
    """lower ≤ w ≤ upper, in the data's own units: one number for all, a list, or a map from column names.

    ```yaml
    constraints: {type: bounds, lower: 0}
    ```
    """

    formula: ClassVar[str] = "{lower} ≤ w ≤ {upper}"

    lower: Limits | None = Field(
        default=None, description="The least value of each coefficient. By default there is none."
    )
    upper: Limits | None = Field(
        default=None, description="The greatest value of each coefficient. By default there is none."
    )

    def limits(self, columns: Columns) -> tuple[Array, Array]:
        return columns.spread(self.lower, -np.inf, "lower"), columns.spread(self.upper, np.inf, "upper")

    def blocks(self, columns: Columns) -> list[Block]:
        lower, upper = self.limits(columns)
        if columns.scale is not None:
            lower, upper = columns.to_working(lower), columns.to_working(upper)
        return [Block(ElasticBox(lower=lower, upper=upper))]

from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ColumnList
from rlsspec.terms.functions.chain import FALLING, RISING, Chain, ScaledChain
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Constraint


class Monotone(Constraint, name="monotone"):
    """w₁ ≤ w₂ ≤ …, or the reverse, in the data's own units. On a `signal` it is isotonic regression.

    ```yaml
    constraints: {type: monotone, increasing: true}
    ```
    """

    formula: ClassVar[str] = "w is monotone"

    increasing: bool = Field(default=True, description="Whether the coefficients rise or fall. Ties are allowed.")
    columns: ColumnList | None = Field(
        default=None, description="The columns to keep in order, in that order. By default all."
    )

    def blocks(self, columns: Columns) -> list[Block]:
        function = RISING if self.increasing else FALLING
        if self.columns is None and columns.scale is None:
            return [Block(function, Chain(columns.count))] if columns.count > 1 else []
        picked = np.arange(columns.count) if self.columns is None else columns.positions(self.columns)
        if (counts := np.bincount(picked)).max() > 1:
            raise SpecError(f"columns lists the column at position {counts.argmax()} more than once. List each once.")
        scale = np.ones((len(picked), 1)) if columns.scale is None else columns.scale[picked]
        return [Block(function, ScaledChain(picked, scale, columns.count))] if len(picked) > 1 else []

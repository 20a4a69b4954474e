from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.terms.columns import Columns
from rlsspec.terms.counting import ABOUT_ALWAYS, ABOUT_GROUPS, Grouping, counted_rows, group_labels
from rlsspec.terms.fields import ABOUT_FACTORS, ColumnList, Factors
from rlsspec.terms.functions.count import PricedCount
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class L0(Penalty, name="l0"):
    """The number of non-zero coefficients, or of `groups` that hold one, each weighted by its `factors`.

    It is not convex. A search finds the best subset, and proves it or reports the gap that is left.

    ```yaml
    penalty: {type: l0, lambda: 0.05}
    ```
    """

    formula: ClassVar[str] = "‖w‖₀"
    prior: ClassVar[str] = "spike and slab: each counted coefficient is 0, or else has a flat density"
    convex: ClassVar[bool] = False

    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)
    groups: Grouping = Field(default=None, description=ABOUT_GROUPS)
    always: ColumnList | None = Field(default=None, description=ABOUT_ALWAYS)

    def blocks(self, columns: Columns) -> list[Block]:
        factors = np.broadcast_to(columns.spread(self.factors, 1.0, "factors")[:, 0], columns.count)
        counted = counted_rows(columns, self.always) & (factors > 0)
        if not counted.any():
            return []
        labels, operator = group_labels(columns, self.groups, counted)
        prices = np.empty(labels.max() + 1)
        prices[labels] = factors[counted, None]
        if (torn := prices[labels[:, 0]] != factors[counted]).any():
            column = columns.label(int(np.flatnonzero(counted)[torn.argmax()]))
            raise SpecError(f"factors differ within the group that holds {column}. Give its columns one value.")
        return [Block(PricedCount(labels, prices), operator)]

from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.operator import Selection
from rlsspec.terms.adaptive import Adaptive
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors, NonNegative
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block


class AdaptiveLasso(Adaptive, name="adaptive_lasso"):
    """Σ v·abs(w)/abs(initial)^power, with v the `factors`: a lasso that spares what a first estimate found large.

    A coefficient whose `initial` is 0 stays at 0, unless its factor is 0.

    ```yaml
    penalty: {type: adaptive_lasso, lambda: 0.1, initial: {type: ridge, lambda: 0.01}}
    ```
    """

    formula: ClassVar[str] = "Σ |w_j|/|initial_j|^{power}"
    prior: ClassVar[str] = "Laplace coefficients, with scales set by the first estimate"

    power: NonNegative = Field(default=1.0, description="How strongly the first estimate counts; 0 is the plain lasso.")
    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        factors = columns.spread(self.factors, 1.0, "factors")
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            l1 = np.where(factors > 0, factors * np.abs(self.estimate(columns)) ** -self.power, 0.0)
        box = ElasticBox(l1=l1)
        if (pinned := np.isinf(l1)).any():
            reach = np.where(pinned, 0.0, np.inf)
            box = ElasticBox(l1=np.where(pinned, 0.0, l1), lower=-reach, upper=reach)
        # The problem's own box is the same for all targets; behind an operator this one stays out of it.
        return [Block(box, None if l1.shape[1] == 1 else Selection(np.arange(columns.count), columns.count))]

from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class Lasso(Penalty, name="lasso"):
    """Σ v·abs(w), with v the `factors`. Sets coefficients to exactly zero.

    ```yaml
    penalty: {type: lasso, lambda: 0.5}
    ```
    """

    formula: ClassVar[str] = "‖w‖₁"
    prior: ClassVar[str] = "independent Laplace (double exponential) coefficients"

    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(ElasticBox(l1=columns.spread(self.factors, 1.0, "factors")))]

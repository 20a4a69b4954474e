from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors, Fraction
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class ElasticNet(Penalty, name="elastic_net"):
    """Σ v·(ρ·abs(w) + (1 − ρ)·w²/2), with ρ the `l1_ratio` and v the `factors`.

    For λ₁‖w‖₁ + λ₂‖w‖², list `lasso` and `ridge` instead.

    ```yaml
    penalty: {type: elastic_net, lambda: 0.5, l1_ratio: 0.9}
    ```
    """

    formula: ClassVar[str] = "({l1_ratio}·‖w‖₁ + (1 − {l1_ratio})·‖w‖²/2)"
    prior: ClassVar[str] = "independent coefficients, with a Laplace times a Gaussian density"

    l1_ratio: Fraction = Field(default=0.5, description="The lasso's share, from 0 (a ridge) to 1 (a lasso).")
    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        factors = columns.spread(self.factors, 1.0, "factors")
        return [Block(ElasticBox(l1=self.l1_ratio * factors, l2=(1 - self.l1_ratio) * factors))]

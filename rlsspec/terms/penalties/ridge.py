from typing import ClassVar

from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class Ridge(Penalty, name="ridge"):
    """Σ v·w², with v the `factors`. On a kernel model it is the squared norm of the function, wᵀKw.

    ```yaml
    penalty: {type: ridge, lambda: 0.1}
    ```
    """

    formula: ClassVar[str] = "‖w‖²"
    prior: ClassVar[str] = "a Gaussian prior on w; on a kernel model, a Gaussian process with covariance K"

    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        factors = columns.spread(self.factors, 1.0, "factors")
        if columns.space is None or (block := columns.space.kernel_norm(float(factors.max()))) is None:
            return [Block(ElasticBox(l2=2 * factors))]
        if factors.min() < factors.max():
            raise SpecError(
                "on a kernel model the ridge is wᵀKw, which takes one factor for all rows. "
                "For Σ v·w², write {type: elastic_net, l1_ratio: 0} with twice the lambda."
            )
        return [block] if factors.any() else []

from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import ABOUT_FACTORS, Columns
from rlsspec.terms.fields import Factors
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class Ridge(Penalty, name="ridge"):
    """Σ v·w², with v the `factors`.

    ```yaml
    penalty: {type: ridge, lambda: 0.1}
    ```
    """

    formula: ClassVar[str] = "‖w‖²"

    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(ElasticBox(l2=2 * columns.spread(self.factors, 1.0, "factors")))]

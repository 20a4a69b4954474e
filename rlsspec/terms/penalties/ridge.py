from typing import ClassVar

from rlsspec.terms.columns import Columns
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

    factors: Factors = 1.0

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(ElasticBox(l2=2 * columns.spread(self.factors, 1.0, "factors")))]

from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors, Number
from rlsspec.terms.functions.folded_concave import FoldedConcave
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class Mcp(Penalty, name="mcp"):
    """The minimax concave penalty: in t = abs(w), its slope is v·max(0, lambda − t/gamma), with v the `factors`.

    It is not convex, so it has no CVXPY form, and a fit is a local minimum, reached along the path from lambda_max.

    ```yaml
    penalty: {type: mcp, lambda: 0.5, gamma: 3.0}
    ```
    """

    formula: ClassVar[str] = "MCP(w; {lam}, {gamma})"
    prior: ClassVar[str] = "improper: Laplace near 0, and flat beyond gamma·lambda"
    convex: ClassVar[bool] = False

    gamma: Number = Field(default=3.0, gt=0, description="The penalty is flat beyond gamma·lambda.")
    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(FoldedConcave(columns.spread(self.factors, 1.0, "factors"), 0.0, self.gamma))]

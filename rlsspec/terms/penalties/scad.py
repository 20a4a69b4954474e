from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ABOUT_FACTORS, Factors, Number
from rlsspec.terms.functions.folded_concave import FoldedConcave
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class Scad(Penalty, name="scad"):
    """The smoothly clipped absolute deviation, times the `factors`.

    In t = abs(w), its slope is lambda up to lambda, and then max(0, gamma·lambda − t)/(gamma − 1).

    It is not convex, so it has no CVXPY form, and a fit is a local minimum, reached along the path from lambda_max.

    ```yaml
    penalty: {type: scad, lambda: 0.5, gamma: 3.7}
    ```
    """

    formula: ClassVar[str] = "SCAD(w; {lam}, {gamma})"
    prior: ClassVar[str] = "improper: Laplace up to lambda, and flat beyond gamma·lambda"
    convex: ClassVar[bool] = False

    gamma: Number = Field(default=3.7, gt=1, description="The penalty is flat beyond gamma·lambda.")
    factors: Factors = Field(default=1.0, description=ABOUT_FACTORS)

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(FoldedConcave(columns.spread(self.factors, 1.0, "factors"), 1.0, self.gamma))]

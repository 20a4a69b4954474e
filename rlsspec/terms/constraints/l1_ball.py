from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.functions.ball import AbsoluteBall
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Constraint
from rlsspec.terms.radius import Radius


class L1Ball(Constraint, name="l1_ball"):
    """Σ abs(w) ≤ radius, over all targets together: the constrained form of `lasso`.

    ```yaml
    constraints: {type: l1_ball, radius: 1}
    ```
    """

    formula: ClassVar[str] = "‖w‖₁ ≤ {radius}"

    radius: Radius = Field(description="The largest norm allowed; under standardize, of the standardised coefficients.")

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(AbsoluteBall.of(self.radius))]

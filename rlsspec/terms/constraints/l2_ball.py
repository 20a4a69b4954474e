from typing import ClassVar

from pydantic import Field

from rlsspec.terms.columns import Columns
from rlsspec.terms.functions.ball import EuclideanBall
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Constraint
from rlsspec.terms.radius import Radius


class L2Ball(Constraint, name="l2_ball"):
    """√(Σ w²) ≤ radius, over all targets together: the constrained form of `ridge`.

    ```yaml
    constraints: {type: l2_ball, radius: 1}
    ```
    """

    formula: ClassVar[str] = "‖w‖ ≤ {radius}"

    radius: Radius = Field(description="The largest norm allowed; under standardize, of the standardised coefficients.")

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(EuclideanBall.of(self.radius))]

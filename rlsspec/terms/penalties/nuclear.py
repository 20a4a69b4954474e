from typing import ClassVar

from rlsspec.terms.columns import Columns
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.nuclear_norm import NuclearNorm
from rlsspec.terms.penalty import Penalty


class Nuclear(Penalty, name="nuclear"):
    """The sum of the singular values of w, which has a column for each target. Lowers the rank of w.

    ```yaml
    penalty: {type: nuclear, lambda: 0.5}
    ```
    """

    formula: ClassVar[str] = "‖w‖_*"
    prior: ClassVar[str] = "a matrix Laplace density, exponential in each singular value"

    def blocks(self, columns: Columns) -> list[Block]:
        return [Block(NuclearNorm())]

from typing import ClassVar

from rlsspec.terms.columns import Columns
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class GradientNorm(Penalty, name="gradient_norm"):
    """The mean over all rows, labelled or not, of ‖∇f(x)‖²: f should be flat where the data is dense.

    It takes linear and polynomial models, and the linear, polynomial and Gaussian kernels. Under `standardize` the
    gradient is in the standardised inputs. A row with an empty target is unlabelled.

    ```yaml
    penalty: {type: gradient_norm, lambda: 0.1}
    ```
    """

    formula: ClassVar[str] = "mean ‖∇f(x)‖²"
    prior: ClassVar[str] = "a Gaussian prior on f's slopes at the rows; flat in its level"
    uses_unlabelled_rows: ClassVar[bool] = True

    def blocks(self, columns: Columns) -> list[Block]:
        return [columns.require_space().gradient_norm()]

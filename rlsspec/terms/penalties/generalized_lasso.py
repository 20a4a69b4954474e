from typing import ClassVar

import numpy as np
from pydantic import Field

from rlsspec.linalg.graph_differences import GraphDifferences
from rlsspec.linalg.operator import Operator
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import Matrix
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty


class GeneralizedLasso(Penalty, name="generalized_lasso"):
    """‖Dw‖₁, with D the `matrix`. Sets combinations of coefficients to zero.

    ```yaml
    penalty: {type: generalized_lasso, lambda: 0.1, matrix: [[1, -1, 0], [0, 2, -2]]}
    ```
    """

    formula: ClassVar[str] = "‖Dw‖₁"
    prior: ClassVar[str] = "a Laplace density in each entry of Dw; flat where Dw = 0"

    matrix: Matrix = Field(description="D: a row for each combination, and a column for each coefficient.")

    def blocks(self, columns: Columns) -> list[Block]:
        from scipy import sparse

        matrix = columns.matrix(self.matrix)
        entries = sparse.csr_array(matrix, copy=True)
        entries.eliminate_zeros()
        if not entries.nnz:
            return []
        counts, values = np.diff(entries.indptr), entries.data
        if np.isin(counts, (0, 2)).all() and (values[::2] == -values[1::2]).all():  # a weighted graph
            tails, heads = entries.indices.astype(np.intp).reshape(-1, 2).T
            return [Block(ElasticBox(l1=np.abs(values[::2, None])), GraphDifferences(tails, heads, columns.count))]
        kept = (matrix if isinstance(matrix, np.ndarray) else entries)[np.flatnonzero(counts)]
        return [Block(ElasticBox(l1=np.ones((1, 1))), Operator(kept))]

"""What a penalty on the fitted function f, and not on its coefficients, needs to know."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices
from rlsspec.linalg.graph_root import GraphRoot
from rlsspec.linalg.operator import Operator
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic


class Space(ABC):
    """A model on the rows in use, labelled or not. Its blocks act on the solvers' coefficients."""

    size: int
    unresolved: str | None = None  # why a bound for the solvers' problem would be none for the spec's
    labelled: Array | None  # None: every row
    positions: Indices | None  # of the rows among those that were given; None: they are all there
    row_name: Callable[[int], str]

    @abstractmethod
    def inputs(self) -> AnyMatrix:
        """The rows that distances are measured between, dense or CSR."""

    @abstractmethod
    def on_outputs(self, root: GraphRoot) -> Operator:
        """A with ‖Aw‖ = ‖root·f‖, for f without the intercept."""

    @abstractmethod
    def gradient_norm(self) -> Block:
        """The mean over the rows of ‖∇f‖²."""

    def kernel_norm(self, weight: float) -> Block | None:
        """weight·wᵀKw, for a kernel model."""
        return None


def sum_of_squares(operator: Operator, weight: float = 1.0) -> Block:
    return Block(Quadratic(np.full((1, 1), 2 * weight), np.zeros((operator.rows, 1))), operator)

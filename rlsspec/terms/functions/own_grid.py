"""The protocol of a function whose path needs other values than the usual grid below lambda_max."""

from abc import abstractmethod

from rlsspec.linalg.arrays import Array
from rlsspec.terms.functions.function import Function


class HasOwnGrid(Function):
    @abstractmethod
    def default_grid(self, gradient: Array, curvatures: Array, rows: int) -> Array:
        """The strengths for a path, the most regularised first.

        `gradient` is that of the other terms at the best fit with this function's argument at 0, and `curvatures`
        is the loss's second derivative in each coefficient, as one column. The data has `rows` rows.
        """

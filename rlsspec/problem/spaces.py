"""Linear, polynomial and signal models, as the penalties on f see them."""

from collections.abc import Iterable, Iterator

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array, column_chunks, dense, reciprocal, scaled
from rlsspec.linalg.definite import gram_root
from rlsspec.linalg.graph_root import GraphRoot
from rlsspec.linalg.moments import column_moments
from rlsspec.linalg.operator import Operator
from rlsspec.problem.inputs import InputScaling
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.model import Model
from rlsspec.terms.models.linear import LinearModel
from rlsspec.terms.models.polynomial import Polynomial
from rlsspec.terms.space import Space, sum_of_squares

_MOST_SLOPE_FLOPS = 1e13
_MOST_SLOPE_COLUMNS = 12_000
_TINY_STEP = 2.0**-200


class RowSpace(Space):
    def __init__(self, data: Dataset) -> None:
        self.size, self.labelled, self.positions = len(data.y), data.labelled, data.table_rows
        self.row_name = data.row_names

    def mean_square(self, slopes: Iterable[Array], inputs: int, columns: int, fix: str) -> Block:
        """The mean over the rows of Σ ‖slope·w‖², from runs of rows of each input's matrix of slopes."""
        if columns > _MOST_SLOPE_COLUMNS or 3 * self.size * inputs * columns**2 > _MOST_SLOPE_FLOPS:
            raise SpecError(
                f"the derivatives of {columns:,} terms in {inputs:,} inputs at {self.size:,} rows are too many. "
                f"{fix}, or use laplacian."
            )
        gram = sum(slope.T @ slope for slope in slopes)
        return sum_of_squares(Operator(gram_root(np.asarray(gram) / self.size)))


class SignalSpace(RowSpace):
    def inputs(self) -> AnyMatrix:
        raise SpecError("a signal has no inputs to find neighbours by. Give `graph`, a matrix of the edges' weights.")

    def on_outputs(self, root: GraphRoot) -> Operator:
        return root

    def gradient_norm(self) -> Block:
        raise SpecError("a signal has no inputs to take a gradient in. Use laplacian with a `graph`, or tv.")


class LinearSpace(RowSpace):
    """f = expanded·(z/scale) for the solvers' z."""

    def __init__(
        self, data: Dataset, model: Model, X: AnyMatrix, expanded: AnyMatrix, scale: Array | None, centred: bool
    ):
        super().__init__(data)
        self._model, self._X, self._expanded = model, X, expanded
        self._factors = np.ones(expanded.shape[1]) if scale is None else reciprocal(scale[:, 0])
        self._moments = None if scale is None else column_moments(X, data.weights, centred)

    def inputs(self) -> AnyMatrix:
        scaling = InputScaling() if self._moments is None else InputScaling.standardising(self._X, self._moments, True)
        return scaling(self._X)

    def on_outputs(self, root: GraphRoot) -> Operator:
        return Operator(scaled(root.after(self._expanded), self._factors))

    def gradient_norm(self) -> Block:
        if type(self._model) is LinearModel:
            return Block(ElasticBox(l2=np.full((1, 1), 2.0)))
        if type(self._model) is not Polynomial:
            raise SpecError(f"the derivatives of the model {self._model.type_name} are not known. Use laplacian.")
        return self.mean_square(self._slopes(), self._X.shape[1], len(self._factors), "Lower the degree")

    def _slopes(self) -> Iterator[Array]:
        """A polynomial's imaginary part, after a tiny imaginary step, is its derivative to the last digit."""
        inputs = self._X.shape[1]
        for rows in column_chunks(np.arange(self.size), len(self._factors)):
            block = dense(self._X[rows])
            for axis, unit in enumerate(np.ones(inputs) if self._moments is None else self._moments.spread):
                stepped = block + 1j * _TINY_STEP * unit * (np.arange(inputs) == axis)
                yield self._model.expand(stepped).imag / _TINY_STEP * self._factors

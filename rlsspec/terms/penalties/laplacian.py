from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rlsspec.errors import SpecError, warn
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.linalg.graph_root import GraphRoot
from rlsspec.linalg.neighbours import nearest_neighbours
from rlsspec.terms.columns import Columns
from rlsspec.terms.faults import invalid
from rlsspec.terms.fields import Count, Matrix, Positive
from rlsspec.terms.functions.function import Block
from rlsspec.terms.node import given_fields
from rlsspec.terms.penalty import Penalty
from rlsspec.terms.space import Space, sum_of_squares

_MOST_EDGES = 50_000_000
_MOST_NAMED = 10


class Laplacian(Penalty, name="laplacian"):
    """fᵀL^power·f / N², over all N rows, labelled or not: the outputs should vary little between neighbours.

    L = D − W, or I − D^−½WD^−½ if `normalized`. W joins two rows if either is among the other's nearest `neighbors`,
    or is your own `graph`. f leaves out the intercept. A row with an empty target is unlabelled.

    ```yaml
    penalty: {type: laplacian, lambda: 100, neighbors: 6}
    ```
    """

    formula: ClassVar[str] = "fᵀL^{power}·f/N²"
    prior: ClassVar[str] = "a Gaussian Markov random field on the graph, for the outputs at the training rows"
    uses_unlabelled_rows: ClassVar[bool] = True

    neighbors: Count = Field(default=10, description="How many of its nearest rows each row is joined to.")
    weights: Literal["binary", "heat"] = Field(
        default="binary", description="An edge of length d weighs 1, or under heat exp(−gamma·d²)."
    )
    gamma: Positive | None = Field(
        default=None, description="For heat weights. By default 1 over the mean of d² to the nearest rows."
    )
    normalized: bool = Field(default=False, description="Whether L is scaled by the rows' degrees.")
    power: int = Field(default=1, ge=1, le=10, description="The power of L.")
    graph: Matrix | None = Field(
        default=None, description="W itself: symmetric, not negative, with a row and a column for each row of data."
    )

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        if self.graph is not None and (key := next(iter(given_fields(self).keys() & {"neighbors", "weights"}), None)):
            raise invalid("has no meaning beside `graph`, which gives the edges and weights. Remove one.", key)
        if self.gamma is not None and self.weights != "heat":
            raise invalid("is for heat weights. Add `weights: heat`, or remove it.", "gamma")
        return self

    def blocks(self, columns: Columns) -> list[Block]:
        from scipy import sparse

        space = columns.require_space()
        weights = self._neighbour_graph(space) if self.graph is None else _own(columns.read_matrix(self.graph), space)
        weights = sparse.csr_array(weights - sparse.diags_array(weights.diagonal()))
        weights.eliminate_zeros()
        root = GraphRoot(weights, self.normalized, self.power)
        if space.labelled is not None and self.lam != 0:
            _warn_of(~np.isin(root.components, root.components[space.labelled]), space)
        return [sum_of_squares(space.on_outputs(root), 1 / space.size**2)]

    def _neighbour_graph(self, space: Space) -> AnyMatrix:
        from scipy import sparse

        inputs, size, count = space.inputs(), space.size, min(self.neighbors, space.size - 1)
        if size * count > _MOST_EDGES:
            raise SpecError(f"{size * count:,} edges are more than the limit of {_MOST_EDGES:,}. Lower `neighbors`.")
        if not count:
            return sparse.csr_array((size, size))
        nearest, distances = nearest_neighbours(inputs, count)
        values = np.ones(distances.shape)
        if self.weights == "heat":
            values = np.exp(-(self.gamma or 1 / (distances.mean() or 1.0)) * distances)
        chosen = sparse.csr_array((values.ravel(), nearest.ravel(), count * np.arange(size + 1)), shape=(size, size))
        return chosen.maximum(chosen.T)


def _own(matrix: AnyMatrix, space: Space) -> AnyMatrix:
    from scipy import sparse

    side, kept = matrix.shape[0], space.positions
    has_dropped_rows = kept is not None and side > kept.max()
    if matrix.shape != (side, side) or not (side == space.size or has_dropped_rows):
        raise SpecError(
            f"graph has shape {matrix.shape}, but the data has {space.size:,} rows. "
            "Give a square matrix of weights, with a row and a column for each."
        )
    graph = sparse.csr_array(matrix)
    if graph.min() < 0:
        i, j = divmod(int(graph.argmin()), side)
        raise SpecError(f"graph has the weight {graph.min():g} at ({i}, {j}). Give weights of 0 or more, not L itself.")
    if (skew := abs(graph - graph.T)).max() > 1e-6 * graph.max():
        i, j = divmod(int(skew.argmax()), side)
        raise SpecError(
            f"graph is not symmetric: ({i}, {j}) is {graph[i, j]:g}, but ({j}, {i}) is {graph[j, i]:g}. "
            "Give each edge both ways, for example as the larger of W and its transpose."
        )
    graph = (graph + graph.T) / 2
    return graph[kept][:, kept] if has_dropped_rows else graph


def _warn_of(unreached: Array, space: Space) -> None:
    if (rows := np.flatnonzero(unreached)).size:
        named = ", ".join(space.row_name(row) for row in rows[:_MOST_NAMED])
        more = f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
        warn(
            f"laplacian: no label reaches {named}{more} through the graph, so it says nothing of their targets. "
            "Label one row in each such part, or join the parts with more neighbors."
        )

import math
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from rlsspec.errors import SpecError
from rlsspec.linalg.differences import Differences
from rlsspec.linalg.graph_differences import GraphDifferences
from rlsspec.linalg.grid_differences import GridDifferences
from rlsspec.terms.columns import Columns
from rlsspec.terms.faults import invalid
from rlsspec.terms.fields import ColumnGroups, Count
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.chain import Chain
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.penalty import Penalty

_L1 = ElasticBox(l1=np.ones((1, 1)))


class TV(Penalty, name="tv"):
    """‖D^order·w‖₁, with D the differences between neighbours: along a chain, on a grid, or over a graph's edges.

    Order 1 makes w flat in pieces, order 2 straight in pieces, and so on. Several targets are penalised each on its
    own, so an image is passed as one column, row after row, with its `shape`.

    ```yaml
    penalty: {type: tv, lambda: 0.1}
    ```
    """

    formula: ClassVar[str] = "TV(w)"
    prior: ClassVar[str] = "Laplace differences between neighbours; flat in the overall level"

    order: int = Field(default=1, ge=1, le=10, description="How many times the differences are taken.")
    shape: Annotated[tuple[Count, ...], Field(min_length=1, max_length=16)] | None = Field(
        default=None, description="The sides of the row-major grid that the coefficients fill."
    )
    isotropic: bool = Field(
        default=False, description="Whether a cell's differences along the axes count by their Euclidean norm."
    )
    edges: ColumnGroups | None = Field(default=None, description="The pairs of columns that are neighbours in a graph.")

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        if self.edges is not None:
            if self.shape is not None or self.isotropic or self.order != 1:
                raise invalid(
                    "cannot go with shape, isotropic or order. Remove those, or use generalized_lasso.", "edges"
                )
            for place, edge in enumerate(self.edges):
                if len(edge) != 2:
                    raise invalid(f"must be a pair of columns, not {len(edge)}.", "edges", place)
        return self

    def blocks(self, columns: Columns) -> list[Block]:
        if self.edges is not None:
            return _graph_blocks(self.edges, columns)
        size, shape = columns.count, [side for side in self.shape or (columns.count,) if side > 1]
        if (cells := math.prod(shape)) != size:
            is_image = columns.targets > 1 and cells == size * columns.targets
            fix = (
                "The columns of y are separate targets: pass an image as y.ravel()." if is_image else "Make them agree."
            )
            raise SpecError(f"shape has {cells:,} cells, but there are {size:,} coefficients. {fix}")
        if max(shape, default=1) <= self.order:
            return []
        if len(shape) == 1:
            return [Block(_L1, Chain(size) if self.order == 1 else Differences(size, self.order))]
        grid = GridDifferences(shape, self.order, by_cell=self.isotropic)
        if not self.isotropic:
            return [Block(_L1, grid)]
        return [Block(GroupNorm(len(grid.axes) * np.arange(size + 1), np.ones((size, 1)), each_target=True), grid)]


def _graph_blocks(edges: ColumnGroups, columns: Columns) -> list[Block]:
    ends = [end for edge in edges for end in edge]
    for end in ends:
        if isinstance(end, str) and len(columns.categoricals.get(end, [end])) != 1:
            raise SpecError(f"an edge ends at {end!r}, which has several levels. Name one, as '{end}=level'.")
    pairs = columns.positions(ends).reshape(-1, 2)
    tails, heads = pairs[pairs[:, 0] != pairs[:, 1]].T
    return [Block(_L1, GraphDifferences(tails, heads, columns.count))] if len(tails) else []

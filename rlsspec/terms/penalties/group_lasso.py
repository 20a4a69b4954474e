from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.operator import Selection
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ColumnGroups, Factors
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.penalty import Penalty


class GroupLasso(Penalty, name="group_lasso"):
    """Σ v·‖w_g‖ over the `groups`, with v the `factors`. Sets whole groups to exactly zero.

    A group holds its columns' coefficients for every target, and v is by default the square root of their number.
    Listed with `lasso` it is the sparse group lasso; with several targets and `factors: 1`, the multi-task lasso.

    ```yaml
    penalty: {type: group_lasso, lambda: 0.1, groups: [[0, 1], [2, 3, 4]]}
    ```
    """

    formula: ClassVar[str] = "Σ v_g·‖w_g‖"
    prior: ClassVar[str] = "a multivariate Laplace density in each group"

    groups: Literal["features"] | ColumnGroups = Field(
        default="features",
        description="Lists of columns, which may overlap; a column in none is unpenalised. "
        "Or features: one group for each original column, with all of a categorical's levels.",
    )
    factors: Factors | None = Field(
        default=None,
        description="Each group's weight in place of √size (0 frees it): a number, a list with one for each group, "
        "or a map from a column to the weight of the groups that hold it.",
    )

    def blocks(self, columns: Columns) -> list[Block]:
        members, sizes = self._members(columns)
        factors = self._factors(columns, members, sizes)
        kept = factors > 0
        if not kept.any():
            return []
        members = members[np.repeat(kept, sizes)]
        norm = GroupNorm(np.append(0, np.cumsum(sizes[kept])), factors[kept, None])
        in_place = np.array_equal(members, np.arange(columns.count))
        return [Block(norm, None if in_place else Selection(members, columns.count))]

    def _members(self, columns: Columns) -> tuple[Indices, Indices]:
        """The groups' positions end to end, and how many each group has."""
        if isinstance(self.groups, str):
            leader = np.arange(columns.count)
            for levels in map(list, columns.categoricals.values()):
                leader[levels] = min(levels, default=0)
            return np.argsort(leader, kind="stable"), np.unique(leader, return_counts=True)[1]
        groups = [sorted(set(columns.positions(group).tolist())) for group in self.groups]
        return np.concatenate(groups).astype(np.intp), np.array(list(map(len, groups)))

    def _factors(self, columns: Columns, members: Indices, sizes: Indices) -> Array:
        default = np.sqrt(sizes * columns.targets)
        if self.factors is None:
            return default
        if isinstance(self.factors, Mapping):
            return _factors_by_column(columns, self.factors, members, sizes, default)
        factors = np.asarray(self.factors, dtype=float)
        if factors.ndim and len(factors) != len(sizes):
            raise SpecError(
                f"factors has {len(factors)} values, but there are {len(sizes)} groups. Give one for each group."
            )
        return factors * np.ones(len(sizes))


def _factors_by_column(
    columns: Columns, factors: Mapping[str | int, float], members: Indices, sizes: Indices, default: Array
) -> Array:
    by_column = columns.spread(factors, np.nan, "factors")[:, 0]
    if len(outside := np.setdiff1d(np.flatnonzero(by_column >= 0), members)):
        raise SpecError(
            f"factors names {columns.label(outside[0])}, which is in no group. Add it to one, or remove it."
        )
    starts = np.cumsum(sizes) - sizes
    least, most = np.fmin.reduceat(by_column[members], starts), np.fmax.reduceat(by_column[members], starts)
    if (torn := least < most).any():
        group = int(torn.argmax())
        raise SpecError(
            f"factors gives both {least[group]:g} and {most[group]:g} to the group that holds "
            f"{columns.label(members[starts[group]])}. Give it one value, or list a factor for each group."
        )
    return np.where(np.isnan(most), default, most)

"""What `l0` and `cardinality` count."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.operator import Selection
from rlsspec.terms.columns import Columns
from rlsspec.terms.fields import ColumnGroups

Grouping = Literal["features"] | ColumnGroups | None
ABOUT_GROUPS = (
    "What counts as one. By default each coefficient does. Lists of columns that do not overlap: each list, and each "
    "column in none, with all its targets. Or features: each original column, with all of a categorical's levels."
)
ABOUT_ALWAYS = "Columns that are always in, and are not counted."


def counted_rows(columns: Columns, always: Sequence[str | int] | None) -> Array:
    flags = np.ones(columns.count, dtype=bool)
    flags[columns.positions(always or ())] = False
    return flags


def group_labels(columns: Columns, groups: Grouping, counted: Array) -> tuple[Indices, Selection | None]:
    """The group of each entry in the counted rows, and the operator that picks those rows."""
    rows = np.flatnonzero(counted)
    operator = None if counted.all() else Selection(rows, columns.count)
    if groups is None:
        return np.arange(len(rows) * columns.targets).reshape(-1, columns.targets), operator
    leader, seen = np.arange(columns.count), np.zeros(columns.count, dtype=bool)
    lists = map(list, columns.categoricals.values()) if isinstance(groups, str) else map(columns.positions, groups)
    for members in lists:
        if seen[members].any():
            twice = columns.label(members[int(seen[members].argmax())])
            raise SpecError(f"{twice} is in two groups. Keep it in one.")
        seen[members], leader[members] = True, min(members, default=0)
    labels = np.unique(leader[rows], return_inverse=True)[1]
    return np.repeat(labels[:, None], columns.targets, axis=1), operator

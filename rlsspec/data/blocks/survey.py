"""The levels and classes of all the blocks together."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rlsspec.data.cells import sorted_levels
from rlsspec.data.column import MOST_LEVELS, too_many_levels
from rlsspec.data.dataset import Dataset
from rlsspec.data.features import empty_column, identifier_column
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array

MOST_COLUMNS = 5000
_MOST_LABELS = 1001  # enough to tell that they are not classes


class Survey(NamedTuple):
    levels: dict[str, set[str]]
    labels: Array | None  # the distinct ones
    rows: int
    declared: frozenset[str]  # categorical by the spec or by their type, so never taken for identifiers

    @classmethod
    def of(cls, data: Dataset, labels: Array | None, listed: Collection[str]) -> Survey:
        levels = {name: set(found) for name, found in data.encoding.levels.items()}
        declared = frozenset(listed).union(() if data.table is None else data.table.categorical)
        return cls(levels, None if labels is None else _distinct([labels.ravel()]), len(data.y), declared)

    @classmethod
    def merged(cls, parts: list[Survey]) -> Survey:
        """A column with too many levels is refused here, before they fill the memory."""
        levels = {name: set().union(*(part.levels[name] for part in parts)) for name in parts[0].levels}
        labels = [part.labels for part in parts if part.labels is not None]
        rows, declared = sum(part.rows for part in parts), frozenset().union(*(part.declared for part in parts))
        for name, found in levels.items():
            if name not in declared and len(found) > MOST_LEVELS:
                raise identifier_column(f"column {name!r}", name, len(found), rows)
            if len(found) > MOST_COLUMNS + 1:
                raise DataError(
                    f"column {name!r} has at least {len(found):,} levels, and data in blocks may have at most "
                    f"{MOST_COLUMNS:,} columns. Merge rare levels, or list it in `drop`."
                )
        return cls(levels, _distinct(labels) if labels else None, rows, declared)

    def checked_levels(self) -> dict[str, tuple[str, ...]]:
        for name, found in self.levels.items():
            if not found:
                raise empty_column(f"column {name!r}", name)
            if name not in self.declared and too_many_levels(len(found), self.rows):
                raise identifier_column(f"column {name!r}", name, len(found), self.rows)
        return {name: sorted_levels(found) for name, found in self.levels.items()}


def _distinct(labels: list[Array]) -> Array:
    if len({found.dtype.kind in "biuf" for found in labels}) > 1:
        raise DataError("the class labels are text in some blocks and numbers in others. Use one kind throughout.")
    return np.unique(np.concatenate(labels))[:_MOST_LABELS]

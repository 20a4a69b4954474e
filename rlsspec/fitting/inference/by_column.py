"""The base of results that hold some numbers for each coefficient."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.results import summary
from rlsspec.results.fit import Fit
from rlsspec.results.text import table

_MOST_ROWS_SHOWN = 30


def output_names(fit: Fit) -> tuple[str, ...]:
    """What the columns of `coef` stand for; nothing if it is a vector."""
    return () if fit.coef.ndim == 1 else tuple(summary.output_names(fit))


def sigma_text(sigma: float | Array) -> str:
    return ", ".join(f"{value:.4g}" for value in np.atleast_1d(sigma))


@dataclass(frozen=True, eq=False, repr=False)
class ByColumn(ABC):
    """Its arrays have a row for each of `names` and, unless `targets` is empty, a column for each of those."""

    names: Sequence[str]
    targets: tuple[str, ...]

    @abstractmethod
    def _heading(self) -> str: ...

    @abstractmethod
    def _values(self) -> dict[str, Array]: ...

    def _order(self) -> Indices:
        """The entries worth printing, the most telling first, as positions in the flattened arrays."""
        return np.arange(len(self.names) * max(1, len(self.targets)))

    def to_frame(self) -> Any:
        """A pandas frame with a row for each coefficient."""
        import pandas as pd

        index = pd.Index(list(self.names), name="column")
        if self.targets:
            index = pd.MultiIndex.from_product([index, self.targets], names=["column", "target"])
        return pd.DataFrame({key: values.ravel() for key, values in self._values().items()}, index=index)

    def rows(self, entries: Indices | None = None) -> list[list[Any]]:
        """A header, and a row for each of the entries, or for every coefficient."""
        values = self._values()
        rows: list[list[Any]] = [["column", *["target"] * bool(self.targets), *values]]
        for at in (ByColumn._order(self) if entries is None else entries).tolist():
            column, target = divmod(at, max(1, len(self.targets)))
            rows.append(
                [self.names[column], *self.targets[target : target + 1], *(v.item(at) for v in values.values())]
            )
        return rows

    def text(self, for_the_rest: str) -> str:
        order, lines = self._order(), [self._heading()]
        if len(order):
            lines.append(table(self.rows(order[:_MOST_ROWS_SHOWN]), "<<" if self.targets else "<"))
        if len(order) > _MOST_ROWS_SHOWN:
            lines.append(f"… and {len(order) - _MOST_ROWS_SHOWN:,} more: {for_the_rest}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.text("see to_frame()")

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

"""What a fit remembers about its columns, so that new data becomes the same numbers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rlsspec.data.arrays import as_array, as_matrix, as_row_values, check_finite, is_sparse
from rlsspec.data.column import Column
from rlsspec.data.features import encode
from rlsspec.data.files import read_file
from rlsspec.data.layout import Dialect
from rlsspec.data.names import POSITIONS, DefaultNames, RowNames
from rlsspec.data.table import Table, from_frame, is_frame
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array

FORMAT = 1
_FIX = "Fill it in, or fit with `missing: mean`."


@dataclass(frozen=True)
class Encoding:
    features: Sequence[str]  # the columns before encoding
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # all of each categorical's
    drop_first: bool = False
    offset: str | None = None
    allow_gaps: bool = False
    dialect: Dialect = field(default_factory=Dialect)
    selected_from: int | None = None  # the width of the unnamed matrix that `features` were picked from
    first_index: int | None = None  # of a LIBSVM training file

    @cached_property
    def names(self) -> Sequence[str]:
        """One name for each column of X."""
        if not self.levels:
            return self.features
        return tuple(name for feature in self.features for name in self._names_of(feature))

    def _names_of(self, feature: str) -> list[str]:
        if feature not in self.levels:
            return [feature]
        return [f"{feature}={level}" for level in self.levels[feature][self.drop_first :]]

    @cached_property
    def categoricals(self) -> Mapping[str, Sequence[int]]:
        return {name: positions for name, positions in self.sources() if name in self.levels} if self.levels else {}

    def sources(self) -> list[tuple[str, Sequence[int]]]:
        """Each original column, with its positions in X."""
        sources: list[tuple[str, Sequence[int]]] = []
        start = 0
        for feature in self.features:
            stop = start + len(self._names_of(feature))
            sources.append((feature, tuple(range(start, stop))))
            start = stop
        return sources

    def source_names(self) -> Sequence[str]:
        """For each column of X, the original column."""
        return [name for name, positions in self.sources() for _ in positions] if self.levels else self.features

    def transform(self, X: Any, offset: Any = None) -> tuple[AnyMatrix, Array | None]:
        """New rows, encoded as the training rows were, and their offset."""
        rows = POSITIONS
        if isinstance(X, str | os.PathLike):
            X = read_file(Path(X), self.dialect, self.features)
            if not isinstance(X, Table):
                offset = X.arrays.get(self.offset or "") if offset is None else offset
                X, rows = X.widened(self.selected_from or len(self.names), self.first_index), X.rows
        elif is_frame(X):
            X = from_frame(X, self.dialect.notation)
        elif self.levels and not is_sparse(X) and not isinstance(X, Table):
            X = as_array(X, "X")
            if X.ndim == 2 and X.shape[1] == len(self.features):
                X = Table.of([Column(*named) for named in zip(self.features, X.T, strict=True)], rows, "X")
        if isinstance(X, Table):
            if offset is None and self.offset in X.columns:
                offset = X[self.offset].numbers()
            X, rows = self._from_table(X), X.rows
        else:
            X = self._from_matrix(as_matrix(X, rows))
        check_finite(X, self.source_names(), rows, allow_gaps=self.allow_gaps, fix=_FIX)
        return X, self._offset(offset, X.shape[0], rows)

    def _from_table(self, table: Table) -> Array:
        features = self.features
        if isinstance(features, DefaultNames) and not all(name in table.columns for name in features):
            if len(table.columns) != len(features):
                raise DataError(
                    f"{table.origin} has {len(table.columns)} columns, but the fit was made on {len(features)} "
                    "unnamed ones. Give exactly those, in the same order."
                )
            features = list(table.columns)
        return encode(table, features, self.levels, self.drop_first)

    def _from_matrix(self, X: AnyMatrix) -> AnyMatrix:
        if X.shape[1] == self.selected_from:
            return X[:, [int(name[1:]) for name in self.features]]
        if X.shape[1] != len(self.names):
            raise DataError(f"X has {X.shape[1]} columns, but the fit has {len(self.names)}. Give the same columns.")
        return X

    def _offset(self, offset: Any, count: int, rows: RowNames) -> Array | None:
        if offset is None:
            if self.offset is not None:
                raise DataError(f"the fit used the offset column {self.offset!r}. Include it, or pass `offset`.")
            return None
        values = as_row_values(offset, "offset", count, rows)
        check_finite(values, [self.offset or "offset"] * (values.size // count), rows, fix="Fill it in.")
        return values

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "features": len(self.features) if isinstance(self.features, DefaultNames) else list(self.features),
            "levels": {name: list(levels) for name, levels in self.levels.items()},
            "drop_first": self.drop_first,
            "offset": self.offset,
            "allow_gaps": self.allow_gaps,
            "dialect": {key: value for key, value in vars(self.dialect).items() if value is not None},
            "selected_from": self.selected_from,
            "first_index": self.first_index,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Encoding:
        try:
            version, features = stored["format"], stored["features"]
            if version == FORMAT:
                return cls(
                    DefaultNames(features) if isinstance(features, int) else tuple(features),
                    {name: tuple(levels) for name, levels in stored["levels"].items()},
                    bool(stored["drop_first"]),
                    stored["offset"],
                    bool(stored["allow_gaps"]),
                    Dialect(**stored["dialect"]),
                    stored["selected_from"],
                    stored["first_index"],
                )
        except (KeyError, TypeError, AttributeError) as error:
            raise DataError(f"the saved column encoding is damaged ({error!r}). Fit and save it again.") from None
        raise DataError(f"the saved column encoding has format {version!r}, not {FORMAT}. Upgrade rlsspec.")

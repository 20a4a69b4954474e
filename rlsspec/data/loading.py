"""From a spec's `data:` section and a call's arguments to a Dataset."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rlsspec.data.array_files import ArrayFile
from rlsspec.data.arrays import as_matrix, as_row_values, check_finite, rows_with_gaps
from rlsspec.data.blocks.pieces import is_partitioned
from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.data.features import check_still_numbers, choose_features, encode, is_categorical
from rlsspec.data.files import read_file
from rlsspec.data.layout import Dialect
from rlsspec.data.missing import kept_rows
from rlsspec.data.names import POSITIONS, DefaultNames, RowNames
from rlsspec.data.spellings import warn_of_alike_spellings
from rlsspec.data.table import Table, from_frame, is_frame
from rlsspec.data.targets import Target, target_columns, target_from_columns, target_from_values
from rlsspec.errors import DataError, suggestion
from rlsspec.linalg.arrays import Array
from rlsspec.spec.data_source import DataSource

_NO_SOURCE = DataSource()


@dataclass(frozen=True)
class _Request:
    source: DataSource
    y: Any
    weights: Any
    offset: Any
    labels: bool
    unlabelled: bool
    needs_X: bool
    drop_first: bool
    known: Encoding | None = None  # the columns of the larger table that these rows are a block of
    y_among_words: bool = False

    @property
    def targets(self) -> tuple[str, ...]:
        return target_columns(self.source)


def load_dataset(
    source: DataSource | None,
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    *,
    labels: bool,
    unlabelled: bool,
    needs_X: bool = True,
    drop_first: bool = False,
) -> Dataset:
    """Read and check the data. A dense array is not scanned unless `missing` is set: see `Dataset.check_finite`."""
    source = source or _NO_SOURCE
    dataset = _load(X, _Request(source, y, sample_weight, offset, labels, unlabelled, needs_X, drop_first))
    warn_of_alike_spellings(dataset, dataset.y, source.categorical)
    return dataset


def _load(X: Any, request: _Request) -> Dataset:
    source, y, needs_X = request.source, request.y, request.needs_X
    if X is None and y is None:
        if (X := source.file) is None:
            raise DataError("there is no data. Pass X and y, or give the spec a `data:` section with a `path`.")
    elif X is None and needs_X:
        raise DataError("y was given without X. Pass both, or neither to read the spec's `data.path`.")
    if is_partitioned(X):
        raise DataError(
            "this needs all the rows in memory, and the data is a Dask collection, a folder or a glob. "
            "Load it, or a sample of it, first. Only fit, fit_path, explain and predict work block by block."
        )
    if isinstance(X, str | os.PathLike):
        data = read_file(Path(X), Dialect.of(source), request.targets, source.skip, keep_gaps=not needs_X)
        return _from_table(data, request) if isinstance(data, Table) else _from_array_file(data, request)
    if is_frame(X):
        table = from_frame(X, Dialect.of(source).notation)
        if needs_X and y is None and request.weights is None and request.offset is None:
            table = table.take(table.filled_rows())
        return _from_table(table, request)
    return _from_matrix(X, request, POSITIONS)


def load_block(
    source: DataSource, X: Any, beside: dict[str, Any], rows: RowNames, labels: bool, known: Encoding, y_words: bool
) -> Dataset:
    """A Table or a matrix that is part of the data. Features or levels that are not yet `known` are the block's own."""
    y, weights, offset = (beside.get(name) for name in ("y", "sample_weight", "offset"))
    request = _Request(source, y, weights, offset, labels, False, True, known.drop_first, known, y_words)
    return _from_table(X, request) if isinstance(X, Table) else _from_matrix(X, request, rows)


def _from_matrix(X: Any, request: _Request, rows: RowNames, encoding: Encoding | None = None) -> Dataset:
    if request.y is None:
        raise DataError("X was given without y. Pass y, or a frame or file with the column that `data.target` names.")
    if not request.needs_X and X is not None:
        raise DataError("the signal model takes no X. Pass X=None, and the signal as y.")
    X = as_matrix(X, rows) if request.needs_X else None
    count, width = (None, 0) if X is None else X.shape
    target = target_from_values(request.y, request.labels, count, rows, request.y_among_words)
    missing = request.source.missing
    encoding = encoding or Encoding(DefaultNames(width), allow_gaps=missing == "mean")
    gaps = rows_with_gaps(X) if missing != "error" and X is not None else None
    dataset = _assemble(target, request, rows, encoding, gaps, X)
    if X is not None and (gaps is not None or not isinstance(X, np.ndarray)):
        dataset.check_finite()
    return dataset


def _from_array_file(file: ArrayFile, request: _Request) -> Dataset:
    source = request.source
    request = replace(
        request,
        y=file.target(request.targets) if request.y is None else request.y,
        weights=file[source.weights] if request.weights is None and source.weights else request.weights,
        offset=file[source.offset] if request.offset is None and source.offset else request.offset,
    )
    if not request.needs_X:
        return _from_matrix(None, request, file.rows)
    if source.categorical:
        raise DataError(f"{file.name} holds only numbers. Remove `categorical`, or use a CSV or Parquet file.")
    X = as_matrix(file["X"], file.rows)
    names, allow_gaps = DefaultNames(X.shape[1]), source.missing == "mean"
    encoding = Encoding(names, offset=source.offset, allow_gaps=allow_gaps, first_index=file.first_index)
    if source.features is not None or source.drop:
        position = {name: index for index, name in enumerate(encoding.features)}
        _check_names(source, position, file.name)
        features = choose_features(position, source, (), file.name)
        encoding = replace(encoding, features=tuple(features), selected_from=X.shape[1])
        X = X[:, [position[name] for name in features]]
    return _from_matrix(X, request, file.rows, encoding)


def _check_names(source: DataSource, names: dict[str, Any], origin: str, *, drop: bool = True) -> None:
    for key, listed in (("drop", source.drop if drop else ()), ("categorical", source.categorical)):
        for name in listed:
            if name not in names:
                raise DataError(f"`{key}`: {origin} has no column {name!r}. {suggestion(name, names)}")


def _table_target(table: Table, request: _Request) -> Target:
    if request.y is not None:
        return target_from_values(request.y, request.labels, len(table), table.rows, request.y_among_words)
    names = request.targets
    if not names and (request.needs_X or len(table.columns) > 1):
        raise DataError(f"no target was given. Pass y, or set `data.target` to a column of {table.origin}.")
    columns = [table[name] for name in names or table.columns]
    return target_from_columns(columns, request.labels, matrix=len(columns) > 1)


def _from_table(table: Table, request: _Request) -> Dataset:
    source = request.source
    target = _table_target(table, request)
    if request.weights is None and source.weights:
        request = replace(request, weights=table[source.weights].numbers())
    if request.offset is None and source.offset:
        request = replace(request, offset=table[source.offset].numbers())
    encoding = Encoding((), {}, request.drop_first, source.offset, source.missing == "mean", Dialect.of(source))
    if not request.needs_X:
        return replace(_assemble(target, request, table.rows, encoding, None), table=table)

    # A caller who has split off y may have removed the dropped columns too.
    _check_names(source, table.columns, table.origin, drop=request.y is None)
    reserved = {*request.targets, *filter(None, (source.weights, source.offset))}
    known = request.known
    given: dict[str, tuple[str, ...]]
    if known is None or not known.features:
        features = choose_features(table.columns, source, reserved, table.origin)
        given = {name: () for name in features if is_categorical(table, name, source, whole=known is None)}
    else:
        features, given = list(known.features), dict(known.levels)
        check_still_numbers(table, [name for name in features if name not in given])
    gaps = np.zeros(len(table), dtype=bool)
    for name in features:
        gaps |= table[name].empty
    if source.missing == "error" and gaps.any():
        row = np.argmax(gaps, keepdims=True)
        cells = np.array([[np.nan if table[name].empty[row[0]] else 0.0 for name in features]])
        check_finite(cells, features, table.rows.take(row))

    dataset = _assemble(target, request, table.rows, encoding, gaps)
    kept = table if dataset.table_rows is None else table.take(dataset.table_rows)
    levels = {name: found or kept[name].levels() for name, found in given.items()}
    encoding = replace(encoding, features=tuple(features), levels=levels)
    if len(set(encoding.names)) < len(encoding.names):
        name = Counter(encoding.names).most_common(1)[0][0]
        raise DataError(f"{name!r} names both a column and a categorical's level. Rename it, or list it in `drop`.")
    X = encode(kept, features, encoding.levels, request.drop_first)
    if not X.shape[1] and request.known is None:
        raise DataError(f"every feature of {table.origin} is a categorical with one level. Add a column that varies.")
    dataset = replace(dataset, X=X, encoding=encoding, table=table)
    dataset.check_finite()
    return dataset


def _assemble(
    target: Target, request: _Request, rows: RowNames, encoding: Encoding, gaps: Array | None, X: Any = None
) -> Dataset:
    """Join the parts, keep the rows that `missing` allows, and check the weights and offset on those."""
    source, y = request.source, target.values
    weights = None if request.weights is None else as_row_values(request.weights, "sample_weight", len(y), rows)
    offset = None if request.offset is None else as_row_values(request.offset, "offset", len(y), rows)
    if weights is not None:
        weights = _one_column(weights, "sample_weight", 1)
    if offset is not None and offset.shape != y.shape and not (request.labels and offset.ndim == 2):
        offset = _one_column(offset, "offset", len(target.names))
    labelled, kept = kept_rows(target, gaps, (weights, offset), source.missing, request.unlabelled, rows)
    has_gaps = source.missing == "mean" and gaps is not None and bool((gaps if kept is None else gaps[kept]).any())
    dataset = Dataset(X, y, labelled, weights, offset, encoding, target.names, has_gaps, rows)
    if kept is not None:
        dataset = dataset.rows(kept)
    _check_weights_and_offset(dataset, source, whole=request.known is None)
    return dataset


def _one_column(values: Array, what: str, allowed: int) -> Array:
    if values.size != len(values):
        columns = "one column" if allowed == 1 else f"one column, or {allowed}"
        raise DataError(f"{what} has shape {values.shape}. Give {columns}.")
    return values.ravel()


def _check_weights_and_offset(dataset: Dataset, source: DataSource, *, whole: bool) -> None:
    rows, fix = dataset.row_names, "Fill it in, or set `missing: drop` to leave out such rows."
    if (offset := dataset.offset) is not None:
        check_finite(offset, [source.offset or "offset"] * (offset.size // len(offset)), rows, fix=fix)
    if (weights := dataset.weights) is not None:
        name = source.weights or "sample_weight"
        check_finite(weights, [name], rows, fix=fix)
        if weights.min() < 0:
            raise DataError(f"{rows.first(weights < 0)}, column {name!r}: the weight is negative. Use 0 or more.")
        if whole and not (weights if dataset.labelled is None else weights[dataset.labelled]).any():
            raise DataError(f"column {name!r}: every weight is 0. Give some row with a target a positive weight.")

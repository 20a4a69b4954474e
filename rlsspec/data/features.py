"""Choosing a table's feature columns, and turning them into numbers."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from rlsspec.data.cells import PLAIN
from rlsspec.data.column import MOST_LEVELS, Column
from rlsspec.data.table import Table
from rlsspec.errors import DataError, suggestion
from rlsspec.linalg.arrays import Array
from rlsspec.spec.data_source import DataSource

MOST_DUMMY_CELLS = 2**30  # 8 GiB


def choose_features(names: Collection[str], source: DataSource, reserved: Collection[str], origin: str) -> list[str]:
    """`reserved` are the target, weight and offset columns."""
    for name in source.features or ():
        if name in reserved:
            raise DataError(f"column {name!r} is the target, weights or offset. Remove it from `features`.")
        if name not in names:
            raise DataError(f"`features`: {origin} has no column {name!r}. {suggestion(name, names)}")
    left_out = {*reserved, *source.drop}
    chosen = [name for name in (names if source.features is None else source.features) if name not in left_out]
    if not chosen:
        raise DataError(f"{origin} has no column left to use as a feature. Check `features`, `drop` and `delimiter`.")
    return list(dict.fromkeys(chosen))


def _ways_out(name: str) -> str:
    return f"Leave the column out with `drop: [{name}]`, or set `categorical: [{name}]` to make each value a level."


def empty_column(place: str, name: str) -> DataError:
    return DataError(f"{place}: the value is missing, as in every row. Leave it out with `drop: [{name}]`.")


def identifier_column(place: str, name: str, levels: int, rows: int) -> DataError:
    return DataError(
        f"{place}: the column looks like an identifier, with {levels} different values in {rows} rows. "
        + _ways_out(name)
    )


def is_categorical(table: Table, name: str, source: DataSource, *, whole: bool = True) -> bool:
    """Whether a feature is categorical. A column that could be read in two ways is refused.

    Unless the table is `whole`, an empty column or one of many levels is left for the other blocks to settle.
    """
    column = table[name]
    kind = column.kind
    if kind == "empty" and whole:
        raise empty_column(column.place(0), name)
    if name in source.categorical or name in table.categorical:
        return True
    ways_out = _ways_out(name)
    if kind == "mixed":
        column.numbers(f"If the values are categories, set `categorical: [{name}]`.")
    if name in table.doubts and not (kind == "number" and source.features):
        raise DataError(f"{column.place(0)}: the column {table.doubts[name]}. {ways_out}")
    if kind == "date":
        raise DataError(f"{column.place(0)}: the column holds dates or times, which are not numbers. {ways_out}")
    if kind == "identifier" and (whole or len(column.levels()) > MOST_LEVELS):
        raise identifier_column(column.place(0), name, len(column.levels()), len(table))
    return kind in ("categorical", "identifier") or column.among_words


def check_still_numbers(table: Table, names: Sequence[str]) -> None:
    """For columns that hold numbers in the first block of a larger table."""
    for column in (table[name] for name in names):
        if not column.is_typed and column.kind not in ("number", "empty"):
            fix = f"If the values are categories, set `categorical: [{column.name}]`."
            column.numbers(fix)
            raise DataError(f"{column.place(0)}: the column holds codes here, but plain numbers earlier. {fix}")


def encode(table: Table, features: Sequence[str], levels: Mapping[str, Sequence[str]], drop_first: bool) -> Array:
    """The features as a column-major matrix, NaN where a cell is empty."""
    widths = [len(levels[name]) - drop_first if name in levels else 1 for name in features]
    if levels and (sum(widths) - len(features)) * len(table) > MOST_DUMMY_CELLS:
        name = max(levels, key=lambda name: len(levels[name]))
        raise DataError(
            f"column {name!r} has {len(levels[name])} levels: its dummies are too large for {len(table)} rows. "
            "Merge rare levels, list it in `drop`, or encode it yourself and pass a sparse matrix."
        )
    X = np.zeros((len(table), sum(widths)), order="F")
    start = 0
    for name, width in zip(features, widths, strict=True):
        column = table[name]
        if name in levels:
            positions = _level_positions(column, levels[name])
            marked = np.flatnonzero(positions >= drop_first)
            X[marked, start + positions[marked] - drop_first] = 1.0
            X[positions < 0, start : start + width] = np.nan
        else:
            X[:, start] = column.numbers()
        start += width
    return X


def _level_positions(column: Column, levels: Sequence[str]) -> Array:
    """Each row's position in `levels`, or -1 where it is empty."""
    spelt, codes = column.level_codes()
    known = {level: position for position, level in enumerate(levels)}
    if column.is_typed:  # a number has lost its spelling: 2139 may have been "02139"
        for position, level in enumerate(levels):
            if (number := PLAIN.number(level)) is not None and abs(number) < 2**53:
                known.setdefault(PLAIN.level(str(number)), position)
    positions = np.array([known.get(level, -1) for level in spelt])[codes]
    if (unseen := (positions < 0) & ~column.empty).any():
        row = int(np.argmax(unseen))
        level = spelt[codes[row]]
        raise DataError(
            f"{column.place(row)}: the level {level!r} was not in the training data. {suggestion(level, levels)}"
        )
    return positions

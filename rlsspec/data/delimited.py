"""CSV and TSV files."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from rlsspec.data.cells import NO_VALUE, Notation
from rlsspec.data.column import Column
from rlsspec.data.layout import Dialect, Layout, find_layout, records
from rlsspec.data.names import DefaultNames, RowNames
from rlsspec.data.table import Table, frame_values
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array, Indices

_HEAD_LINES = 200
_LEADING_ZERO = re.compile(rb"0(?<![\w.:/+-]0)\d")
_POINTED_CELL = re.compile(r'(?<![^;\n]) *"?[+-]?(\d*\.\d[\deE+-]*)"? *(?![^;\r\n])')
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_SUMMARY = re.compile(r"((grand |sub-?)?totals?|sum|average):?", re.I)


def read_delimited(
    text: str, name: str, dialect: Dialect, wanted: Sequence[str], skip: int | None, keep_gaps: bool
) -> Table:
    """`skip` leaves out the file's first lines, not counting the header: a title above it or units below it."""
    if "\0" in text:  # pandas would cut the cell short
        raise DataError(f"{name} holds NUL characters. If it is UTF-16 text, set `encoding: utf-16-le`.")
    head = [match.group() for match in islice(re.finditer(r"[^\n]*\n|[^\n]+", text), _HEAD_LINES + (skip or 0))]
    names = frozenset(wanted[:1000])
    layout = find_layout(["\n"] * skip + head[skip:], dialect, names, name) if skip and head[skip:] else None
    if layout is None or not (layout.named or not names):
        layout = find_layout(head, dialect, names, name)
    notation = dialect.notation
    above = max(layout.end, (skip or 0) + layout.end - layout.start if (skip or 0) > layout.start else 0)
    header, is_header = layout.header, True
    if not layout.named and _is_data(header, notation, f"{name} line {layout.start + 1}"):
        if wanted and not isinstance(wanted, DefaultNames):
            raise DataError(f"{name} has no header with the column {wanted[0]!r}. Add a row of names above the data.")
        is_header, above = False, layout.start
    body = text[sum(map(len, head[:above])) :]
    if layout.delimiter == ";" and dialect.decimal is None and dialect.thousands is None:
        _refuse_grouping_points(body, header, name, above)
    values = _parse(body, layout, notation, name, above)
    rows = RowNames(f"{name} line", above + 1 + _lines_above(body, layout.delimiter, len(values[0])))

    columns, doubts = [], {}
    for position, cells in enumerate(values):
        title = header[position] if position < len(header) else ""
        label = (title or f"column_{position + 1}") if is_header else f"x{position}"
        column = Column(label, cells, rows, notation, above - is_header)
        if not title and column.blank.all():
            continue
        if not title and is_header:
            if not any(header[position:]):
                raise _too_many_cells(rows.first(~column.blank), layout)
            doubts[column.name] = "has no name, so it may hold row numbers"
        columns.append(column)
    table = Table.of(columns, rows, name, doubts=doubts)
    filled = table.filled_rows()
    table = table.take(np.arange(filled[0], filled[-1] + 1) if keep_gaps and filled.size else filled)
    _refuse_summary_row(table)
    if filled[0]:  # empty rows under the header count towards `skip`
        shifted = {key: replace(c, rows_above=above - is_header + filled[0]) for key, c in table.columns.items()}
        table = replace(table, columns=shifted)
    return table


def _refuse_grouping_points(body: str, header: list[str], name: str, above: int) -> None:
    """Where cells are parted by semicolons, 1.342 often means 1342. One number such as 0.5 shows that it does not."""
    first = _POINTED_CELL.search(body)
    if first and all(_GROUPED.fullmatch(cell[1]) for cell in _POINTED_CELL.finditer(body)):
        before = body[: first.start()].split("\n")
        column = f", column {header[before[-1].count(';')]!r}" if before[-1].count(";") < len(header) else ""
        raise DataError(
            f'{name} line {above + len(before)}{column}: {first[1]!r} can be read in two ways. Set `decimal: "."` if '
            f'it is a fraction, or `thousands: "."` if it means {first[1].replace(".", "")}.'
        )


def _is_data(cells: list[str], notation: Notation, place: str) -> bool:
    """Whether a first row holds numbers. pandas heads unnamed columns 0, 1, 2, …, after a blank for its index."""
    counting = [str(position) for position in range(len(cells))]
    if len(cells) > 2 and cells == counting:
        raise DataError(
            f"{place}: 0, 1, 2, … may be a header or data. Give the columns names, or write the 0 as 0.0 if it is data."
        )
    if len(cells) > 1 and cells == ["", *counting[:-1]]:
        return False
    return all(cell.lower() in NO_VALUE or notation.number(cell) is not None for cell in cells)


def _parse(body: str, layout: Layout, notation: Notation, name: str, above: int) -> list[Array]:
    """One array for each column: typed where every cell is plainly a number, else text."""
    import pandas as pd

    # A header of our own, wider than the rows, stops pandas from shifting or cutting the ones that end in a separator.
    first = layout.delimiter.join(f"c{position}" for position in range(layout.widest + 1))
    content = f"{first}\n{body}".encode()

    def read(**options: Any) -> list[Array]:
        frame = pd.read_csv(
            io.BytesIO(content),
            sep=layout.delimiter,
            decimal=notation.decimal,
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **options,
        )
        return frame_values(frame)

    try:
        # pandas takes a point for a decimal mark whatever it is told.
        values = read(dtype=object) if notation.decimal != "." and "." in body else read()
    except pd.errors.ParserError as error:
        raise _malformed(body, layout, name, above, str(error)) from None
    whole = [j for j, cells in enumerate(values) if cells.dtype.kind in "iuf" and _is_whole(cells)]
    if whole and _LEADING_ZERO.search(content):  # codes such as 02139 must keep their spelling
        for position, cells in zip(whole, read(dtype=object, usecols=whole), strict=True):
            if any(cell and len(cell) > 1 and cell[0] == "0" and cell[1].isdigit() for cell in set(cells)):
                values[position] = cells
    return values


def _is_whole(cells: Array) -> bool:
    if cells.dtype.kind != "f":
        return True
    return not (np.floor(cells) < cells).any() and not np.isnan(cells).all()


def _lines_above(body: str, delimiter: str, count: int) -> Indices:
    if body.count("\n") + (not body.endswith("\n")) > count:  # quoted cells span lines
        starts = [start for start, _, _ in records(io.StringIO(body).readlines(), delimiter)]
        if len(starts) == count:
            return np.array(starts, dtype=np.intp)
    return np.arange(count)


def _too_many_cells(place: str, layout: Layout) -> DataError:
    return DataError(
        f"{place}: the row has more cells than the header has names ({sum(map(bool, layout.header))}). Name every "
        f"column and quote cells that hold {layout.delimiter!r}, or set `delimiter` and `decimal`."
    )


def _malformed(body: str, layout: Layout, name: str, above: int, reason: str) -> DataError:
    last = 0
    for start, _, cells in records(io.StringIO(body).readlines(), layout.delimiter):
        if len(cells) > layout.widest + 1:
            return _too_many_cells(f"{name} line {above + start + 1}", layout)
        last = start
    if "EOF inside string" in reason:
        return DataError(f"{name}: a quote on or after line {above + last + 1} is never closed. Close or remove it.")
    return DataError(f"{name} cannot be read as a table: {reason.strip()}. Check `delimiter`.")


def _refuse_summary_row(table: Table) -> None:
    """A spreadsheet's row of totals would pass for one more level, and wreck the fit."""
    for column in table.columns.values():
        last = column.values[-1]
        if isinstance(last, str) and _SUMMARY.fullmatch(last.strip()) and (column.values == last).sum() == 1:
            above = [c.values for c in table.columns.values() if c.is_typed and len(table) > 2]
            if any(v[-1] != 0 and np.isclose(v[-1], np.nansum(v[:-1]), rtol=1e-3) for v in above):
                raise DataError(f"{column.place(len(table) - 1)}: this row holds totals, not data. Delete it.")

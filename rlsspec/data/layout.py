"""Finding the separator and the header of a delimited file."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from rlsspec.data.cells import PLAIN, Notation
from rlsspec.data.table import NoRows
from rlsspec.errors import DataError
from rlsspec.spec.data_source import DataSource

_SEPARATORS = ("\t", ";", ",", "|")
_SAMPLE_ROWS = 30


@dataclass(frozen=True)
class Dialect:
    """How a text file is written, as far as the spec says."""

    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, source: DataSource) -> Dialect:
        return cls(source.delimiter, source.decimal, source.thousands, source.encoding)

    @property
    def notation(self) -> Notation:
        return Notation.of(self.decimal, self.thousands)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    start: int  # lines above the header
    end: int  # lines down to the header's last
    widest: int  # cells in the longest row seen
    named: bool  # the header holds a name that was looked for
    agreement: float  # the share of the rows below with about as many cells as the header


def records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's cells, after the numbers of lines above it and down to its end."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            yield start, reader.line_num, [cell.strip() for cell in cells]
            start = reader.line_num
    except csv.Error:  # a cell past the size limit: the wrong separator for a wide file
        return


def find_layout(lines: Sequence[str], dialect: Dialect, wanted: frozenset[str], file_name: str) -> Layout:
    """The header is the first full row that holds a wanted name, or else the first full row."""
    given = {"\\t": "\t", "tab": "\t"}.get(dialect.delimiter or "", dialect.delimiter)
    if given and (len(given.encode()) != 1 or given in '"\r\n'):
        raise DataError(f"`delimiter` is {given!r}. Give one ASCII character, such as ';', or 'tab'.")
    layouts = [layout for mark in given or _SEPARATORS if (layout := _layout(lines, mark, wanted))]
    if not layouts:
        raise NoRows(f"{file_name} is empty. Give a header and at least one row of data.")
    if not given and not any(layout.named or len(layout.header) > 1 for layout in layouts):
        layouts += filter(None, [_layout(lines, " ", wanted)])

    def merit(layout: Layout) -> tuple[bool, bool, float, bool]:
        splits = len(layout.header) > 1
        # Where nothing splits the header, the tie goes to a separator that splits no row either.
        return layout.named, splits, round(layout.agreement, 1), layout.delimiter == "," and dialect.decimal is None

    best = max(layouts, key=merit)
    rivals = [layout for layout in layouts if merit(layout)[:3] == merit(best)[:3]]
    return rivals[0] if len(best.header) > 1 and not best.named else best


def _layout(lines: Sequence[str], delimiter: str, wanted: frozenset[str]) -> Layout | None:
    filled = (record for record in records(lines, delimiter) if any(record[2]))
    rows = list(islice(filled, _SAMPLE_ROWS))
    if wanted and all(wanted.isdisjoint(cells) for _, _, cells in rows):
        for record in filled:  # a long preamble
            if not wanted.isdisjoint(record[2]):
                rows = [record, *islice(filled, _SAMPLE_ROWS)]
                break
    if not rows:
        return None
    counts = [sum(map(bool, cells)) for _, _, cells in rows]
    named = [index for index, (_, _, cells) in enumerate(rows) if not wanted.isdisjoint(cells)]
    usual = median_high(counts[named[-1] if named else len(counts) // 2 :])
    # A title may mention the target too, but it has fewer cells than the table. One name may be blank: row labels.
    candidates = named or range(len(rows))
    full = (
        index
        for index in candidates
        if counts[index] >= usual or (counts[index] == usual - 1 > 0 and not rows[index][2][0])
    )
    index = next(full, candidates[0])
    if not named:  # a short row of numbers is data with a gap, not a title
        index = next((above for above in range(index) if PLAIN.number(rows[above][2][0]) is not None), index)
    start, end, header = rows[index]
    widths = [len(cells) for _, _, cells in rows[index:]]
    agreement = sum(counts[index] <= width <= len(header) + (len(header) > 1) for width in widths) / len(widths)
    return Layout(delimiter, header, start, end, max(widths), bool(named), agreement)

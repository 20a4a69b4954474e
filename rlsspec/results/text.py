"""The pieces of plain-text output."""

from collections.abc import Iterable, Sequence
from textwrap import wrap
from unicodedata import category, east_asian_width

_UNSAFE = ("Cc", "Cf", "Cn", "Cs", "Zl", "Zp")
_JOINERS = "\u200c\u200d"  # part of ordinary spelling in several scripts
_WIDEST_CELL, _SENTENCE = 48, 72
_LABEL = 10  # so that separate lists of facts line up


def visible(text: str) -> str:
    """A user's text on one line, with whatever could drive a terminal spelt out as an escape."""
    if text.isprintable():
        return text
    return "".join(ascii(mark)[1:-1] if category(mark) in _UNSAFE and mark not in _JOINERS else mark for mark in text)


def visible_lines(text: str) -> str:
    return "\n".join(map(visible, text.split("\n")))


def shown(value: object) -> str:
    """A cell: floats to six digits, counts with commas."""
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:,}" if isinstance(value, int) else visible(str(value))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few, and how many more there are."""
    return ", ".join(map(visible, names[:most])) + f" and {len(names) - most:,} more" * (len(names) > most)


def _width(text: str) -> int:
    return sum(0 if category(mark) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(mark) in "WF") for mark in text)


def table(rows: Iterable[Sequence[object]], align: str = "") -> str:
    """Aligned columns. `align` has "<" or ">" for each of the first columns; the rest go to the right."""
    cells = [[shown(value) for value in row] for row in rows]
    widths = [min(max(map(_width, column)), _WIDEST_CELL) for column in zip(*cells, strict=True)]
    sides = align.ljust(len(widths), ">")

    def padded(cell: str, width: int, side: str) -> str:
        padding = " " * (width - _width(cell))
        return cell + padding if side == "<" else padding + cell

    return "\n".join("  ".join(map(padded, row, widths, sides, strict=False)).rstrip() for row in cells)


def facts(pairs: Iterable[tuple[str, object]]) -> str:
    """Labels on the left, with their values."""
    return table(((label.ljust(_LABEL), value) for label, value in pairs), "<<")


def section(title: str, pairs: Iterable[tuple[str, str]]) -> str | None:
    """Labelled sentences, wrapped, under a title; None if there are none."""
    rows = [("", "" if at else label, line) for label, text in pairs for at, line in enumerate(wrap(text, _SENTENCE))]
    return f"{title}:\n{table(rows, '<<<')}" if rows else None


def paragraphs(*blocks: str | None) -> str:
    return "\n\n".join(filter(None, blocks))

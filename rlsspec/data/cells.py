"""What the text of one cell means."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from rlsspec.errors import DataError

# These mean "no value" only among numbers: among words, NA may be North America.
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
TRUTH = {"true": 1.0, "false": 0.0}
ZERO_PADDED = re.compile(r"0\d+")
DATE = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2}, \d{4})([T ].*)?"
    r"|\d{1,2}:\d\d(:[\d.]+)?( ?[AP]M)?"
)
_PLAIN_DECIMAL = re.compile(r"-?\d+\.\d*")


@dataclass(frozen=True)
class Notation:
    """How numbers are written."""

    decimal: str = "."
    thousands: str | None = None

    @classmethod
    def of(cls, decimal: str | None, thousands: str | None) -> Notation:
        decimal = decimal or ("," if thousands == "." else ".")
        if decimal not in (".", ","):
            raise DataError(f"`decimal` is {decimal!r}. Give '.' or ','.")
        if decimal == thousands:
            raise DataError(f"`decimal` and `thousands` are both {decimal!r}. Give each its own character.")
        return cls(decimal, thousands or None)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        point = re.escape(self.decimal)
        # Groups must be whole, or 1,5 would be read as 15.
        mark = re.escape(self.thousands or "")
        whole = rf"(?:[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}|\d+)" if mark else r"\d+"
        return re.compile(rf"[+-]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|inf|infinity)", re.I)

    def number(self, text: str) -> float | None:
        text = text.replace("−", "-").replace("\u00a0", " ").replace("\u202f", " ").replace("’", "'")
        if not self.pattern.fullmatch(text):
            return None
        return float(text.replace(self.thousands or "_", "").replace(self.decimal, "."))

    def text(self, cell: Any) -> str:
        """Any cell of a frame as a file in this notation would hold it."""
        if isinstance(cell, str):
            return cell.strip()
        if isinstance(cell, float | np.floating):
            return "" if cell != cell else str(cell + 0).replace(".", self.decimal)
        if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
            return ""
        return str(cell)

    def level(self, text: str) -> str:
        """One spelling for each level, so that 1, "1" and 1.0 agree while "02139" stays as it is."""
        if text.lower() in TRUTH:
            return text.capitalize()
        plain = text.replace(self.decimal, ".")
        return plain.rstrip("0").rstrip(".") if _PLAIN_DECIMAL.fullmatch(plain) else normalize("NFC", text)


PLAIN = Notation()


def sorted_levels(levels: set[str]) -> tuple[str, ...]:
    if any(PLAIN.number(level) is None for level in levels):
        return tuple(sorted(levels))
    return tuple(sorted(levels, key=lambda level: (PLAIN.number(level), level)))


def notation_keys(text: str) -> list[str]:
    """The spec keys under which this text would be a number."""
    keys = []
    for decimal, mark in [(".", None), (",", None), (".", ","), (",", "."), (".", " "), (",", " "), (".", "'")]:
        if (mark is None or mark in text.replace("’", "'") or (mark == " " and len(text.split()) > 1)) and (
            value := Notation(decimal, mark).number(text)
        ) is not None:
            settings = [f'`decimal: "{decimal}"`'] * (decimal in text) + [f'`thousands: "{mark}"`'] * (mark is not None)
            keys.append(f"{' and '.join(settings)} if it means {value:.15g}")
    return list(dict.fromkeys(keys))

"""One column of a table, read as numbers, levels or class labels."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rlsspec.data.cells import DATE, NO_VALUE, PLAIN, TRUTH, ZERO_PADDED, Notation, notation_keys, sorted_levels
from rlsspec.data.names import POSITIONS, RowNames
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array, Indices

Kind = Literal["number", "categorical", "identifier", "date", "mixed", "empty"]

MOST_LEVELS = 1000
FEW_LEVELS = 20
_DRESSED_NUMBER = re.compile(r"\W{0,3}\d[\d.,'’\s]*([eEdD][+-]?\d+)?\W{0,3}")  # $5, 5%, (5), 1,5
_UNIT = re.compile(r"(?!#.*[!?])(?!.*\d\.\d).+")  # anything but a spreadsheet's error or a spoilt decimal
_WITH_UNIT = re.compile(r"([A-Z]{3} )?[+-]?\d[\d.,]*(?: ?([^\d.,]{1,8}))?")


def too_many_levels(levels: int, rows: int) -> bool:
    return levels > MOST_LEVELS or levels > max(FEW_LEVELS, rows / 2)


@dataclass(frozen=True)
class Column:
    name: str
    values: Array
    rows: RowNames = POSITIONS
    notation: Notation = PLAIN
    rows_above: int | None = None  # in a text file, the `skip` that reaches this column's first row
    among_words: bool = False  # other blocks of this column hold words, so here too NA is one

    @property
    def is_typed(self) -> bool:
        return self.values.dtype.kind in "biuf"

    @cached_property
    def _distinct(self) -> tuple[list[str], Indices]:
        """The distinct cells as text, and each row's position among them: cells are then parsed only once."""
        if self.values.dtype.kind == "c":
            raise DataError(f"column {self.name!r} holds complex numbers. Give the real and imaginary parts apart.")
        if self.values.dtype.kind != "O":
            distinct, codes = np.unique(self.values, return_inverse=True)
            return [self.notation.text(cell) for cell in distinct], codes
        cells = self.values.tolist()
        try:
            position = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        except TypeError:
            raise DataError(f"column {self.name!r} holds lists or maps. Give one value in each cell.") from None
        codes = np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))
        return [self.notation.text(cell) for cell in position], codes

    @cached_property
    def _parsed(self) -> tuple[Array, Array]:
        """For each distinct cell, its number or NaN, and whether it is a word."""
        texts = self._distinct[0]
        blank = np.array([text.lower() in NO_VALUE for text in texts], dtype=bool)
        values = np.array([TRUTH.get(text.lower()) for text in texts], dtype=float)
        if (np.isnan(values) & ~blank).any():
            values = np.array([self.notation.number(text) for text in texts], dtype=float)
        words = np.isnan(values) & ~blank
        if self.among_words and not words.any():
            return np.full(len(texts), np.nan), np.array(texts, dtype=object) != ""
        return values, words

    @cached_property
    def has_words(self) -> bool:
        return not self.is_typed and bool(self._parsed[1].any() or np.isnan(self._parsed[0]).all())

    @property
    def _is_code(self) -> bool:
        """Whole numbers written with leading zeros, such as postcodes."""
        texts = [text for text in self._distinct[0] if text.lower() not in NO_VALUE]
        return all(map(str.isdigit, texts)) and any(map(ZERO_PADDED.fullmatch, texts))

    @cached_property
    def empty(self) -> Array:
        if self.is_typed:
            return np.isnan(self.values)
        texts, codes = self._distinct
        blank = np.array([not text for text in texts]) if self._parsed[1].any() else np.isnan(self._parsed[0])
        return blank[codes]

    @property
    def blank(self) -> Array:
        """Cells with nothing written in them."""
        if self.values.dtype.kind != "O":
            return self.values != self.values
        return np.array([not self.notation.text(cell) for cell in self.values.tolist()], dtype=bool)

    @cached_property
    def kind(self) -> Kind:
        if self.empty.all():
            return "empty"
        if self.is_typed or not (self.has_words or self._is_code):
            return "number"
        if self.values.dtype.kind in "mM" or self._mostly(DATE):
            return "date"
        if self.has_words and (self._mostly(self.notation.pattern, _DRESSED_NUMBER) or self._shares_a_unit()):
            return "mixed"
        return "identifier" if too_many_levels(len(self.levels()), int(np.sum(~self.empty))) else "categorical"

    def _mostly(self, *patterns: re.Pattern[str]) -> bool:
        """Whether half of the filled cells, or half of their distinct values, match."""
        texts, codes = self._distinct
        matches = np.array([any(pattern.fullmatch(text) for pattern in patterns) for text in texts])
        filled = np.array([text.lower() not in NO_VALUE for text in texts])
        half = 2 * matches.sum() >= filled.sum() or 2 * matches[codes].sum() >= filled[codes].sum()
        return bool(half and matches.any())

    def _shares_a_unit(self) -> bool:
        matches = [_WITH_UNIT.fullmatch(text) for text in self._distinct[0] if text.lower() not in NO_VALUE]
        return len(matches) > 2 and all(matches) and len({match.groups() for match in matches if match}) == 1

    def place(self, row: int) -> str:
        return f"{self.rows(row)}, column {self.name!r}"

    def numbers(self, otherwise: str = "") -> Array:
        """The column as floats, NaN where empty. `otherwise` is one more way out, for the error."""
        if self.is_typed:
            return self.values.astype(np.float64, copy=False)
        (texts, codes), (values, words) = self._distinct, self._parsed
        if not words.any():
            return values[codes]
        at_fault = words[codes]
        row = int(np.argmax(at_fault))
        text = texts[codes[row]]
        heads_the_numbers = at_fault.sum() == 1 < len(codes) and self.empty[:row].all()
        if keys := notation_keys(text):
            fix, otherwise = f"Set {', or '.join(keys)}.", ""
        elif self.rows_above is not None and heads_the_numbers and _UNIT.fullmatch(text):
            fix = f"If this row holds units, set `skip: {self.rows_above + row + 1}`; otherwise correct the cell."
        else:
            fix = "Write a plain number, or empty the cell and set `missing: drop` or `missing: mean`."
        raise DataError(f"{self.place(row)}: {text[:60]!r} is not a number. {fix} {otherwise}".strip())

    def level_codes(self) -> tuple[list[str], Indices]:
        """The level that each distinct cell spells, and each row's position among those."""
        texts, codes = self._distinct
        return [self.notation.level(text) for text in texts], codes

    def levels(self, rows: Indices | slice = slice(None)) -> tuple[str, ...]:
        spelt, codes = self.level_codes()
        return sorted_levels({spelt[code] for code in np.unique(codes[rows][~self.empty[rows]])})

    def labels(self) -> Array:
        """The column in its own type. An empty cell takes a filled one's value, so that the type survives."""
        if self.empty.all() or (self.is_typed and not (self.empty.any() or self.among_words)):
            return self.values
        source = np.where(self.empty, np.argmin(self.empty), np.arange(len(self.values)))
        if self.is_typed and self.among_words:
            spelt, codes = self.level_codes()
            return np.array(spelt)[codes[source]]
        if self.is_typed:
            return self.values[source]
        texts, codes = self._distinct
        cells = self.values[source]
        if self.rows_above is None:
            given_as_text = any(isinstance(cell, str) for cell in cells)
            return np.array(texts)[codes[source]] if given_as_text else np.array(cells.tolist())
        if self.has_words or self._is_code:
            return np.array(texts)[codes[source]]
        numbers = self.numbers()[source]
        return numbers.astype(bool) if texts[codes[source[0]]].lower() in TRUTH else numbers

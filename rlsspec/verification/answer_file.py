"""An answer in a file: the JSON that `rlsspec fit --json` prints, or a CSV of names and values."""

import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

from rlsspec.errors import DataError


def read_json(path: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _refuse_repeats(path, [key for key, _ in pairs])
        return dict(pairs)

    text = _text(path)
    try:
        return json.loads(text, object_pairs_hook=unique)
    except DataError:
        raise
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}. Correct it, or write it again.") from None


def read_answer(path: Path) -> tuple[Any, Any]:
    """The coefficients and the intercept, as `verify` takes them. A name that ends in .csv means CSV."""
    if path.suffix.lower() == ".csv":
        return _from_csv(path), None
    answer = read_json(path)
    if not isinstance(answer, dict) or answer.get("coefficients") is None:
        raise DataError(f'{path} has no coefficients. Write {{"intercept": 1.5, "coefficients": {{"age": 0.2, …}}}}.')
    return answer["coefficients"], answer.get("intercept")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as JSON or CSV, in UTF-8.") from None


def _refuse_repeats(path: Path, names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"{path} gives {repeated[0]!r} twice. Remove one.")


def _from_csv(path: Path) -> dict[str, Any]:
    reader = csv.reader(_text(path).splitlines(keepends=True), skipinitialspace=True)
    try:
        lines = [(reader.line_num, cells) for cells in reader if any(cells)]
    except csv.Error as error:
        raise DataError(f"{path}:{reader.line_num}: {error}. Write one name,value pair a line.") from None
    rows = []
    for position, (line, (name, *cells)) in enumerate(lines):
        try:
            values = [float(cell) for cell in cells]
        except ValueError:
            if position == 0:  # a header
                continue
            values = []
        if not values:
            raise DataError(f"{path}:{line}: there is no number for {name!r}. Write one name,value pair a line.")
        if position or name not in ("", "name"):  # or a header of numbers, such as classes
            rows.append((name, values))
    _refuse_repeats(path, [name for name, _ in rows])
    return dict(rows)

"""YAML as plain data with positions.

PyYAML's own constructor guesses types by YAML 1.1 (`no` is false, `010` is 8) and its composer recurses without limit,
so values are built here from the parser's events, and each limit is checked as soon as it is passed.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from rlsspec.terms.faults import Fault, shown
from rlsspec.terms.scalars import Spelt, SpeltFloat, SpeltInt

MOST_DEPTH = 32
MOST_VALUES = 2_000_000
MOST_ALIASED_VALUES = 100_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_TOO_DEEP = f"lists and maps nest more than {MOST_DEPTH} deep, which is the limit. Flatten them."
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")

Position = tuple[int, int]  # line and column, from 1


class Unreadable(Exception):
    """A position and a sentence, for a fault that ends the reading."""


class _Anchored(NamedTuple):
    value: Any
    size: int
    depth: int


def read_scalar(text: str) -> Any:
    """An unquoted word. Anything but a decimal number, true, false or null is text, for its field to interpret."""
    number: Spelt
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        number = SpeltInt(text)
    elif _FLOAT.fullmatch(text):
        number = SpeltFloat(text)
    elif _NOT_FINITE.fullmatch(text):
        number = SpeltFloat(text.replace(".", ""))
    else:
        return text
    number.spelling = text
    return number


class Document:
    """One YAML document: its `value`, the `problems` that did not stop the reading, and where each value stands."""

    def __init__(self, source: bytes) -> None:
        self.value: Any = None
        self.problems: list[tuple[Position, str]] = []
        self._start: Position = (1, 1)
        self._positions: dict[int, Any] = {}  # by a container's id: its entries', or its keys' and values'
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._aliased = self._deepest = 0
        self._events: Iterator[Any] = yaml.parse(source, Loader=_LOADER)
        try:
            self._read_stream()
        except yaml.MarkedYAMLError as error:
            # The scanner looks ahead, so it may meet its own limit on nesting before ours is met.
            advice = _TOO_DEEP if "nesting depth" in str(error.problem) else _syntax_advice(error, source)
            raise Unreadable(_position(error.problem_mark), advice) from None
        except UnicodeDecodeError:  # only a tag's %-escapes get past the reader's own check
            raise Unreadable(self._start, "a spec holds plain data, with no tags. Remove the tag.") from None
        except yaml.reader.ReaderError as error:
            before = source[: error.position]
            position = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
            raise Unreadable(position, f"this is not plain text ({error.reason}). Save the file as UTF-8.") from None

    def position(self, fault: Fault) -> Position:
        """Where a fault's place is, or else the nearest thing around it that was written."""
        value, at_key, at_value = self.value, self._start, self._start
        for step in fault.place:
            if isinstance(value, list) and isinstance(step, int) and step < len(value):
                at_key = at_value = self._positions[id(value)][step]
            elif isinstance(value, dict) and step in value:
                at_key, at_value = self._positions[id(value)][step]
            else:
                continue  # such as the position 0 of a term that was written without a list
            value = value[step]
        return at_key if fault.at_key else at_value

    def _read_stream(self) -> None:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(self._events)
                value = self._read(first, 1)
                if value is not None and self.value is not None:
                    raise Unreadable(_position(event.start_mark), "a second document starts here. Keep one in a file.")
                if value is not None:
                    self.value, self._start = value, _position(first.start_mark)

    def _read(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._read_alias(event, depth)
        values_before, deepest_before, self._deepest = self._values, self._deepest, depth
        self._count(event, 1, depth)
        if event.tag is not None and event.tag not in _TEXT_TAGS:
            text = f"a spec holds plain data, with no tags such as {shown(event.tag)}. Remove the tag."
            raise Unreadable(_position(event.start_mark), text)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else read_scalar(event.value)
        else:
            value = self._read_list(depth) if isinstance(event, yaml.SequenceStartEvent) else self._read_map(depth)
        if event.anchor is not None:
            self._anchors[event.anchor] = _Anchored(value, self._values - values_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _read_alias(self, event: Any, depth: int) -> Any:
        if (anchored := self._anchors.get(event.anchor)) is None:
            text = f"no finished value has the anchor &{event.anchor}. Define it above, or put this text in quotes."
            raise Unreadable(_position(event.start_mark), text)
        self._aliased += anchored.size
        if self._aliased > MOST_ALIASED_VALUES:
            text = f"aliases repeat more than {MOST_ALIASED_VALUES:,} values, which is the limit. Use fewer."
            raise Unreadable(_position(event.start_mark), text)
        self._count(event, anchored.size, depth + anchored.depth)
        return anchored.value

    def _count(self, event: Any, values: int, depth: int) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MOST_DEPTH:
            raise Unreadable(_position(event.start_mark), _TOO_DEEP)
        if self._values > MOST_VALUES:
            text = f"a spec may hold {MOST_VALUES:,} values. Move large matrices to files, and give their paths."
            raise Unreadable(_position(event.start_mark), text)

    def _read_list(self, depth: int) -> list[Any]:
        entries, positions = [], []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            entries.append(self._read(event, depth + 1))
            positions.append(_position(event.start_mark))
        self._positions[id(entries)] = positions
        return entries

    def _read_map(self, depth: int) -> dict[Any, Any]:
        entries: dict[Any, Any] = {}
        positions: dict[Any, tuple[Position, Position]] = {}
        merged = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, at_key = _as_key(self._read(event, depth + 1), event), _position(event.start_mark)
            merges = key == "<<" and not getattr(event, "style", None)
            value = self._read(event := next(self._events), depth + 1)
            if merges:
                merged += [(at_key, other) for other in (value if isinstance(value, list) else [value])]
            elif key in entries:
                self.problems.append((at_key, f"{shown(key)} is repeated from line {positions[key][0][0]}. Keep one."))
            else:
                entries[key], positions[key] = value, (at_key, _position(event.start_mark))
        for at_key, other in merged:
            if not isinstance(other, dict):
                raise Unreadable(at_key, f"<< merges maps, not {shown(other)}. Give it a map's alias.")
            entries, positions = other | entries, self._positions[id(other)] | positions
        self._positions[id(entries)] = positions
        return entries


def _as_key(key: Any, event: Any) -> str | int:
    """Keys are text, except for a whole number in its usual spelling, which is a column's position."""
    if isinstance(key, list | dict):
        raise Unreadable(_position(event.start_mark), f"a key must be a name, not {shown(key)}. Check the brackets.")
    if isinstance(key, SpeltInt) and key.spelling == str(int(key)):
        return int(key)
    return key if isinstance(key, str) else getattr(event, "value", shown(key))


def _position(mark: Any) -> Position:
    return mark.line + 1, mark.column + 1


def _syntax_advice(error: Any, source: bytes) -> str:
    line = b"".join(source.splitlines()[error.problem_mark.line :][:1]).decode(errors="replace")
    quoted = f" in {shown(line)}" if line else ""
    begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return (
        f"this is not valid YAML: {error.problem}{quoted}{begun}. "
        "Use plain spaces, not tabs or non-breaking ones; close every bracket; and quote text with punctuation."
    )

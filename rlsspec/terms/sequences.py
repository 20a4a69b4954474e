"""Lists, arrays and maps of numbers, from Python or from a file, as a field stores them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.faults import Fault, InvalidSpec, WrongKind, faults_of, invalid, shown
from rlsspec.terms.frozen import FrozenArray, FrozenMap
from rlsspec.terms.scalars import SpeltFloat, SpeltInt, as_column, as_number

_NUMBER_TYPES = {float, int, SpeltFloat, SpeltInt, np.float64}


def is_list(value: Any) -> bool:
    if isinstance(value, str | bytes | type):
        return False
    return isinstance(value, Sequence) or (hasattr(value, "__array__") and getattr(value, "shape", None) != ())


def as_list(value: Any) -> Sequence[Any]:
    if not is_list(value):
        raise WrongKind("a list", value)
    return (
        value if isinstance(value, list | tuple) else list(value if isinstance(value, Sequence) else np.asarray(value))
    )


def each(convert: Callable[[Any], Any], values: Any) -> tuple[Any, ...]:
    """Every entry of a list converted, or else the faults of all that fail."""
    converted: list[Any] = []
    faults: list[Fault] = []
    for position, value in enumerate(as_list(values)):
        try:
            converted.append(convert(value))
        except ValueError as error:
            faults += faults_of(error, position)
            if len(faults) >= 100:
                break
    if faults:
        raise InvalidSpec(faults)
    return tuple(converted)


@dataclass(frozen=True)
class Numbers:
    """The numbers that a field allows, and the ways to give them."""

    least: float = -math.inf
    finite: bool = True
    dimensions: int = 1

    def one(self, value: Any) -> float:
        number = as_number(value)
        if number < self.least:
            raise ValueError(f"must be {self.least:g} or more, not {shown(value)}.")
        if self.finite and math.isinf(number):
            raise ValueError(f"must be finite, not {shown(value)}.")
        return number

    def array(self, values: Any) -> FrozenArray:
        if not is_list(values):
            raise WrongKind("a list of numbers", values)
        array = self._floats(values, self.dimensions)
        if array.size == 0:
            raise invalid("must hold at least one number.")
        if array.ndim > self.dimensions:
            raise invalid(f"must be a {'list' if self.dimensions == 1 else 'matrix'} of numbers, not {shown(array)}.")
        allowed = (array >= self.least) & (np.isfinite(array) | (not self.finite))
        if not allowed.all():
            place = np.unravel_index(allowed.argmin(), array.shape)
            try:
                self.one(array[place])
            except ValueError as error:
                raise invalid(str(error), *map(int, place)) from None
        return values if isinstance(values, FrozenArray) else FrozenArray(array)

    def _floats(self, values: Any, dimensions: int) -> Array:
        if not isinstance(values, Sequence):
            array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)
            if array.dtype.kind in "iuf":
                return array
            values = array.tolist()
        if set(map(type, values)) <= _NUMBER_TYPES and (array := np.array(values)).dtype.kind in "iuf":
            return array
        if dimensions == 1 or not is_list(values[0]):
            return np.array(each(self.one, values))
        rows = each(lambda row: self._floats(as_list(row) if not is_list(row) else row, 1), values)
        for position, row in enumerate(rows):
            if row.shape != rows[0].shape:
                raise invalid(f"must have {len(rows[0])} numbers, like the first row, not {len(row)}.", position)
        return np.array(rows)

    def per_column(self, value: Any) -> float | FrozenArray | FrozenMap:
        """One number for all, a list, or a map from columns. A Series indexed by names is such a map."""
        if isinstance(value, Mapping) and not hasattr(value, "tocoo"):  # one of SciPy's formats is a dict
            return self._by_column(value)
        if not is_list(value):
            try:
                return self.one(value)
            except WrongKind:
                raise WrongKind("a number, a list of numbers or a map from columns to numbers", value) from None
        if hasattr(value, "keys") and value.ndim == 1 and value.keys().inferred_type == "string":
            return self._by_column({"columns": value.keys(), "values": value})
        return self.array(value)

    def _by_column(self, entries: Mapping[Any, Any]) -> FrozenMap:
        pairs: Any = entries.items()
        # JSON's keys are all text, so a map with positions among its keys is written as two lists.
        if set(entries) == {"columns", "values"} and all(map(is_list, entries.values())):
            if len(entries["columns"]) != len(entries["values"]):
                raise invalid("must have as many values as columns.")
            pairs = zip(entries["columns"], entries["values"], strict=True)
        numbers: dict[str | int, float] = {}
        faults: list[Fault] = []
        for key, value in pairs:
            try:
                if (column := as_column(key)) in numbers:
                    raise ValueError("must be given only once.")
                numbers[column] = self.one(value)
            except ValueError as error:
                faults += faults_of(error, key if isinstance(key, str | int) else shown(key))
        if faults:
            raise InvalidSpec(faults)
        return FrozenMap(numbers)

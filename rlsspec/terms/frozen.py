"""Immutable, hashable arrays and maps, for a spec to hold."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.scalars import Spelt, unboxed


class FrozenArray:
    """A private, read-only copy of an array of floats. `np.asarray` reads it without copying."""

    def __init__(self, values: Any) -> None:
        self._values: Array = np.add(
            values, 0.0, dtype=float, order="C"
        )  # −0.0 becomes 0.0, so equal means equal bytes
        self._values.flags.writeable = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: Any) -> Any:
        return self._values[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def tolist(self) -> list[Any]:
        return self._values.tolist()

    @cached_property
    def _checksum(self) -> int:
        return crc32(self._values.data)

    def __hash__(self) -> int:
        return self._checksum

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FrozenArray) and np.array_equal(self._values, other._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenArray, (self._values,)

    def __repr__(self) -> str:
        if self._values.size <= 12:
            return repr(self.tolist())
        return f"<{' × '.join(map(str, self._values.shape))} numbers>"


class FrozenList(list[Any]):
    """What a field declared as a list holds. As a tuple, `w[group]` would mean one entry of a matrix."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)

    def _refuse(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("a term's list cannot change; copy it with list(…)")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse


class FrozenMap(Mapping[Any, Any]):
    def __init__(self, entries: Mapping[Any, Any]) -> None:
        self._entries = dict(entries)

    def __getitem__(self, key: Any) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries.items()))

    def __repr__(self) -> str:
        return repr(self._entries)


def freeze(value: Any) -> Any:
    """A value of no declared type, with its lists as tuples and its maps frozen."""
    value = unboxed(value)
    if isinstance(value, Spelt):
        return float(value) if isinstance(value, float) else int(value)  # type: ignore[call-overload]
    if isinstance(value, Mapping):
        return FrozenMap({freeze(key): freeze(entry) for key, entry in value.items()})
    if isinstance(value, list | tuple | range | np.ndarray):
        return tuple(map(freeze, value))
    return value

"""Columns kept once gathered, since a path multiplies by nearly the same few again and again."""

from collections.abc import Callable

import numpy as np

from rlsspec.linalg.arrays import Array, Indices


class GatheredColumns:
    """Holds at most `capacity` columns of a dense matrix, each contiguous, and starts afresh when they are stale."""

    def __init__(self, shape: tuple[int, int], capacity: int) -> None:
        self._rows = np.empty((capacity, shape[0]))  # memory is taken only as it is written
        self._held, self._is_held = np.empty(0, dtype=np.intp), np.zeros(shape[1], dtype=bool)

    def times(self, w: Array, used: Indices, columns: Callable[[Indices], Array]) -> Array:
        """The matrix times a w whose non-zero rows are `used`."""
        new = used[~self._is_held[used]]
        if len(self._held) + len(new) > min(len(self._rows), 2 * len(used) + 100):
            self._is_held[self._held], self._held, new = False, self._held[:0], used
        if len(new):
            self._rows[len(self._held) : len(self._held) + len(new)] = columns(new).T
            self._is_held[new], self._held = True, np.append(self._held, new)
        return (w[self._held].T @ self._rows[: len(self._held)]).T

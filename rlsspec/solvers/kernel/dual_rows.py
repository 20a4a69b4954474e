"""Rows of the dual's matrix, computed in batches when first needed."""

from collections.abc import Callable

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, Indices

FEW_ROWS = 1200  # up to here, working sets and their corners would cost more than all of G
_ENTRIES_A_BATCH = 4_000_000


class Rows:
    """A symmetric matrix G, of which at most `capacity` rows are kept. The least recently used make way."""

    def __init__(
        self, size: int, capacity: int, fill: Callable[[Indices, Array], object], corner: Callable[[Indices], Array]
    ) -> None:
        """`fill(rows, out)` writes G[rows], and `corner(rows)` is G[rows][:, rows]."""
        self.size, self._fill, self._corner = size, fill, corner
        self._stored = np.empty((max(1, min(size, capacity)), size))  # memory is taken only as it is written
        self._slots = np.full(size, -1)
        self._owners, self._last_use = np.zeros((2, len(self._stored)), dtype=np.intp)
        self._filled = self._time = 0
        self.whole: Array | None = None  # G itself, if it was given

    @classmethod
    def of_matrix(cls, matrix: Array) -> Rows:
        rows = cls(len(matrix), 1, lambda *_: None, lambda _: matrix)
        rows._stored = rows.whole = np.ascontiguousarray(matrix)
        rows._filled = len(matrix)
        rows._slots, rows._owners, rows._last_use = (np.arange(len(matrix)) for _ in range(3))
        return rows

    def block(self, rows: Indices) -> Array:
        """G[rows][:, rows]. No row is computed in full for it."""
        from rlsspec.solvers.kernel.dual_kernel import fill_absent, gather

        block, slots = np.empty((len(rows), len(rows))), self._slots[rows]
        gather(self._stored, slots, rows, block)
        if len(absent := np.flatnonzero(slots < 0)):
            fill_absent(block, absent, np.flatnonzero(slots >= 0), self._corner(rows[absent]))
        return block

    def across(self, rows: Indices, columns: Indices) -> Array:
        """G[rows][:, columns]."""
        from rlsspec.solvers.kernel.dual_kernel import gather

        block = np.empty((len(rows), len(columns)))
        for part in self._batches(len(rows)):
            gather(self._stored, self._fetch(rows[part]), columns, block[part])
        return block

    def times(self, rows: Indices, factors: Array) -> Array:
        """factors·G[rows]."""
        from rlsspec.solvers.kernel.dual_kernel import add_rows

        total = np.zeros(self.size)
        if len(self._stored) < self.size:  # those at hand first, before they are displaced
            order = np.argsort(self._slots[rows] < 0, kind="stable")
            rows, factors = rows[order], factors[order]
        for part in self._batches(len(rows)):
            add_rows(self._stored, self._fetch(rows[part]), factors[part], total)
        return total

    def _batches(self, count: int) -> list[slice]:
        step = min(len(self._stored), max(64, _ENTRIES_A_BATCH // self.size))
        return [slice(start, start + step) for start in range(0, count, step)]

    def _fetch(self, rows: Indices) -> Indices:
        self._time += 1
        slots = self._slots[rows]
        self._last_use[slots[slots >= 0]] = self._time
        if not len(absent := rows[slots < 0]):
            return slots
        check_clock()
        first, fresh = self._filled, min(len(absent), len(self._stored) - self._filled)
        places = np.arange(first, first + fresh)
        if fresh:
            self._fill(absent[:fresh], self._stored[first : first + fresh])
        if rest := len(absent) - fresh:
            oldest, values = np.argsort(self._last_use[:first])[:rest], np.empty((rest, self.size))
            self._fill(absent[fresh:], values)
            self._slots[self._owners[oldest]] = -1
            self._stored[oldest], places = values, np.append(places, oldest)
        self._slots[absent], self._owners[places], self._last_use[places] = places, absent, self._time
        self._filled += fresh
        return self._slots[rows]

"""Row blocks as Dask tasks, and passes over them. A task depends only on its inputs, so any may be run again."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from rlsspec.data.arrays import as_array
from rlsspec.data.blocks.pieces import FilePart, file_parts, is_dask
from rlsspec.data.layout import Dialect
from rlsspec.data.names import RowNames
from rlsspec.data.table import NoRows, Table, from_frame, is_frame
from rlsspec.errors import DataError

_FAN_IN = 8


def require_dask() -> Any:
    try:
        import dask
    except ImportError:
        raise DataError("a folder or a glob is read through Dask. Run: pip install 'rlsspec[dask]'") from None
    return dask


def opaque(value: Any) -> Any:
    """One node of a graph, which Dask neither searches nor hashes."""
    return require_dask().delayed(value, name=f"rlsspec-{uuid4().hex}", traverse=False)


class Block(NamedTuple):
    number: int
    X: Any  # a Table or a matrix
    rows: RowNames
    beside: dict[str, Any]  # its share of y, the weights and so on


@dataclass(frozen=True)
class Opener:
    """Turns a piece into a Table or a matrix, on a worker."""

    dialect: Dialect
    wanted: Sequence[str] = ()
    skip: int | None = None

    def __call__(self, piece: Any, number: int, first_row: int | None) -> tuple[Any, RowNames]:
        if isinstance(piece, FilePart):
            table = piece.read(self.dialect, self.wanted, self.skip)
        elif is_frame(piece):
            table = from_frame(piece, self.dialect.notation, f"partition {number}")
        elif not piece.shape[0]:
            raise NoRows
        elif first_row is None:
            return piece, RowNames(f"block {number} row")
        else:
            return piece, RowNames("row", first_row + np.arange(piece.shape[0]))
        return table, table.rows


class Blocks:
    """X in row blocks, with any values that go beside its rows."""

    def __init__(self, X: Any, opener: Opener, **beside: Any) -> None:
        self._opener, self.passes = opener, 0
        self._known = _known_lengths(X)
        if is_dask(X) and X.ndim != 2:
            raise DataError(f"X has {X.ndim} dimension(s), but it must have two: rows and columns. Reshape it.")
        self._pieces = _pieces(X) if is_dask(X) else [opaque(part) for part in file_parts(X)]
        self._beside = {name: self._aligned(name, values) for name, values in beside.items() if values is not None}

    def __len__(self) -> int:
        return len(self._pieces)

    @cached_property
    def _lengths(self) -> tuple[int, ...]:
        if self._known is not None:
            return self._known
        self.passes += 1
        return tuple(count or 0 for count in require_dask().compute(*self._tasks(_length, {})))

    def _aligned(self, name: str, values: Any) -> list[Any]:
        if not is_dask(values):
            array = as_array(values, name)
            if not array.ndim:
                return [opaque(array)] * len(self)
            self._check_length(name, len(array))
            return [opaque(part) for part in np.split(array, np.cumsum(self._lengths)[:-1])]
        pieces, lengths = _pieces(values), _known_lengths(values)
        if len(pieces) == len(self) and None in (lengths, self._known):
            return pieces  # each task checks that its lengths agree
        if lengths is None:
            is_array = hasattr(values, "chunks")
            values = values.copy().compute_chunk_sizes() if is_array else values.to_dask_array(lengths=True)
        self._check_length(name, values.shape[0])
        return _pieces(values.rechunk({0: self._lengths}))

    def _check_length(self, name: str, count: int) -> None:
        if count != sum(self._lengths):
            raise DataError(f"X has {sum(self._lengths):,} rows but {name} has {count:,}. Give one value for each row.")

    def _tasks(self, work: Callable[..., Any], beside: dict[str, list[Any]]) -> list[Any]:
        run, job = require_dask().delayed(_run, name=f"rlsspec-block-{uuid4().hex}"), opaque((self._opener, work))
        starts = [None] * len(self) if self._known is None else np.cumsum((0, *self._known)).tolist()
        return [
            run(job, number, starts[number], piece, **{name: parts[number] for name, parts in beside.items()})
            for number, piece in enumerate(self._pieces)
        ]

    def lazily(self, work: Callable[[Block], Any]) -> list[Any]:
        """For each block, a task that gives `work`'s result, or None if the block has no rows."""
        return self._tasks(work, self._beside)

    def first(self, work: Callable[[Block], Any]) -> Any:
        """The result on the first block that has rows."""
        return next((result for task in self.lazily(work) if (result := task.compute()) is not None), None)

    def reduce(self, work: Callable[[Block], Any], merge: Callable[[list[Any]], Any]) -> Any:
        """One pass. Results are merged in a fixed tree, so the outcome does not depend on the scheduling."""
        self.passes += 1
        tasks, job = self.lazily(work), opaque(partial(_merge_present, merge))
        call = require_dask().delayed(_call, name=f"rlsspec-merge-{uuid4().hex}")
        while len(tasks) > 1:
            tasks = [call(job, *tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)]
        return tasks[0].compute()

    @property
    def known_lengths(self) -> Sequence[float]:
        return self._known or [math.nan] * len(self)


def _known_lengths(data: Any) -> tuple[int, ...] | None:
    is_array = is_dask(data) and hasattr(type(data), "chunks") and data.ndim
    return data.chunks[0] if is_array and not math.isnan(data.shape[0]) else None


def _pieces(data: Any) -> list[Any]:
    if not hasattr(type(data), "chunks"):
        return list(data.to_delayed())
    whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1)) if data.ndim > 1 else data
    # Optimised apart, X and a y that is computed from it would each make their own copy of a block.
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())


def _run(
    job: tuple[Opener, Callable[[Block], Any]], number: int, first_row: int | None, piece: Any, **beside: Any
) -> Any:
    opener, work = job
    try:
        return work(Block(number, *opener(piece, number, first_row), beside))
    except NoRows:
        return None


def _length(block: Block) -> int:
    return len(block.X) if isinstance(block.X, Table) else int(block.X.shape[0])


def _call(function: Callable[..., Any], *parts: Any) -> Any:
    return function(parts)


def _merge_present(merge: Callable[[list[Any]], Any], parts: Sequence[Any]) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None

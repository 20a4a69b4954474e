"""Row blocks as Dask tasks, and passes over them. A task depends only on its inputs, so any may be run again."""

import math
from collections.abc import Callable, Iterator, Sequence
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
# One plain graph for a pass: with a `delayed` call for each block, Dask takes time quadratic in their number.
Graph = dict[Any, Any]


def require_dask() -> Any:
    try:
        import dask
    except ImportError:
        raise DataError("a folder or a glob is read through Dask. Run: pip install 'rlsspec[dask]'") from None
    return dask


def _named(step: str) -> str:
    return f"rlsspec-{step}-{uuid4().hex}"


def _add_value(graph: Graph, value: Any) -> str:
    """As a task, so that Dask neither searches it for keys nor copies it into each task that uses it."""
    graph[key := _named("value")] = (partial(_itself, value),)
    return key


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
        require_dask()
        self._graph: Graph = {}
        self._pieces = self._keys(X) if is_dask(X) else [_add_value(self._graph, part) for part in file_parts(X)]
        self._beside = {name: self._aligned(name, values) for name, values in beside.items() if values is not None}

    def __len__(self) -> int:
        return len(self._pieces)

    @cached_property
    def _lengths(self) -> tuple[int, ...]:
        if self._known is not None:
            return self._known
        self.passes += 1
        return tuple(count or 0 for count in computed(*self._tasks(_length, {})))

    def _aligned(self, name: str, values: Any) -> list[Any]:
        if not is_dask(values):
            array = as_array(values, name)
            if not array.ndim:
                return [_add_value(self._graph, array)] * len(self)
            self._check_length(name, len(array))
            return [_add_value(self._graph, part) for part in np.split(array, np.cumsum(self._lengths)[:-1])]
        pieces, lengths = self._keys(values), _known_lengths(values)
        if len(pieces) == len(self) and None in (lengths, self._known):
            return pieces  # each task checks that its lengths agree
        if lengths is None:
            is_array = hasattr(values, "chunks")
            values = values.copy().compute_chunk_sizes() if is_array else values.to_dask_array(lengths=True)
        self._check_length(name, values.shape[0])
        return self._keys(values.rechunk({0: self._lengths}))

    def _check_length(self, name: str, count: int) -> None:
        if count != sum(self._lengths):
            raise DataError(f"X has {sum(self._lengths):,} rows but {name} has {count:,}. Give one value for each row.")

    def _keys(self, collection: Any) -> list[Any]:
        pieces = _pieces(collection)
        for graph in {id(piece.dask): piece.dask for piece in pieces}.values():
            self._graph.update(graph)
        return [piece.key for piece in pieces]

    def _tasks(self, work: Callable[..., Any], beside: dict[str, list[Any]]) -> tuple[Graph, list[Any]]:
        graph, name = dict(self._graph), _named("block")
        job = _add_value(graph, (self._opener, work, tuple(beside)))
        starts = [None] * len(self) if self._known is None else np.cumsum((0, *self._known)).tolist()
        for number, inputs in enumerate(zip(self._pieces, *beside.values(), strict=True)):
            graph[name, number] = (partial(_run, number, starts[number]), job, *inputs)
        return graph, [(name, number) for number in range(len(self))]

    def lazily(self, work: Callable[[Block], Any]) -> tuple[Graph, list[Any]]:
        """A graph, and for each block the key of `work`'s result, which is None if the block has no rows."""
        return self._tasks(work, self._beside)

    def in_turn(self, work: Callable[[Block], Any]) -> Iterator[Any]:
        """The results on the blocks that have rows, each computed when it is asked for."""
        graph, keys = self.lazily(work)
        return (result for key in keys if (result := computed(graph, [key])[0]) is not None)

    def reduce(self, work: Callable[[Block], Any], merge: Callable[[list[Any]], Any]) -> Any:
        """One pass. Results are merged in a fixed tree, so the outcome does not depend on the scheduling."""
        self.passes += 1
        graph, keys = self.lazily(work)
        while len(keys) > 1:
            name, starts = _named("merge"), range(0, len(keys), _FAN_IN)
            graph.update({(name, at): (partial(_merge_present, merge), *keys[at : at + _FAN_IN]) for at in starts})
            keys = [(name, at) for at in starts]
        return computed(graph, keys)[0]

    @property
    def known_lengths(self) -> Sequence[float]:
        return self._known or [math.nan] * len(self)


def computed(graph: Graph, keys: list[Any]) -> Sequence[Any]:
    """On whichever scheduler is Dask's default."""
    from dask.delayed import Delayed

    name = _named("results")
    results: Sequence[Any] = Delayed(name, graph | {name: (_together, *keys)}).compute()
    return results


def _known_lengths(data: Any) -> tuple[int, ...] | None:
    is_array = is_dask(data) and hasattr(type(data), "chunks") and data.ndim
    return data.chunks[0] if is_array and not math.isnan(data.shape[0]) else None


def _pieces(data: Any) -> list[Any]:
    if not hasattr(type(data), "chunks"):
        return list(data.to_delayed())
    whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1)) if data.ndim > 1 else data
    # Optimised apart, X and a y that is computed from it would each make their own copy of a block.
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())


def _run(number: int, first_row: int | None, job: tuple[Any, ...], piece: Any, *beside: Any) -> Any:
    opener, work, names = job
    try:
        X, rows = opener(piece, number, first_row)
        return work(Block(number, X, rows, dict(zip(names, beside, strict=True))))
    except NoRows:
        return None


def _length(block: Block) -> int:
    return len(block.X) if isinstance(block.X, Table) else int(block.X.shape[0])


def _itself(value: Any) -> Any:
    return value


def _together(*results: Any) -> Sequence[Any]:
    return results


def _merge_present(merge: Callable[[list[Any]], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None

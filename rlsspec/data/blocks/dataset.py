"""A dataset whose rows stay where they are."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rlsspec.data.blocks.blocks import Block, Blocks, Opener
from rlsspec.data.blocks.folds import Folding
from rlsspec.data.blocks.survey import Survey
from rlsspec.data.blocks.words import Words, any_word, first_words
from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.data.layout import Dialect
from rlsspec.data.loading import load_block
from rlsspec.data.spellings import warn_of_alike_spellings
from rlsspec.data.table import Table
from rlsspec.data.targets import target_columns
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array
from rlsspec.spec.data_source import DataSource
from rlsspec.spec.selection import Selection

_NO_ROWS = "no row of the data has a target, a positive weight and, under `missing: drop`, no empty cell. Check them."


class Part(NamedTuple):
    """One block's rows of positive weight."""

    number: int
    data: Dataset
    folds: Array | None


@dataclass(frozen=True)
class _Loader:
    source: DataSource
    labels: bool
    encoding: Encoding
    words: Words
    folding: Folding | None = None

    def whole(self, block: Block) -> Dataset:
        """With the rows of weight 0, whose levels count."""
        X = block.X
        if isinstance(X, Table):
            X = self.words.marked(X if block.beside else X.take(X.filled_rows()))
        return load_block(self.source, X, block.beside, block.rows, self.labels, self.encoding, self.words.y)

    def __call__(self, work: Callable[[Part], Any], block: Block) -> Any:
        if not len((data := _weighted_rows(self.whole(block))).y):
            return None
        folds = None if self.folding is None else self.folding.labels(block, data, self.labels)
        return work(Part(block.number, data, folds))


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedDataset(Dataset):
    """X, y, the weights and the offset have no rows here: they give only shapes and types."""

    blocks: Blocks
    loader: _Loader
    labels: Array | None  # the distinct class labels
    held_out: Any = None  # the label of the fold that is left out
    memo: dict[Any, Any] = field(default_factory=dict)  # what passes have found, shared with the folds

    streamed: ClassVar[bool] = True

    def reduce(self, work: Callable[[Part], Any], merge: Callable[[list[Any]], Any]) -> Any:
        """One pass over all the rows, held out or not."""
        return _present(self.blocks.reduce(partial(self.loader, work), merge))

    def refolded(self, count_for: Callable[[int], int]) -> Self:
        """With no empty fold, for a pass. `count_for` gives the number of folds from that of the rows or groups."""
        folding = self.loader.folding
        assert folding is not None
        census = self.blocks.reduce(partial(_census, self.loader, folding), _united)
        folding = folding.in_turn(census, count_for(sum(census.values())))
        return replace(self, loader=replace(self.loader, folding=folding), memo={})


def _census(loader: _Loader, folding: Folding, block: Block) -> dict[int, int] | None:
    data = _weighted_rows(loader.whole(block))
    return folding.census(block, data) if len(data.y) else None


def _united(parts: list[dict[int, int]]) -> dict[int, int]:
    return {key: value for part in parts for key, value in part.items()}


def _present(result: Any) -> Any:
    if result is None:
        raise DataError(_NO_ROWS)
    return result


def open_dataset(
    source: DataSource,
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    *,
    labels: bool,
    drop_first: bool,
    select: Selection | None,
) -> StreamedDataset:
    """Look at the first block. Levels and classes, if there are any, take a pass."""
    folding, listed = (None, None) if select is None else Folding.of(select)
    targets = target_columns(source)
    opener = Opener(Dialect.of(source), targets, source.skip)
    blocks = Blocks(X, opener, y=y, sample_weight=sample_weight, offset=offset, select=listed)
    words = first_words(blocks, source, targets, labels) if labels or not hasattr(type(X), "chunks") else Words()
    loader = _Loader(source, labels, Encoding(()), words)
    head: Dataset = _present(next(blocks.in_turn(partial(loader, _without_rows)), None))
    loader = replace(loader, encoding=replace(head.encoding, levels=dict.fromkeys(head.encoding.levels, ())))
    found = Survey({}, None, 0, frozenset())
    if labels or head.encoding.levels:
        found = blocks.reduce(partial(_survey, loader), Survey.merged)
        # In a column that began with numbers, later words make a level of what was taken for an empty cell.
        if late := {name for name, levels in found.levels.items() if any_word(levels)} - words.columns:
            loader = replace(loader, words=words._replace(columns=words.columns | late))
            found = blocks.reduce(partial(_survey, loader), Survey.merged)
    encoding = replace(head.encoding, levels=found.checked_levels(), drop_first=drop_first)
    data = StreamedDataset(
        np.empty((0, len(encoding.names))),
        head.y,
        None,
        head.weights,
        head.offset,
        encoding,
        head.target_names,
        blocks=blocks,
        loader=replace(loader, encoding=encoding, folding=folding),
        labels=found.labels,
    )
    warn_of_alike_spellings(data, head.y if found.labels is None else found.labels, source.categorical)
    return data


def _weighted_rows(data: Dataset) -> Dataset:
    return data if data.weights is None or data.weights.all() else data.rows(np.flatnonzero(data.weights))


def _without_rows(part: Part) -> Dataset:
    data = part.data
    y, weights, offset = (None if a is None else a[:0].copy() for a in (data.y, data.weights, data.offset))
    assert y is not None
    return Dataset(None, y, None, weights, offset, data.encoding, data.target_names)


def _survey(loader: _Loader, block: Block) -> Survey:
    data = loader.whole(block)
    labels = _weighted_rows(replace(data, X=None)).y if loader.labels else None
    return Survey.of(data, labels, loader.source.categorical)

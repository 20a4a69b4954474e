"""A dataset whose rows stay where they are."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rlsspec.data.blocks.blocks import Block, Blocks, Opener
from rlsspec.data.blocks.folds import Folding
from rlsspec.data.cells import sorted_levels
from rlsspec.data.dataset import Dataset
from rlsspec.data.encoding import Encoding
from rlsspec.data.layout import Dialect
from rlsspec.data.loading import load_block
from rlsspec.data.table import Table
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array
from rlsspec.spec.data_source import DataSource
from rlsspec.spec.selection import Selection

_MOST_LABELS = 1001  # enough to tell that they are not classes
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
    folding: Folding | None = None

    def __call__(self, work: Callable[[Part], Any], block: Block) -> Any:
        X, beside = block.X, block.beside
        if isinstance(X, Table) and not beside:
            X = X.take(X.filled_rows())
        y, weights, offset = (beside.get(name) for name in ("y", "sample_weight", "offset"))
        data = load_block(self.source, X, y, weights, offset, block.rows, self.labels, self.encoding)
        if data.weights is not None and not data.weights.all():
            data = data.rows(np.flatnonzero(data.weights))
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
    targets = (source.target,) if isinstance(source.target, str) else source.target or ()
    opener = Opener(Dialect.of(source), targets, source.skip)
    blocks = Blocks(X, opener, y=y, sample_weight=sample_weight, offset=offset, select=listed)
    loader = _Loader(source, labels, Encoding(()))
    head: Dataset = _present(blocks.first(partial(loader, _without_rows)))
    encoding, classes = replace(head.encoding, levels=dict.fromkeys(head.encoding.levels, ())), None
    if labels or encoding.levels:
        levels, classes = blocks.reduce(partial(replace(loader, encoding=encoding), partial(_survey, labels)), _merge)
        if empty := [name for name, found in levels.items() if not found]:
            raise DataError(f"column {empty[0]!r} is empty in every row. Leave it out with `drop: [{empty[0]}]`.")
        encoding = replace(encoding, levels={name: sorted_levels(found) for name, found in levels.items()})
    encoding = replace(encoding, drop_first=drop_first)
    return StreamedDataset(
        np.empty((0, len(encoding.names))),
        head.y,
        None,
        head.weights,
        head.offset,
        encoding,
        head.target_names,
        blocks=blocks,
        loader=_Loader(source, labels, encoding, folding),
        labels=classes,
    )


def _without_rows(part: Part) -> Dataset:
    data = part.data
    y, weights, offset = (None if a is None else a[:0].copy() for a in (data.y, data.weights, data.offset))
    assert y is not None
    return Dataset(None, y, None, weights, offset, data.encoding, data.target_names)


_Survey = tuple[dict[str, set[str]], Array | None]


def _survey(labels: bool, part: Part) -> _Survey:
    levels = {name: set(found) for name, found in part.data.encoding.levels.items()}
    return levels, _distinct([part.data.y.ravel()]) if labels else None


def _merge(parts: list[_Survey]) -> _Survey:
    levels = {name: set().union(*(found[name] for found, _ in parts)) for name in parts[0][0]}
    labels = [found for _, found in parts if found is not None]
    return levels, _distinct(labels) if labels else None


def _distinct(labels: list[Array]) -> Array:
    if len({found.dtype.kind in "biuf" for found in labels}) > 1:
        raise DataError("the class labels are text in some blocks and numbers in others. Use one kind throughout.")
    return np.unique(np.concatenate(labels))[:_MOST_LABELS]

"""The fold of each row of a block, from that block alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import accumulate
from typing import Any, Self

import numpy as np

from rlsspec.data.blocks.blocks import Block
from rlsspec.data.dataset import Dataset
from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import Array
from rlsspec.spec.selection import Selection

MOST_FOLDS = 200


@dataclass(frozen=True)
class Folding:
    count: int | None  # None: the labels are the folds
    seed: int
    column: str | None  # of fold or group labels, unless they come beside the block
    turns: Mapping[int, int] | None = None  # from a census: where each block or group comes in the dealing

    @classmethod
    def of(cls, select: Selection) -> tuple[Folding, Array | None]:
        """With the labels, if the spec lists them."""
        if select.time:
            raise SpecError(
                "select.time needs the order of all the rows, which a pass over blocks does not see. "
                "Give each period a label in `select.folds`, or load the data into memory."
            )
        count = select.folds if isinstance(select.folds, int) else None
        check_fold_count(count or 0)
        source = select.folds if count is None else select.groups
        listed = np.array(source) if isinstance(source, tuple) else None
        return cls(count, select.seed, source if isinstance(source, str) else None), listed

    def labels(self, block: Block, data: Dataset, classifies: bool) -> Array:
        if (labels := self._given(block, data)) is None:
            return self._dealt(block.number, data, classifies)
        if self.count is None:
            return labels
        groups, codes = np.unique(labels, return_inverse=True)
        return np.array([self._turn(self._hash(group)) % self.count for group in groups.tolist()])[codes]

    def census(self, block: Block, data: Dataset) -> dict[int, int]:
        """How many turns of the dealing the block takes, by its number; or else one for each group, by its hash."""
        if (labels := self._given(block, data)) is None:
            return {block.number: len(data.y)}
        return dict.fromkeys(map(self._hash, np.unique(labels).tolist()), 1)

    def in_turn(self, census: Mapping[int, int], count: int) -> Self:
        """Each block or group goes on from where the last one stopped, so that no fold is passed over."""
        keys = sorted(census)
        starts = accumulate((census[key] for key in keys), initial=0)
        return replace(self, count=count, turns=dict(zip(keys, starts, strict=False)))

    def _turn(self, key: int) -> int:
        return key if self.turns is None else self.turns[key]

    def _given(self, block: Block, data: Dataset) -> Array | None:
        labels = data.column(self.column) if self.column else block.beside.get("select")
        if labels is None:
            return None
        if not self.column and data.table_rows is not None:
            labels = labels[data.table_rows]
        return labels.astype(str) if labels.dtype.hasobject else labels

    def _dealt(self, number: int, data: Dataset, classifies: bool) -> Array:
        assert self.count is not None
        order = np.random.default_rng([self.seed, number]).permutation(len(data.y))
        if classifies:
            order = order[np.argsort(data.y.ravel()[order], kind="stable")]
        labels = np.empty(len(order), np.int16)
        labels[order] = (self._turn(number) + np.arange(len(order))) % self.count
        return labels

    def _hash(self, group: Any) -> int:
        # One file may hold 7 where another holds 7.0.
        text = str(int(group) if isinstance(group, float) and group.is_integer() else group)
        return int.from_bytes(blake2b(f"{self.seed}:{text}".encode(), digest_size=8).digest(), "big")


def check_fold_count(count: int) -> None:
    if count > MOST_FOLDS:
        raise DataError(
            f"select.folds: {count:,} folds are too many for data in blocks. Use at most {MOST_FOLDS}, "
            "or give labels as `select.groups`, which share a few folds."
        )

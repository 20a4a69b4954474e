"""Dividing the labelled rows into folds."""

import heapq
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.errors import DataError
from rlsspec.fitting.selection.rows import scored_rows
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.spec.selection import Selection


@dataclass(frozen=True, eq=False)
class Fold:
    test: Indices
    later: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))  # neither fitted nor scored

    def train(self, rows: int) -> Array:
        """Flags for the rows that the fold is fitted on."""
        flags = np.ones(rows, dtype=bool)
        flags[self.test] = flags[self.later] = False
        return flags


def make_folds(select: Selection, data: Dataset, classes: Array | None) -> list[Fold]:
    rows = scored_rows(data)
    strata = np.zeros(len(rows), np.intp) if classes is None else np.searchsorted(classes, data.y[rows].ravel())
    random = np.random.default_rng(select.seed)
    if not isinstance(select.folds, int):
        labels = _codes("folds", select.folds, data, rows)
        if not labels.any():
            raise DataError("select.folds: every row with a target and a positive weight has one label. Use several.")
    elif select.time:
        times = np.arange(len(rows)) if select.time is True else _codes("time", select.time, data, rows)
        labels = _periods(times, fold_count(select, int(times.max()), "times after the first") + 1)
    elif select.groups is not None:
        groups = _codes("groups", select.groups, data, rows)
        labels = _by_group(groups, strata, fold_count(select, int(groups.max()) + 1, "groups"), random)
    else:
        # Dealt like cards, class after class, so that both the sizes and each class's shares are even.
        order = random.permutation(len(rows))
        labels = np.empty(len(rows), np.intp)
        count = fold_count(select, len(rows), "rows with a target")
        labels[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(rows)) % count
    if classes is not None:
        _check_classes(select, labels, strata, classes)
    parts = np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])
    if select.time:
        return [Fold(parts[period], rows[labels > period]) for period in range(1, len(parts))]
    return [Fold(part) for part in parts]


def fold_count(select: Selection, available: int, what: str) -> int:
    assert isinstance(select.folds, int)
    count = select.folds if "folds" in select.model_fields_set else min(select.folds, max(available, 2))
    if count > available:
        fix = f"Use at most {available}" if available >= 2 else "Add data, or give the value marked auto a number"
        raise DataError(f"select.folds: {count} folds need as many {what}, and the data has {available}. {fix}.")
    return int(count)


def _codes(key: str, source: Any, data: Dataset, rows: Indices) -> Indices:
    """For each of the rows, the rank of its label among theirs."""
    if isinstance(source, str):
        labels = data.rows(rows).column(source) if len(rows) < len(data.y) else data.column(source)
    else:
        # The list follows the user's rows, of which some may have been left out since.
        kept = np.arange(len(data.y)) if data.table_rows is None else data.table_rows
        expected = len(data.table) if data.table is not None else int(kept.max()) + 1
        if len(source) < expected or (len(source) > expected and (data.table is not None or data.table_rows is None)):
            raise DataError(f"select.{key} has {len(source):,} values for {expected:,} rows. Give one for each.")
        labels = np.array(source)[kept[rows]]
    if key == "time" and labels.dtype.kind in "OUS":
        labels = _as_times(labels)
    return np.unique(labels.astype(str) if labels.dtype.hasobject else labels, return_inverse=True)[1]


def _as_times(labels: Array) -> Array:
    import pandas as pd

    try:
        return np.asarray(pd.to_datetime(labels, format="ISO8601", utc=True).tz_localize(None))
    except ValueError, TypeError:
        raise DataError(
            "select.time must hold numbers, or dates such as 2024-01-31. "
            "Write them so, or sort the rows and set `time: true`."
        ) from None


def _periods(times: Indices, count: int) -> Indices:
    """Runs of equally many distinct times. The first takes what is left over."""
    distinct = int(times.max()) + 1
    return np.maximum(count - 1 - (distinct - 1 - times) // (distinct // count), 0)


def _by_group(groups: Indices, strata: Indices, count: int, random: np.random.Generator) -> Indices:
    """The largest groups first, each to the fold with the fewest rows of the group's rarest class, and then in all."""
    sizes, rarity = np.bincount(groups), np.argsort(np.argsort(np.bincount(strata)))[strata]
    kinds = np.full(len(sizes), rarity.max())
    np.minimum.at(kinds, groups, rarity)
    order = np.lexsort((random.permutation(len(sizes)), -sizes, kinds))
    fold_of, totals = np.empty(len(sizes), np.intp), [0] * count
    for kind in np.unique(kinds):
        heap = sorted((0, total, fold) for fold, total in enumerate(totals))
        for group in order[kinds[order] == kind]:
            alike, total, fold = heap[0]
            fold_of[group], totals[fold] = fold, total + sizes[group]
            heapq.heapreplace(heap, (alike + sizes[group], totals[fold], fold))
    return fold_of[groups]


def _check_classes(select: Selection, labels: Indices, strata: Indices, classes: Array) -> None:
    for code, name in enumerate(classes.tolist()):
        folds = labels[strata == code]
        if len(folds) < 2:
            fault, fix = "has fewer than two rows", "Add rows of it, merge it with another, or leave it out"
        elif select.time and folds.min() > 0:
            fault, fix = "is not among the earliest rows", "Use fewer folds, so that the first has more to learn from"
        elif not select.time and folds.min() == folds.max():
            fault, fix = "lies wholly in one fold or group", "Spread it over at least two, or leave it out"
        else:
            continue
        raise DataError(f"select: the class {name!r} {fault}, so one fold would be fitted without it. {fix}.")

"""Which columns hold words. One block cannot tell: its cells may all be empty, or all be a level such as None."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rlsspec.data.arrays import as_array
from rlsspec.data.blocks.blocks import Block, Blocks
from rlsspec.data.cells import NO_VALUE, PLAIN, TRUTH
from rlsspec.data.column import Column
from rlsspec.data.features import empty_column
from rlsspec.data.table import Table
from rlsspec.spec.data_source import DataSource


class Words(NamedTuple):
    columns: frozenset[str] = frozenset()
    y: bool = False  # the labels that come beside the blocks

    def marked(self, table: Table) -> Table:
        marked = {name: replace(table[name], among_words=True) for name in self.columns if name in table.columns}
        return replace(table, columns=table.columns | marked)


def any_word(values: Iterable[str]) -> bool:
    return any(value.lower() not in {*NO_VALUE, *TRUTH} and PLAIN.number(value) is None for value in values)


def first_words(blocks: Blocks, source: DataSource, targets: tuple[str, ...], labels: bool) -> Words:
    """Each column is judged by the first block in which it has a value, which is nearly always the first."""
    found: dict[str | None, bool | None] = {}
    for block in blocks.in_turn(partial(_holds_words, source, targets, labels)):
        found = {name: block.get(name) if seen is None else seen for name, seen in (found or block).items()}
        if None not in found.values():
            break
    for name, seen in found.items():
        if seen is None and name is not None and name not in targets:
            raise empty_column(f"column {name!r}", name)
    return Words(frozenset(name for name, seen in found.items() if seen and name), bool(found.get(None)))


def _holds_words(
    source: DataSource, targets: tuple[str, ...], labels: bool, block: Block
) -> dict[str | None, bool | None]:
    """By column, with y under None. The answer is None where no cell has a value."""
    columns: dict[str | None, Column] = {}
    if isinstance(block.X, Table):
        unused = {*source.drop, source.weights, source.offset, *(() if labels else targets)}
        listed = block.X.columns if source.features is None else {*source.features, *targets}
        columns = {name: column for name, column in block.X.columns.items() if name in listed and name not in unused}
    if labels and "y" in block.beside:
        columns[None] = Column("y", as_array(block.beside["y"], "y").ravel())
    return {name: None if column.empty.all() else column.has_words for name, column in columns.items()}

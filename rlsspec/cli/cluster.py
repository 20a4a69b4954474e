"""The `--scheduler` option, and predictions that are written block by block."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rlsspec.errors import Error

if TYPE_CHECKING:
    from rlsspec.results.fit import Fit

_BLOCKS_AT_ONCE = 16


def _connect(context: typer.Context, address: str | None) -> str | None:
    if address is not None:
        try:
            from distributed import Client
        except ImportError:
            raise Error("--scheduler needs Dask. Run: pip install 'rlsspec[dask]'") from None
        try:
            context.with_resource(Client(address))
        except (OSError, ValueError) as error:
            raise Error(f"--scheduler {address}: {error}. Give the address that `dask scheduler` prints.") from None
    return address


# The client is Dask's default until the command ends, so a command has only to declare `scheduler: Scheduler = None`.
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", callback=_connect, help="Read a folder or a glob on this Dask cluster."
    ),
]


def rows_by_block(fit: Fit, data: Path, rows_of: Callable[[Any], list[list[Any]]]) -> Iterator[list[list[Any]]]:
    """In the order of the files. Only a few blocks' results are held at a time."""
    from rlsspec.data.blocks.blocks import computed
    from rlsspec.results.lazy import blocks_to_predict

    graph, keys = blocks_to_predict(fit.features.encoding, data, None).lazily(partial(_on_table, rows_of))
    for start in range(0, len(keys), _BLOCKS_AT_ONCE):
        yield from filter(None, computed(graph, keys[start : start + _BLOCKS_AT_ONCE]))


def _on_table(rows_of: Callable[[Any], list[list[Any]]], block: Any) -> list[list[Any]]:
    return rows_of(block.X)

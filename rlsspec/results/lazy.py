"""Predictions for rows in blocks, which are made only when they are asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rlsspec.data.blocks.blocks import Block, Blocks, Opener, require_dask
from rlsspec.data.encoding import Encoding
from rlsspec.data.table import Table
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array

Method = Callable[[Any, Any], Array]


def blocks_to_predict(encoding: Encoding, X: Any, offset: Any) -> Blocks:
    return Blocks(X, Opener(encoding.dialect, encoding.features), offset=offset)


def lazy_predictions(method: Method, encoding: Encoding, X: Any, offset: Any, like: Array) -> Any:
    """A Dask array of `method`'s results. `like` has their type and shape, and no rows."""
    dask, blocks = require_dask(), blocks_to_predict(encoding, X, offset)
    from dask import array

    tasks = [dask.delayed(_or_else)(task, like) for task in blocks.lazily(partial(on_block, method))]
    pairs = zip(tasks, blocks.known_lengths, strict=True)
    return array.concatenate([array.from_delayed(task, (rows, *like.shape[1:]), meta=like) for task, rows in pairs])


def on_block(method: Method, block: Block) -> Array:
    try:
        return method(block.X, block.beside.get("offset"))
    except DataError as error:
        if not isinstance(block.X, Table):  # a table's rows name themselves
            error.args = (f"in the block that starts at {block.rows(0)}: {error}",)
        raise


def _or_else(result: Array | None, like: Array) -> Array:
    return np.asarray(like if result is None else result)

"""Predictions for rows in blocks, which are made only when they are asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rlsspec.data.blocks.blocks import Block, Blocks, Opener
from rlsspec.data.encoding import Encoding
from rlsspec.data.table import Table
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import Array

Method = Callable[[Any, Any], Array]


def blocks_to_predict(encoding: Encoding, X: Any, offset: Any) -> Blocks:
    return Blocks(X, Opener(encoding.dialect, encoding.features), offset=offset)


def lazy_predictions(method: Method, encoding: Encoding, X: Any, offset: Any, like: Array) -> Any:
    """A Dask array of `method`'s results. `like` has their type and shape, and no rows."""
    blocks = blocks_to_predict(encoding, X, offset)
    from dask.array import Array as DaskArray

    graph, keys = blocks.lazily(partial(on_block, method))
    name, rest = f"{keys[0][0]}-predictions", like.shape[1:]
    graph.update({(name, at, *[0] * len(rest)): (partial(_or_else, like), key) for at, key in enumerate(keys)})
    return DaskArray(graph, name, (tuple(blocks.known_lengths), *((size,) for size in rest)), meta=like)


def on_block(method: Method, block: Block) -> Array:
    try:
        return method(block.X, block.beside.get("offset"))
    except DataError as error:
        if not isinstance(block.X, Table):  # a table's rows name themselves
            error.args = (f"in the block that starts at {block.rows(0)}: {error}",)
        raise


def _or_else(like: Array, result: Array | None) -> Array:
    return np.asarray(like if result is None else result)

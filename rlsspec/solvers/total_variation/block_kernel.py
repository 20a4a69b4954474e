"""Following a Newton step on fused blocks, fusing or pinning whatever would cross on the way."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel


@kernel
def walk(inverse: Array, move: Array, values: Array, low: Array, high: Array, most_events: int) -> None:
    """Moves `values` to the quadratic's minimum, keeping their order and limits.

    `inverse` is the inverse Hessian, 0 for pinned blocks. Each event adds one equality, a rank-one change to it.
    """
    size = len(values)
    signs, pinned = np.sign(values[1:] - values[:-1]), low == high
    for _ in range(most_events):
        length, block, fuses = 1.0, -1, False
        for j in range(size):
            if not pinned[j] and move[j] != 0:
                reach = ((high[j] if move[j] > 0 else low[j]) - values[j]) / move[j]
                if reach < length:
                    length, block, fuses = reach, j, False
            if j < size - 1 and signs[j] * (move[j + 1] - move[j]) < 0:
                reach = (values[j + 1] - values[j]) / (move[j] - move[j + 1])
                if reach < length:
                    length, block, fuses = reach, j, True
        length = max(length, 0.0)
        values += length * move
        if block < 0:
            break
        move *= 1 - length
        column = inverse[block].copy()
        if fuses:
            column -= inverse[block + 1]
            signs[block], give, excess = 0.0, column[block] - column[block + 1], move[block] - move[block + 1]
        else:
            low[block] = high[block] = high[block] if move[block] > 0 else low[block]
            pinned[block], give, excess = True, column[block], move[block]
        if not give > 0:
            break
        move -= column * (excess / give)
        for i in range(size):
            share = column[i] / give
            for j in range(size):
                inverse[i, j] -= share * column[j]
    start = 0
    for end in range(size):
        if end == size - 1 or signs[end] != 0:
            level = values[start]
            for j in range(start, end + 1):
                level = low[j] if pinned[j] else level
            values[start : end + 1] = level
            start = end + 1

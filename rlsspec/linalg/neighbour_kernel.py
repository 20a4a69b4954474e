"""Compiled steps of `neighbour_cells`. Each row's nearest rows so far are a heap, with the furthest on top."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.jit import inner_kernel

_UNDERFLOW = 1e-30  # more than single precision loses by it, in a product of rows whose entries are at most 1


@inner_kernel
def to_single(points: Array, origin: Array, scale: float, slack: float, out: Array, halves: Array) -> None:
    """(points − origin)·scale, and half of each row's squared length less its share of the round-off."""
    for i in range(len(points)):
        total = 0.0
        for k in range(len(origin)):
            value = (points[i, k] - origin[k]) * scale
            out[i, k] = value
            total += value * value
        halves[i] = total * (1 - slack) / 2 - _UNDERFLOW


@inner_kernel
def _is_after(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance > other_distance or (distance == other_distance and row > other_row)


@inner_kernel
def _offer(distances: Array, nearest: Indices, distance: float, row: int) -> None:
    if _is_after(distance, row, distances[0], nearest[0]):
        return
    place, count = 0, len(nearest)
    while 2 * place + 1 < count:
        child = 2 * place + 1
        if child + 1 < count and _is_after(distances[child + 1], nearest[child + 1], distances[child], nearest[child]):
            child += 1
        if _is_after(distance, row, distances[child], nearest[child]):
            break
        distances[place], nearest[place], place = distances[child], nearest[child], child
    distances[place], nearest[place] = distance, row


@inner_kernel
def select(
    products: Array,
    halves: Array,
    home: int,
    away: int,
    points: Array,
    names: Indices,
    to_reach: float,
    reach: Array,
    distances: Array,
    nearest: Indices,
) -> int:
    """Offer each pair that the products cannot rule out to both of its rows. Returns how many there were.

    The two cells start at `home` and `away`. `reach` is the top of each heap, in the units of the products.
    """
    measured, width = 0, products.shape[1]
    their_halves, their_reach = halves[1], reach[away:]
    for i in range(len(products)):
        row, half, p = products[i], halves[0, i], home + i
        first, last, own = np.int32(width), np.int32(-1), reach[p]
        for j in range(width):  # with no branch, so that it compiles to SIMD
            near = half + their_halves[j] - row[j] <= (own if own > their_reach[j] else their_reach[j])
            first = min(first, np.int32(j) if near else np.int32(width))
            last = max(last, np.int32(j) if near else np.int32(-1))
        for j in range(max(int(first), p + 1 - away), int(last) + 1):
            if half + their_halves[j] - row[j] <= max(reach[p], their_reach[j]):
                q, distance = away + j, 0.0
                for k in range(points.shape[1]):
                    distance += (points[p, k] - points[q, k]) ** 2
                _offer(distances[p], nearest[p], distance, names[q])
                _offer(distances[q], nearest[q], distance, names[p])
                reach[p], reach[q] = distances[p, 0] * to_reach, distances[q, 0] * to_reach
                measured += 1
    return measured

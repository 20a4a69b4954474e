"""Accelerated projected gradient steps on the duals of a graph's edges."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel


@kernel
def edge_step(
    y: Array, give: Array, tails: Array, heads: Array, steps: Array, limits: Array, u: Array, move: Array, age: int
) -> int:
    """Updates u and its last `move`. `give` is 1 over the weights. Returns the number of steps since a restart."""
    momentum, pull = age / (age + 4), np.zeros(len(y))
    for edge in range(len(u)):
        ahead = u[edge] + momentum * move[edge]
        pull[tails[edge]] -= ahead
        pull[heads[edge]] += ahead
    w, agreement = y - give * pull, 0.0
    for edge in range(len(u)):
        ahead = u[edge] + momentum * move[edge]
        new = min(max(ahead + steps[edge] * (w[heads[edge]] - w[tails[edge]]), -limits[edge]), limits[edge])
        move[edge], u[edge] = new - u[edge], new
        agreement += (new - ahead) * move[edge]
    return 0 if agreement < 0 else age + 1

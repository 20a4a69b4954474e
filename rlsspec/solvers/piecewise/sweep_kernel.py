"""Coordinate ascent on the dual, over the rows of a CSR matrix."""

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel


@kernel
def sweep(
    order: Array,
    starts: Array,
    columns: Array,
    values: Array,
    softness: Array,
    curvature: Array,
    low: Array,
    high: Array,
    kink: Array,
    epsilon: float,
    u: Array,
    x: Array,
) -> None:
    """Maximise over each u[i] in turn, keeping x + softness·matrixᵀu as it was."""
    for i in order:
        distance = -kink[i]
        for k in range(starts[i], starts[i + 1]):
            distance += values[k] * x[columns[k]]
        pull = distance + curvature[i] * u[i]
        excess = pull - min(max(pull, -epsilon), epsilon)
        best = 0.0 if excess == 0 else min(max(excess / curvature[i], low[i]), high[i])
        change = best - u[i]
        if change != 0:
            u[i] = best
            for k in range(starts[i], starts[i + 1]):
                x[columns[k]] -= change * values[k] * softness[columns[k]]

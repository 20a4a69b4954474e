"""Conjugate gradients."""

from collections.abc import Callable

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array


def conjugate_gradients(
    times: Callable[[Array], Array], target: Array, precondition: Callable[[Array], Array], goal: float, most_steps: int
) -> tuple[Array, int]:
    """An x with times(x) = target, and the steps taken. It stops once the residual's square is within `goal`."""
    x, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual).copy()
    size = float(np.vdot(residual, direction))
    for step in range(most_steps):
        if np.vdot(residual, residual) <= goal or seconds_left() <= 0:
            return x, step
        image = times(direction)
        if not (bend := float(np.vdot(direction, image))) > 0:
            return x if step else direction, step + 1
        x += size / bend * direction
        residual -= size / bend * image
        scaled = precondition(residual)
        previous, size = size, float(np.vdot(residual, scaled))
        direction *= size / previous
        direction += scaled
    return x, most_steps

"""Coordinate descent for many square-root lassos of one column on the others."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel


@kernel
def sweep_nodes(
    columns: Array, residuals: Array, coefs: Array, working: Array, lam: float, accuracy: float, sweeps: int
) -> None:
    """Lower ‖z‖ + lam·‖γ‖₁ over each node's working set, in place. Every array has a row for each column or node."""
    for node in range(len(residuals)):
        z, coef, members = residuals[node], coefs[node], np.flatnonzero(working[node])
        for _ in range(sweeps):
            size, largest_step = np.sqrt(np.dot(z, z)), 0.0
            for j in members:
                column = columns[j]
                pull = coef[j] + np.dot(column, z)
                step = np.sign(pull) * max(abs(pull) - lam * size, 0.0) - coef[j]
                if step != 0.0:
                    coef[j] += step
                    for i in range(len(z)):
                        z[i] -= step * column[i]
                    largest_step = max(largest_step, abs(step))
            if largest_step <= accuracy * size or size < accuracy:
                break

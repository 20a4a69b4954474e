"""Trend filtering's banded system, solved by a Riccati recursion on the state (w, Δw, Δ²w, …).

Cholesky's method on the band loses the polynomial pieces once length^(2·order) passes 1e16. This recursion carries
them as states, so it does not. The highest difference z is the control, and is 0 where the compliance is.
"""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.jit import kernel


@kernel
def sweep_curvature(weights: Array, compliance: Array, gains: Array) -> Array:
    """Returns the curvature in the first state. A row of `gains` gets the control's coupling, then its damping."""
    order = gains.shape[1] - 1
    top, cost = order - 1, np.zeros((order, order))
    for i in range(len(weights) - 1, -1, -1):
        if i < len(compliance):
            damping = gains[i, order] = 1 / (1 + compliance[i] * max(cost[top, top], 0.0))
            for a in range(order):
                gains[i, a] = cost[top, a] * damping
            for a in range(top):
                for b in range(a + 1):
                    cost[a, b] = cost[b, a] = cost[a, b] - compliance[i] * gains[i, a] * cost[top, b]
            for a in range(order):
                cost[top, a] = cost[a, top] = gains[i, a]
        for a in range(top, 0, -1):
            for b in range(order):
                cost[a, b] += cost[a - 1, b]
        for b in range(top, 0, -1):
            for a in range(order):
                cost[a, b] += cost[a, b - 1]
        cost[0, 0] += weights[i]
    return cost


@kernel
def sweep_slope(gains: Array, compliance: Array, slope: Array, u: Array, offset: Array, du: Array) -> Array:
    """Returns the slope in the first state. `du` gets what it would be at a state of 0."""
    order = gains.shape[1] - 1
    top, pull = order - 1, np.zeros(order)
    for i in range(len(slope) - 1, -1, -1):
        if i < len(compliance):
            force = pull[top] + u[i]
            du[i] = -force * gains[i, order] - gains[i, top] * offset[i]
            for a in range(top):
                pull[a] += gains[i, a] * (offset[i] - compliance[i] * force)
            pull[top] = -du[i] - u[i]
        for a in range(top, 0, -1):
            pull[a] += pull[a - 1]
        pull[0] += slope[i]
    return pull


@kernel
def roll_out(
    gains: Array, compliance: Array, offset: Array, state: Array, quantum: float, w: Array, z: Array, du: Array
) -> None:
    """Runs the states forward. Controls are rounded to any `quantum`, and later ones make up for it."""
    top = len(state) - 1
    for i in range(len(w)):
        w[i] = state[0]
        for a in range(top):
            state[a] += state[a + 1]
        if i < len(z):
            for a in range(top + 1):
                du[i] -= gains[i, a] * state[a]
            control = offset[i] + compliance[i] * du[i]
            z[i] = np.rint(control / quantum) * quantum if quantum else control
            state[top] += z[i]

"""Dual coordinate descent under a ridge, for matrices too large both ways for a Gram matrix."""

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import column_norms, reciprocal
from rlsspec.solvers.piecewise.target import Point, Target

_SWEEPS_A_ROUND = 10


def sweep_target(target: Target, start: Point | None, accuracy: float, most_rounds: int) -> Point:
    """An unpenalised column, the intercept's too, gets a ridge around its own last value, which fades as it settles."""
    from scipy import sparse

    from rlsspec.solvers.piecewise.sweep_kernel import sweep

    pieces, start, (rows, columns) = target.pieces, start or target.origin(), target.matrix.shape
    level = np.full((rows, 1), float(target.intercept))
    matrix = sparse.hstack([sparse.csr_array(target.matrix), sparse.csr_array(level)], format="csr")
    ridge, squares = np.append(target.box.l2, 0.0), column_norms(matrix) ** 2
    free, softness = np.flatnonzero(ridge == 0), reciprocal(ridge)
    softness[free] = 0.02 * (softness @ squares or 1.0) / len(free) * reciprocal(squares[free])
    curvature, free_columns = matrix.power(2) @ softness, matrix[:, free].T.tocsr()
    u = np.clip(start.duals, pieces.low, pieces.high)
    x = np.where(ridge > 0, -softness * (u @ matrix), np.append(start.coef, start.intercept))
    data = (matrix.indptr, matrix.indices, matrix.data, softness, curvature, pieces.low, pieces.high, pieces.kink)
    rng, moving = np.random.default_rng(0), np.arange(rows)
    for _ in range(most_rounds):
        for _ in range(_SWEEPS_A_ROUND):
            sweep(rng.permutation(moving), *data, float(pieces.epsilon), u, x)
            x[free] -= softness[free] * (free_columns @ u)
        z = matrix @ x
        losses = pieces.value(z)
        gaps = losses + pieces.conjugate(u) - u * z
        imbalance = np.abs(free_columns @ u) @ (
            np.abs(x[free]) + np.abs(z).mean() * reciprocal(np.sqrt(squares[free] / rows))
        )
        if gaps.sum() + imbalance <= accuracy * (losses.sum() + ridge @ x**2 / 2) or seconds_left() <= 0:
            break
        moving = np.flatnonzero(
            (u != pieces.subgradient(z)) | (np.abs(np.abs(z - pieces.kink) - pieces.epsilon) < 1e-3 * np.abs(z).mean())
        )
    return Point(x[:columns], float(x[-1]), u)

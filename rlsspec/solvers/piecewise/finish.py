"""Solving exactly, once it is known which hinges rest on their kinks."""

import numpy as np

from rlsspec.linalg.arrays import Array, column_norms, dense
from rlsspec.linalg.subspace import ScaledSvd, least_norm_solution
from rlsspec.solvers.piecewise.hinges import Hinges

_MOST_CORRECTIONS = 4


def on_kinks(hinges: Hinges, x: Array, sides: Array) -> tuple[Array, Array]:
    """x with exact zeros and bounds, and flags for the coefficients that are at neither."""
    rows, columns = hinges.matrix.shape
    held = (sides == 0) & (hinges.places >= rows)
    x, free = x.copy(), np.ones(columns, dtype=bool)
    x[hinges.places[held] - rows], free[hinges.places[held] - rows] = hinges.pieces.kink[held], False
    return x, free


def finish(hinges: Hinges, x: Array, u: Array, sides: Array) -> tuple[Array, Array]:
    """The best of a few exact solves, each of which moves the hinges that the last one showed on the wrong side."""
    pieces, trials = hinges.pieces, []
    on_coefficients = np.flatnonzero(hinges.places >= hinges.matrix.shape[0])
    columns = hinges.places[on_coefficients] - hinges.matrix.shape[0]
    for _ in range(_MOST_CORRECTIONS):
        exact_x, exact_u = _solved(hinges, x, u, sides)
        z, residual = hinges.apply(exact_x), hinges.ridge * exact_x + hinges.adjoint(exact_u)
        held = sides[on_coefficients] == 0
        shares = np.bincount(columns[held], minlength=len(x))[columns[held]]
        exact_u[on_coefficients[held]] -= residual[columns[held]] / shares
        objective = hinges.size(exact_x, z)
        outside = (exact_u - np.clip(exact_u, pieces.low, pieces.high)) / (pieces.high - pieces.low)
        crossed = sides * (z - pieces.kink) < 0
        gap = np.sum((pieces.high - pieces.low)[crossed] * np.abs(z - pieces.kink)[crossed])
        trials.append((gap + objective * np.abs(outside).max(), exact_x, exact_u))
        if not trials[-1][0] > 1e-12 * objective:
            break
        sides = np.where(crossed, 0, np.where(np.abs(outside) > 1e-12, np.sign(outside), sides))
    return min(trials, key=lambda trial: trial[0])[1:]


def _solved(hinges: Hinges, x: Array, u: Array, sides: Array) -> tuple[Array, Array]:
    """The least change to x and u that meets the optimality conditions for these sides. Ties may leave many."""
    pieces, (x, free) = hinges.pieces, on_kinks(hinges, x, sides)
    u = np.where(sides < 0, pieces.low, np.where(sides > 0, pieces.high, u))
    tight = np.flatnonzero((sides == 0) & (hinges.places < hinges.matrix.shape[0]))
    if not free.any():
        return x, u
    margin, ridge = dense(hinges.matrix[hinges.places[tight]][:, free]), hinges.ridge[free]
    svd = ScaledSvd(margin)
    x[free] += svd.solve((pieces.kink - hinges.apply(x))[tight, None])[:, 0]
    if ridge.any() and len(svd.values) < len(ridge):
        along = svd.null_space()
        along /= np.where((size := column_norms(np.sqrt(ridge)[:, None] * along)) > 0, size, np.inf)
        slope = along.T @ (hinges.ridge * x + hinges.adjoint(u))[free]
        x[free] -= along @ np.linalg.lstsq(along.T @ (ridge[:, None] * along), slope, rcond=1e-13)[0]
    if len(tight):
        room = np.sqrt(np.minimum(u - pieces.low, pieces.high - u)[tight].clip(0))
        excess = (hinges.ridge * x + hinges.adjoint(u))[free]
        u[tight] -= room * least_norm_solution(room[:, None] * margin, excess[:, None])[:, 0]
    return x, u

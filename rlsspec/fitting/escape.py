"""Finding a direction in which some rows gain and none loses, or proving that there is none."""

from typing import NamedTuple

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, reciprocal
from rlsspec.linalg.design import cross_product
from rlsspec.linalg.subspace import cholesky_solve, trusted_cholesky

_LARGEST_GRAM = 4000
_ROUND_OFF = 1e-11


class Cone(NamedTuple):
    """The directions x with gains·x ≥ 0, level·x = 0 and limits·x ≥ 0. One escapes if gains·x is not all 0."""

    gains: AnyMatrix
    level: AnyMatrix
    limits: AnyMatrix


def _gram(cone: Cone, weights: Array, level_weight: float) -> Array:
    gram = cross_product((cone.gains, np.zeros(0)), None, weights[:, None])
    return gram + cross_product((cone.level, np.zeros(0)), None, np.full((1, 1), level_weight))


def is_ruled_out(cone: Cone, pulls: Array, level_slopes: Array) -> bool:
    """By Stiemke's lemma nothing escapes if positive pulls on the gains balance. A Newton step balances these."""
    from scipy.linalg import lapack

    if not len(pulls):
        return True
    if cone.gains.shape[1] > _LARGEST_GRAM or not np.isfinite(pulls.sum() + level_slopes.sum()):
        return False
    typical = float(np.abs(np.append(pulls, level_slopes)).mean())
    gram, kept = _gram(cone, pulls, typical), np.arange(cone.gains.shape[1])
    if (factor := trusted_cholesky(gram, 1e10)) is None:
        plain = _gram(cone, np.ones(len(pulls)), 1.0)
        scale = reciprocal(np.sqrt(plain.diagonal()))
        _, pivots, rank, _ = lapack.dpstrf(plain * scale * scale[:, None], tol=1e-13)
        kept = pivots[:rank] - 1
        if (factor := trusted_cholesky(gram[np.ix_(kept, kept)], 1e10)) is None:
            return False
    step = np.zeros(len(gram))
    step[kept] = cholesky_solve(factor, (pulls @ cone.gains - level_slopes @ cone.level)[kept])
    return bool((cone.gains @ step).max() < 0.5)


def escape_direction(cone: Cone, guess: Array | None) -> Array | None:
    """Maximise the total gain, adding rows to a linear program as they are violated. The result is checked here."""
    from scipy import sparse
    from scipy.optimize import linprog

    rows = sparse.vstack([sparse.csr_array(part) for part in (cone.gains, cone.level, -cone.level, cone.limits)])
    scale = 1 / np.where((norms := column_norms(rows)) > 0, norms, 1.0)
    rows = rows * scale
    rows = sparse.csr_array(rows * reciprocal(column_norms(rows.T))[:, None])
    count, width = cone.gains.shape
    total, chosen = np.asarray(rows[:count].sum(axis=0)), np.zeros(rows.shape[0], dtype=bool)
    x, solved = np.sign(total) if guess is None else guess / scale, False
    while True:
        margins = rows @ x / (np.abs(x).max(initial=0.0) or 1.0)
        gains = margins[:count].max(initial=0.0) > 1e-7
        if gains and margins.min() >= -_ROUND_OFF:
            return x * scale
        wrong = np.flatnonzero((margins < -_ROUND_OFF) & ~chosen)
        if not width or seconds_left() <= 0 or (solved and not (gains and len(wrong))):
            return None
        chosen[wrong[np.argsort(margins[wrong])[: max(200, 3 * width)]]] = True
        options = {"time_limit": max(seconds_left(), 1e-3), "primal_feasibility_tolerance": 1e-10}
        result = linprog(-total, -rows[np.flatnonzero(chosen)], np.zeros(chosen.sum()), bounds=(-1, 1), options=options)
        if not result.success:
            return None
        x, solved = result.x, True

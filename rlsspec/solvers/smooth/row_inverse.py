"""The inverse of a ridge's Hessian through the rows that have curvature, by Woodbury's identity.

XXᵀ is formed once, so a fresh inverse costs only a factor of those rows' part of it. That matters near
interpolation, where the rows change at every step and an earlier inverse is of little use.
"""

from collections.abc import Callable

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.subspace import cholesky_solve
from rlsspec.problem.problem import Problem

_MOST_ROWS = 6000
_ROWS_A_COLUMN = 1.5  # beyond which the columns' inverse is the cheaper
_FAINTEST, _STIFFEST = 1e-2, 1e9  # a row's curvature over the ridge's. The cap keeps the subtraction's digits.


class RowInverse:
    def __init__(self) -> None:
        self._gram: Array | None = None  # X·diag(spread)·Xᵀ
        self._spread, self._kept = np.ones(1), 0

    def upkeep(self, problem: Problem) -> float:
        """What a fresh inverse costs, in steps of conjugate gradients. Infinite where there can be none."""
        rows, columns = problem.design.shape
        if problem.design.is_sparse or problem.targets > 1 or problem.blocks or not np.all(problem.box.l2 > 0):
            return np.inf
        if rows > min(_MOST_ROWS, _ROWS_A_COLUMN * columns):
            return np.inf
        if self._gram is None:
            return 60 + rows / 4 * (1 + 0.3 * rows / columns)
        return 1 + self._kept**3 / (300 * rows * columns)

    def at(self, problem: Problem, curvature: Array) -> Callable[[Array], Array]:
        """For the coefficients and then the intercept, in the problem's own units."""
        design, softness = problem.design, np.broadcast_to(1 / problem.box.l2, problem.coef_shape)
        size = float(softness.max())
        if self._gram is None or not np.allclose(softness / size, self._spread, rtol=1e-12, atol=0):
            self._spread = softness / size
            self._gram = design.row_gram(self._spread)
        reach = np.maximum(size * self._gram.diagonal(), 1e-300)
        stiffness = curvature * reach
        kept = np.flatnonzero(stiffness >= min(_FAINTEST, stiffness.max()))
        self._kept, roots = len(kept), np.sqrt(np.minimum(curvature[kept], _STIFFEST / reach[kept]))[:, None]
        system = self._gram.take(kept, axis=0).take(kept, axis=1)
        system *= size * roots
        system *= roots.T
        system.flat[:: len(kept) + 1] += 1
        factor = np.linalg.cholesky(system).T
        of_level = roots * cholesky_solve(factor, roots)
        level_softness = 1 / of_level.sum() if problem.intercept and of_level.any() else 0.0

        def inverse(target: Array) -> Array:
            forces = np.zeros((len(curvature), 1))
            forces[kept] = roots * cholesky_solve(factor, roots * design.apply(softness * target[:-1])[kept])
            level = level_softness * (target[-1] - forces.sum())
            forces[kept] += level * of_level
            return np.vstack([softness * (target[:-1] - design.adjoint(forces)), level])

        return inverse

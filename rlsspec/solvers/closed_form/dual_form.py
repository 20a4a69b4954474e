"""More columns than rows, under a diagonal penalty: the n × n system."""

from collections.abc import Iterator, Sequence

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, Array, reciprocal, side_by_side
from rlsspec.linalg.subspace import ScaledSvd, cholesky_solve, trusted_cholesky
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import penalty_gradient, quadratic_blocks, squared_loss

_LARGEST_CONDITION = 1e9


def _diagonal(problem: Problem) -> tuple[Array, Array]:
    """The penalty as Σ weights·(w − center)²/2."""
    weights = problem.box.l2 + sum(function.weights for _, function in quadratic_blocks(problem))
    weights = np.broadcast_to(weights, (problem.design.shape[1], 1))
    zero = np.zeros(problem.coef_shape)
    return weights, zero - penalty_gradient(problem, zero) * reciprocal(weights)


def solve(problems: Sequence[Problem], strengths: Sequence[float]) -> Iterator[Array]:
    (weights, center), (last_weights, last_center) = _diagonal(problems[0]), _diagonal(problems[-1])
    total = float(weights.sum())
    growth = float(last_weights.sum()) / total if total else 1.0
    if np.allclose(last_weights, growth * weights, rtol=1e-14, atol=0) and np.allclose(
        last_center, center, rtol=1e-14, atol=0
    ):
        ridges = [float(_diagonal(problem)[0].sum()) / total if total else 0.0 for problem in problems]
        yield from _proportional(problems[0], weights if total else np.ones_like(weights), center, ridges)
    else:  # a fixed ridge beside a varying one with other factors: no one decomposition serves
        for problem in problems:
            yield from _proportional(problem, *_diagonal(problem), [1.0])


def _proportional(problem: Problem, weights: Array, center: Array, ridges: list[float]) -> Iterator[Array]:
    """Solve with the penalty multiplied by each of `ridges`; 0 gives the shortest least squares fit."""
    design, loss, width = problem.design, squared_loss(problem), problem.targets
    rows = design.shape[0]
    root, spread = np.sqrt(loss.weights) * np.ones((rows, 1)), reciprocal(weights)
    free = np.flatnonzero(weights[:, 0] == 0)
    unpenalised = ScaledSvd(root * design.columns(free))
    basis = unpenalised.left
    if problem.intercept:
        basis = np.hstack([basis, root / np.linalg.norm(root)])

    def project(v: Array) -> Array:
        return v - basis @ (basis.T @ v)

    def lift(duals: Array) -> Array:
        return spread * design.adjoint(root * project(duals))

    gram = project(project(root * design.row_gram(spread) * root.T).T)
    # The projected directions play no part; filling them in keeps the condition number honest.
    gram += (gram.trace() / rows or 1.0) * (basis @ basis.T)
    factor = trusted_cholesky(gram + ridges[0] * np.eye(rows), _LARGEST_CONDITION) if len(ridges) == 1 else None
    if factor is None:
        values, vectors = np.linalg.eigh(gram)
        real = values > rows * EPS * values[-1]

    def inverse(ridge: float, v: Array) -> Array:
        if factor is not None:
            return cholesky_solve(factor, v)
        return vectors @ (vectors.T @ v * reciprocal(np.where(real, values + ridge, 0.0))[:, None])

    y = root * (loss.center - design.apply(center))
    size = max(1, 2_000_000 // (design.shape[1] * width))
    for start in range(0, len(ridges), size):
        batch = ridges[start : start + size]
        all_y, all_ridges = np.tile(y, len(batch)), np.repeat(batch, width)
        duals, coef, residual = np.zeros_like(all_y), np.zeros((design.shape[1], all_y.shape[1])), all_y
        for _ in range(2 if factor is not None else 3):
            check_clock()
            errors = np.split(project(residual) - all_ridges * duals, len(batch), axis=1)
            step = side_by_side([inverse(ridge, error) for ridge, error in zip(batch, errors, strict=True)])
            duals, coef = duals + step, coef + lift(step)
            residual = all_y - root * design.apply(coef)
        coef[free] = unpenalised.solve(residual)
        yield from (part + center for part in np.split(coef, len(batch), axis=1))

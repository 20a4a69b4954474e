"""Problems too large to factor, by conjugate gradients, each started from the one before."""

from collections.abc import Iterator, Sequence

import numpy as np

from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import quadratic_blocks, smooth_gradient, squared_loss

_MOST_STEPS = 20_000


def _preconditioner(problem: Problem) -> Array:
    rows, columns = problem.design.shape
    penalty = problem.box.l2 + np.zeros((columns, 1))
    for matrix, function in quadratic_blocks(problem):
        penalty += (matrix * matrix).T @ (function.weights * np.ones((matrix.shape[0], 1)))
    if np.count_nonzero(penalty == 0) >= rows:
        return np.ones((1, 1))  # there are many minimisers, and only plain steps lead to the shortest
    return reciprocal(penalty + squared_loss(problem).weights.mean() * problem.design.norms[:, None] ** 2)


def _conjugate_gradients(problem: Problem, coef: Array) -> Array:
    design, weights, l2 = problem.design, squared_loss(problem).weights, problem.box.l2
    scale, zero = _preconditioner(problem), np.zeros_like(coef)
    blocks = list(quadratic_blocks(problem))
    target = 1e-30 * (scale * smooth_gradient(problem, zero) ** 2).sum(axis=0)
    residual = -smooth_gradient(problem, coef) - l2 * coef
    direction, size = scale * residual, (scale * residual**2).sum(axis=0)
    for _ in range(_MOST_STEPS):
        if (size <= target).all() or seconds_left() <= 0:
            break
        image = design.adjoint(weights * design.apply(direction)) + l2 * direction
        for matrix, function in blocks:
            image += matrix.T @ (function.weights * (matrix @ direction))
        step = np.where(size > target, size * reciprocal((direction * image).sum(axis=0)), 0.0)
        coef, residual = coef + step * direction, residual - step * image
        previous, size = size, (scale * residual**2).sum(axis=0)
        direction = scale * residual + size * reciprocal(previous) * direction
    return coef


def solve(problems: Sequence[Problem], strengths: Sequence[float]) -> Iterator[Array]:
    coef = np.zeros(problems[0].coef_shape)
    for problem in problems:
        check_clock()
        coef = _conjugate_gradients(problem, coef)
        yield coef

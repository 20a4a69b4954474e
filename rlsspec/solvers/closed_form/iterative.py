"""Problems too large to factor, by conjugate gradients, each started from the one before."""

from collections.abc import Iterator, Sequence

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, column_norms, reciprocal
from rlsspec.linalg.conjugate_gradients import conjugate_gradients
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import penalty_diagonal, quadratic_blocks, smooth_gradient, squared_loss

_MOST_STEPS = 20_000


def _preconditioner(problem: Problem) -> Array:
    penalty = penalty_diagonal(problem)
    if np.count_nonzero(penalty == 0) >= problem.design.shape[0]:
        return np.ones((1, 1))  # there are many minimisers, and only plain steps lead to the shortest
    return reciprocal(penalty + squared_loss(problem).weights.mean() * problem.design.norms[:, None] ** 2)


def _minimiser(problem: Problem, coef: Array) -> Array:
    design, weights, l2 = problem.design, squared_loss(problem).weights, problem.box.l2
    scale, blocks = np.sqrt(_preconditioner(problem)), list(quadratic_blocks(problem))

    def times(v: Array) -> Array:
        v = scale * v
        image = design.adjoint(weights * design.apply(v)) + l2 * v
        for matrix, function in blocks:
            image += matrix.T @ (function.weights * (matrix @ v))
        return scale * image

    # The targets are solved as one, so each is first brought to the same size.
    sizes = column_norms(scale * smooth_gradient(problem, np.zeros_like(coef)))
    residual = scale * (-smooth_gradient(problem, coef) - l2 * coef) * reciprocal(sizes)
    return coef + scale * sizes * conjugate_gradients(times, residual, np.asarray, 1e-30, _MOST_STEPS)[0]


def solve(problems: Sequence[Problem], strengths: Sequence[float]) -> Iterator[Array]:
    coef = np.zeros(problems[0].coef_shape)
    for problem in problems:
        check_clock()
        coef = _minimiser(problem, coef)
        yield coef

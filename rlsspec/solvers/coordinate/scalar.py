"""What the prox of a problem's scalar penalty r reveals about it, without its value."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.scalar_prox import ScalarProx


def scalar_of(problem: Problem) -> ScalarProx:
    scalar = problem.blocks[0].function.scalar
    assert scalar is not None
    return scalar


def scalar_steps(problem: Problem, pulls: Array, curvatures: Array, weights: Array) -> Array:
    """Each entry's argmin of curvature·x²/2 − pull·x + weight·r(x), for r the problem's scalar penalty."""
    from rlsspec.solvers.coordinate import sweep_kernel

    scalar = scalar_of(problem)
    curvatures, weights = (np.broadcast_to(array, pulls.shape).flatten() for array in (curvatures, weights))
    return sweep_kernel.scalar_steps(pulls.flatten(), curvatures, weights, *scalar.addresses).reshape(pulls.shape)


def scalar_slope(problem: Problem, x: Array, guess: Array, curvatures: Array, weights: Array) -> Array:
    """The weighted scalar penalty's subgradient at x nearest the guess: the one at which a short step returns x."""
    stiff = 1e3 * curvatures
    for _ in range(5):
        guess = guess + stiff * (x - scalar_steps(problem, guess + stiff * x, stiff, weights))
    return guess


def scalar_bend(problem: Problem, x: Array, slope: Array, curvatures: Array, weights: Array) -> Array:
    """The weighted scalar penalty's second derivative at non-zero points where it has this slope, read off its prox."""
    nudge = 1e-6 * curvatures * x
    rate = (scalar_steps(problem, curvatures * x + slope + nudge, curvatures, weights) - x) / nudge
    bend = 1 / np.maximum(rate, 1e-12 / curvatures) - curvatures
    return np.where((np.abs(bend) > 1e-8 * curvatures) & (weights > 0), bend, 0.0)

"""The p × p system: one factorisation for a whole path, and one step of refinement on the true residuals."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, side_by_side
from rlsspec.linalg.subspace import cholesky_solve, trusted_cholesky
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import penalty_gradient, penalty_hessian, squared_loss

_LARGEST_CONDITION = 1e9  # one refinement squares the relative error of 1e-7 that this allows
_FEW = 6  # problems, for which a Cholesky factor each is cheaper than one eigendecomposition

Inverse = Callable[[int, Array], Array]


def _hessian(problem: Problem, gram: Array) -> Array:
    hessian = gram + penalty_hessian(problem)
    diagonal = hessian.diagonal() + problem.box.l2[:, 0]
    np.fill_diagonal(hessian, np.where(diagonal > 0, diagonal, 1.0))  # a column that nothing sees stays at 0
    return hessian


def _inverse(problems: Sequence[Problem], strengths: Sequence[float], gram: Array) -> Inverse | None:
    if len(problems) <= _FEW or min(strengths) == max(strengths):
        factors = [trusted_cholesky(_hessian(problem, gram), _LARGEST_CONDITION) for problem in problems]
        usable = [factor for factor in factors if factor is not None]
        return (lambda index, g: cholesky_solve(usable[index], g)) if len(usable) == len(factors) else None
    # The Hessian is linear in the strength, so one basis makes it diagonal all along the path.
    order = np.argsort(strengths)
    low, middle, high = order[0], order[len(order) // 2], order[-1]
    weakest, base, strongest = (_hessian(problems[index], gram) for index in (low, middle, high))
    factor = trusted_cholesky(base, _LARGEST_CONDITION)
    if factor is None or any(trusted_cholesky(end, _LARGEST_CONDITION) is None for end in (weakest, strongest)):
        return None
    whiten = np.linalg.inv(factor)
    rates, rotation = np.linalg.eigh(whiten.T @ ((strongest - weakest) / (strengths[high] - strengths[low])) @ whiten)
    basis, rates = whiten @ rotation, np.maximum(rates, 0.0)[:, None]
    return lambda index, g: basis @ (basis.T @ g / (1 + (strengths[index] - strengths[middle]) * rates))


def solve(problems: Sequence[Problem], strengths: Sequence[float]) -> Iterator[Array]:
    first = problems[0]
    design, loss, width = first.design, squared_loss(first), first.targets
    inverse = _inverse(problems, strengths, design.gram(loss.weights))
    if inverse is None:
        return
    zero, pull = np.zeros(first.coef_shape), design.adjoint(loss.weights * loss.center)
    size = max(1, 4_000_000 // (design.shape[0] * width))
    for start in range(0, len(problems), size):
        check_clock()
        batch = range(start, min(start + size, len(problems)))
        rough = [inverse(index, pull - penalty_gradient(problems[index], zero)) for index in batch]
        outputs = np.split(design.apply(side_by_side(rough)), len(batch), axis=1)
        slopes = np.split(design.precise_adjoint(side_by_side([loss.gradient(z) for z in outputs])), len(batch), axis=1)
        for index, coef, slope in zip(batch, rough, slopes, strict=True):
            yield coef - inverse(index, slope + problems[index].box.l2 * coef + penalty_gradient(problems[index], coef))

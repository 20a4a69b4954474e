"""lambda_max, and the default grid below it."""

from dataclasses import replace

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate
from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.driver import Settings, solve
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.quadratic import Quadratic

GRID_SIZE = 100
_RIDGE_TOP, _RIDGE_SPAN = 100.0, 1e-8


def _gradient_with_columns_held(problem: Problem, held: Array) -> Array:
    """The gradient at the best fit in which the held coefficients rest as near 0 as the bounds allow."""
    rest, box = problem.start(), problem.box
    coef, intercept = rest, np.zeros(problem.targets)
    if not (held.all() and isinstance(problem.loss, Quadratic)):
        pinned = ElasticBox(
            box.l1, box.l2, np.where(held, rest[:, :1], box.lower), np.where(held, rest[:, :1], box.upper)
        )
        answer = solve(Family(replace(problem, box=pinned)), Settings())[0].answer
        coef, intercept = answer.coef, answer.intercept
    gradient = judge([problem], [Candidate(coef, intercept)], np.inf)[0].gradient
    assert gradient is not None
    return gradient


def _lasso_top(problem: Problem, factors: Array) -> float:
    gradient = _gradient_with_columns_held(problem, factors > 0)
    return float(((problem.box.pull(problem.start(), gradient) - problem.box.l1) * reciprocal(factors)).max())


def _ridge_top(problem: Problem, penalty: Problem) -> float:
    """No lambda makes a ridge's coefficients 0, so start where it outweighs the data a hundredfold."""
    rows, columns = problem.design.shape
    zero = np.zeros((rows, problem.targets))
    curvature = problem.loss.curvature(zero).mean() if problem.loss.can("curvature") else 1 / (rows * problem.unit)
    stiffness = penalty.box.l2[:, 0] + np.zeros(columns)
    for block in penalty.blocks:
        weights = block.function.curvature(zero[:1])
        matrix = None if block.operator is None else block.operator.matrix
        stiffness += weights[:, 0] if matrix is None else (matrix * matrix).T @ np.resize(weights, matrix.shape[0])
    return float(_RIDGE_TOP * curvature * np.asarray(problem.design.norms) ** 2 @ reciprocal(stiffness))


def default_grid(binding: Binding) -> Array:
    problem = binding.fixed
    penalty = replace(problem, box=ElasticBox(), blocks=()).plus(binding.varying)
    rows, columns = problem.design.shape
    if penalty.box.has_l1 and not penalty.blocks:
        top, span = _lasso_top(problem, penalty.box.l1), 1e-4 if rows > columns else 1e-2
    elif all(isinstance(block.function, Quadratic) for block in penalty.blocks):
        top, span = _ridge_top(problem, penalty), _RIDGE_SPAN
    else:
        raise SpecError(f"{binding.varying[0].label} has no default grid. Give `lambdas`.")
    # Where every lambda gives the same fit, such as for a constant target, any grid will do.
    return (top if top > 0 else 1.0) * np.geomspace(1.0, span, GRID_SIZE)

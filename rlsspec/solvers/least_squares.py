"""What the solvers for sums of squares share."""

from collections.abc import Iterator

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, dense
from rlsspec.linalg.design import cross_product
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.quadratic import Quadratic


def why_not_least_squares(problem: Problem, needs: str) -> str | None:
    """None if everything outside the box is a sum of squares."""
    if not isinstance(problem.loss, Quadratic):
        return f"needs a squared loss; {problem.loss_label} is not one"
    for block in problem.blocks:
        if not isinstance(block.function, Quadratic) or block.on_predictions:
            return f"needs {needs}, unlike {block.label}"
    return None


def squared_loss(problem: Problem) -> Quadratic:
    assert isinstance(problem.loss, Quadratic)
    return problem.loss


def quadratic_blocks(problem: Problem, picked: Indices | None = None) -> Iterator[tuple[AnyMatrix, Quadratic]]:
    """Each block's matrix, on the picked columns, with its function."""
    for block in problem.blocks:
        from scipy import sparse

        assert isinstance(block.function, Quadratic)
        matrix = (
            sparse.eye_array(problem.design.shape[1], format="csc") if block.operator is None else block.operator.matrix
        )
        yield matrix if picked is None else matrix[:, picked], block.function


def penalty_hessian(problem: Problem, picked: Indices | None = None) -> Array | float:
    """The Hessian of the blocks."""
    parts = quadratic_blocks(problem, picked)
    return sum(dense(cross_product((matrix, np.zeros(0)), None, function.weights)) for matrix, function in parts)


def penalty_diagonal(problem: Problem) -> Array:
    """The diagonal of the Hessian of the blocks and the ridge."""
    total = problem.box.l2 + np.zeros((problem.design.shape[1], 1))
    for matrix, function in quadratic_blocks(problem):
        total += (matrix * matrix).T @ (function.weights * np.ones((matrix.shape[0], 1)))
    return total


def penalty_gradient(problem: Problem, coef: Array) -> Array:
    """The gradient of the blocks that are sums of squares."""
    total = np.zeros(coef.shape)
    for block in problem.blocks:
        if not isinstance(block.function, Quadratic):
            continue
        slope = block.function.gradient(block.apply(coef, coef))
        total = total + (slope if block.operator is None else block.operator.adjoint(slope))
    return total


def smooth_gradient(problem: Problem, coef: Array) -> Array:
    """The gradient of the loss and the sums of squares, at intercept 0: the best one for a squared loss."""
    predictions = (
        problem.design.apply(coef) if np.count_nonzero(coef) else np.zeros((problem.design.shape[0], problem.targets))
    )
    gradient = problem.design.adjoint(problem.loss.gradient(predictions))
    return gradient + penalty_gradient(problem, coef) if problem.blocks else gradient

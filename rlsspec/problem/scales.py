"""The natural sizes of a problem's quantities, which make tolerances and step sizes free of the data's units."""

import numpy as np

from rlsspec.linalg.arrays import Array, column_norms, reciprocal, scaled
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic


def zero_objective(problem: Problem) -> float:
    start = problem.start()
    predictions = problem.design.apply(start) if start.any() else np.zeros((problem.design.shape[0], problem.targets))
    return problem.value(start, predictions)


def coefficient_units(problem: Problem) -> Array:
    """The size of a coefficient that matters: one that moves the predictions, unless its penalty forbids that."""
    design, box = problem.design, problem.box
    spread = np.asarray(design.norms)[:, None] / (1.0 if design.is_identity else design.shape[0] ** 0.5)
    typical = float(np.median(spread[spread > 0])) if spread.any() else 1.0
    units = problem.unit / np.where(spread > 0, spread, typical)
    if (box.has_l1 or box.has_l2) and 0 < (budget := 10 * zero_objective(problem)) < np.inf:
        with np.errstate(divide="ignore"):
            units = np.minimum(units, np.minimum(budget / box.l1, np.sqrt(budget / box.l2)))
    for block in problem.blocks:
        function = block.function
        if isinstance(function, Quadratic) and block.operator is not None and function.center.any():
            # A centre pulls each coefficient out, against the stiffness of the loss and its own.
            matrix, weights = block.operator.matrix, np.broadcast_to(function.weights, (block.operator.rows, 1))
            pull = np.abs(matrix.T @ (weights * function.center)).max(axis=1, keepdims=True)
            stiffness = problem.loss_at_zero * (spread / problem.unit) ** 2 + (matrix * matrix).T @ weights
            units = np.maximum(units, pull * reciprocal(stiffness))
    return np.maximum(units, np.abs(problem.start()).max(axis=1, keepdims=True))


def least_units(problem: Problem, block: Block, coef: Array | None = None) -> Array:
    """Sizes at which each coefficient moves a block's argument no more than the most delicate one does at its unit.

    A constraint ties its coefficients together, so an error that is nothing to one of them may be much to another.
    Units far above an answer's own coefficients were a poor guess, and give way to those.
    """
    operator = block.operator
    reach = np.ones((1, 1)) if operator is None else operator.adjoint_magnitude(np.ones((operator.rows, 1)))
    least = np.min(coefficient_units(problem) * reach, where=reach > 0, initial=np.finfo(float).max)
    if coef is not None:
        least = np.minimum(least, 1e3 * (np.abs(coef) * reach).max(axis=0))
    return least * reciprocal(reach)


def argument_unit(problem: Problem, block: Block, units: Array, by_row: bool) -> Array:
    """The size of a block's argument when the coefficients have these units: for each row, or one for all."""
    if block.on_predictions:
        return np.full((1, 1), problem.unit)
    sizes = units if block.operator is None else column_norms(scaled(block.operator.matrix, units.T).T)[:, None]
    typical = float(np.exp(np.log(sizes[sizes > 0]).mean())) if sizes.any() else 1.0
    return np.where(sizes > 0, sizes, typical) if by_row else np.full((1, 1), typical)

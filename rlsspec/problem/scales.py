"""The natural sizes of a problem's quantities, which make tolerances and step sizes free of the data's units."""

import numpy as np

from rlsspec.linalg.arrays import Array, column_norms, scaled
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block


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
    return np.maximum(units, np.abs(problem.start()).max(axis=1, keepdims=True))


def argument_unit(problem: Problem, block: Block, units: Array, by_row: bool) -> Array:
    """The size of a block's argument when the coefficients have these units: for each row, or one for all."""
    if block.on_predictions:
        return np.full((1, 1), problem.unit)
    sizes = units if block.operator is None else column_norms(scaled(block.operator.matrix, units.T).T)[:, None]
    typical = float(np.exp(np.log(sizes[sizes > 0]).mean())) if sizes.any() else 1.0
    return np.where(sizes > 0, sizes, typical) if by_row else np.full((1, 1), typical)

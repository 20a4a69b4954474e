"""Whether the coefficients could go on in a step's direction for ever, at no cost."""

import numpy as np

from rlsspec.errors import NoMinimiserError
from rlsspec.linalg.arrays import Array, column_norms
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block

_SETTLING = 1e-3  # a change in the predictions, below which a coefficient is settling and not running off
_CANCELLED = 1e-6  # of the terms of a sum


def is_free(problem: Problem, change: Array) -> bool:
    """However small a penalty is, it holds back what it covers."""
    running = _running(problem, change)
    blocks = (Block(problem.box), *problem.blocks)
    return any(all(_allows(block, direction) for block in blocks) for direction in (change * running, change))


def no_minimiser(problem: Problem, change: Array) -> NoMinimiserError:
    cause = "the intercept runs off, so a class has no rows here, or a count is 0 in every row. Add such rows."
    if _running(problem, change).any():
        cause = (
            "coefficients that no penalty holds back grow, so some rows are separable from the rest. "
            "Add a ridge or lasso that covers every column, or bounds."
        )
    return NoMinimiserError(f"{problem.loss_label} has no minimiser: it keeps falling as {cause}")


def _running(problem: Problem, change: Array) -> Array:
    return np.abs(change) * column_norms(problem.design.columns())[:, None] > _SETTLING


def _allows(block: Block, direction: Array) -> bool:
    image, function = block.apply(direction, direction), block.function
    if block.operator is not None:
        image = np.where(np.abs(image) > _CANCELLED * (abs(block.operator.matrix) @ np.abs(direction)), image, 0.0)
    if isinstance(function, ElasticBox):
        low, high = function.dual_range
        return not (((image < 0) & (low != 0)) | ((image > 0) & (high != 0))).any()
    return not image.any() or not (function.is_constraint or function.value(image))

"""Replacing a tall least squares problem by a square one with the same objective."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.matrix_design import FactorDesign
from rlsspec.linalg.subspace import trusted_cholesky
from rlsspec.problem.problem import Family, Problem
from rlsspec.terms.functions.quadratic import Quadratic

# Within this condition number the Gram matrix gives the loss at every w to about 1e-10, relative.
_LARGEST_CONDITION = 3e5
_LEAST_WORK = 200_000  # entries times problems


def _pivoted_factor(gram: Array) -> Array:
    """Rows with this Gram matrix, less the directions in which it holds only round-off."""
    from scipy.linalg import lapack

    scale = np.sqrt(gram.diagonal())
    triangle, pivots, rank, _ = lapack.dpstrf(gram / scale / scale[:, None], tol=1e-13)
    return np.triu(triangle[:rank])[:, np.argsort(pivots)] * scale


def from_gram(gram: Array, targets: int, regardless: bool = False) -> tuple[FactorDesign, Quadratic] | None:
    """A design and a loss from the weighted Gram matrix of [X y], or None if that has lost too many digits.

    `regardless` always gives them: right to round-off beside the loss at 0, which will do for scoring a fold.
    """
    live = np.flatnonzero(gram.diagonal())
    whole = len(live) == len(gram)
    block = gram if whole else gram[np.ix_(live, live)]
    factor = trusted_cholesky(block, _LARGEST_CONDITION)
    if factor is None and regardless:
        factor = _pivoted_factor(block) if len(live) else np.zeros((1, 0))
    if factor is None:
        return None
    rows = factor
    if not whole:
        rows = np.zeros((len(factor), len(gram)))
        rows[:, live] = factor
    design = FactorDesign(np.ascontiguousarray(rows[:, :-targets]), gram[:-targets, :-targets])
    return design, Quadratic(np.ones((1, 1)), rows[:, -targets:].copy())


def worth_compressing(problem: Problem, rows: int, count: int) -> bool:
    """For `count` least squares problems like this one, on so many of its rows."""
    columns = problem.design.shape[1]
    if not isinstance(problem.loss, Quadratic) or any(block.on_predictions for block in problem.blocks):
        return False
    if problem.design.is_identity or rows < 1.5 * (columns + problem.targets) or rows * columns * count < _LEAST_WORK:
        return False
    if problem.design.is_sparse:
        return columns <= 300
    few_columns_needed = problem.box.has_l1 and count == 1
    return columns <= (250 if few_columns_needed else 3000)


def compressed(family: Family) -> Family:
    """An equivalent family on about p rows, where that saves time and costs no accuracy; else the same family."""
    loss, (rows, columns) = family.fixed.loss, family.fixed.design.shape
    if not isinstance(loss, Quadratic) or rows * columns * len(family) < _LEAST_WORK:
        return family
    problem = family[0]
    if not worth_compressing(problem, rows, len(family)):
        return family
    # X and y are both centred already, so the intercept is 0 and drops out.
    weighted = loss.weights * loss.center
    cross = problem.design.adjoint(weighted)
    gram = np.block([[problem.design.gram(loss.weights), cross], [cross.T, loss.center.T @ weighted]])
    small = from_gram(gram, problem.targets)
    return family if small is None else family.with_data(*small, intercept=False)

"""The default grid of a path."""

import math
from collections.abc import Sequence

import numpy as np

from rlsspec.fitting.lambda_max import lambda_max
from rlsspec.fitting.lambda_search import settling_lambda
from rlsspec.fitting.null_fit import null_fit
from rlsspec.fitting.scales import coefficient_curvatures
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.linalg.graph_root import GraphOnKernel
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.kernel_norm import KernelNorm
from rlsspec.terms.functions.own_grid import HasOwnGrid
from rlsspec.terms.functions.quadratic import Quadratic

_GRID_SIZE = 100
_RIDGE_TOP, _RIDGE_SPAN = 100.0, 1e-8
_SPAN, _WIDE_SPAN, _UNKNOWN_SPAN = 1e-4, 1e-2, 1e-6


def default_grid(binding: Binding) -> Array:
    problem, penalty = binding.fixed, binding.varying
    rows, columns = problem.design.observations, problem.design.shape[1]
    if penalty and isinstance(function := penalty[0].function, HasOwnGrid):
        null = null_fit(problem, penalty)
        gradient = np.zeros(problem.coef_shape) if null is None else null.gradient
        return function.default_grid(gradient, coefficient_curvatures(problem), rows)
    if penalty and all(map(_is_ridge, penalty)):
        top, span = _ridge_top(problem, penalty), _RIDGE_SPAN
        if binding.features.kernel is not None:
            # Most of a kernel's eigenvalues lie far below its trace, so the best lambda is often tiny.
            top, span = top / 10, span / 10
    elif math.isfinite(top := lambda_max(binding)):
        # With no more rows than columns, a weaker penalty on them only brings the fit nearer to interpolation.
        wide = rows <= columns and not problem.design.is_identity and all(block.picks_rows for block in penalty)
        span = _WIDE_SPAN if wide else _SPAN
    else:
        top, span = settling_lambda(problem, penalty), _UNKNOWN_SPAN
    # Where every lambda gives the same fit, such as for a constant target, any grid will do.
    return (top if top > 0 else 1.0) * np.geomspace(1.0, span, _GRID_SIZE)


def _is_ridge(block: Block) -> bool:
    function = block.function
    is_quadratic = isinstance(function, Quadratic | KernelNorm) or (
        isinstance(function, ElasticBox) and not function.has_l1
    )
    return is_quadratic and not block.on_predictions


def _ridge_top(problem: Problem, penalty: Sequence[Block]) -> float:
    """No lambda makes a ridge's coefficients 0, so start where it outweighs the data a hundredfold."""
    stiffness = np.zeros((problem.design.shape[1], 1))
    for block in penalty:
        function, operator = block.function, block.operator
        if isinstance(function, KernelNorm):
            stiffness += function.weight
            continue
        weights = function.l2 if isinstance(function, ElasticBox) else function.curvature(stiffness)
        weights = weights.mean(axis=1, keepdims=True)
        if isinstance(operator, GraphOnKernel):  # it sees the outputs, as the loss does
            weights = weights * np.mean(problem.design.norms**2)
        stiffness += weights if operator is None else (operator.matrix**2).T @ (weights * np.ones((operator.rows, 1)))
    return _RIDGE_TOP * float(np.vdot(coefficient_curvatures(problem), reciprocal(stiffness)))

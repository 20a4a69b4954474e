"""A penalty's public methods, worked out from its blocks. Each takes w as a vector, or as a matrix of targets."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, dense, norm
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block


def cvxpy_of(blocks: Sequence[Block], w: Expression) -> Expression:
    import cvxpy as cp

    matrix, total = cp.reshape(w, (w.shape[0], -1), order="C"), cp.Constant(0.0)
    for block in blocks:
        image = matrix if block.operator is None else block.operator.matrix @ matrix
        form = block.function.cvxpy(image, np.ones((1, 1)))
        if form.constraints:
            raise NotImplementedError
        total = total + form.weight * form.expression
    return total


def value_of(blocks: Sequence[Block], w: Array) -> float:
    return float(sum(block.function.value(block.apply(w, w)) for block in blocks))


def _only(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    if all(isinstance(block.function, ElasticBox) and block.operator is None for block in blocks):
        return Block(reduce(add, [block.function for block in blocks], ElasticBox()))
    raise NotImplementedError


def prox_of(blocks: Sequence[Block], v: Array, t: float) -> Array:
    if (block := _only(blocks)).has_prox:
        return block.prox(v, t)
    if block.operator is not None or (scalar := block.function.scalar) is None:
        raise NotImplementedError
    return np.vectorize(scalar.function, otypes=[float])(v, t * scalar.weights, *scalar.parameters)


def gradient_of(blocks: Sequence[Block], w: Array) -> Array:
    total = np.zeros_like(w)
    for block in blocks:
        function, z = block.function, block.apply(w, w)
        smooth_box = isinstance(function, ElasticBox) and not (function.has_l1 or function.has_bounds)
        if not (smooth_box or function.can("gradient")):
            raise NotImplementedError
        slope = function.subgradient(z)
        total += slope if block.operator is None else block.operator.adjoint(slope)
    return total


def conjugate_of(blocks: Sequence[Block], u: Array) -> float:
    block = _only(blocks)
    function, operator = block.function, block.operator
    if not function.can("conjugate"):
        raise NotImplementedError
    if operator is not None:
        # Only where Aᵀs = u has one solution at most is there nothing left to minimise over.
        if not operator.invertible or np.linalg.matrix_rank(dense(operator.matrix)) < operator.rows:
            raise NotImplementedError
        solved = operator.solve_adjoint(u)
        if norm(operator.adjoint(solved) - u) > 1e-11 * norm(u):
            return math.inf
        u = solved
    limit = function.dual_limit(u)
    return function.conjugate(limit * u) if limit >= 1 - 1e-12 else math.inf

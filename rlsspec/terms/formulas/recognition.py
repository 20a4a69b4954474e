"""Finding the built-in functions in a CVXPY form, so that a formula gets their fast paths and their conjugates."""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from scipy import sparse

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.linalg.operator import Operator, Selection
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.quadratic import Quadratic

_WIDEST_FILLED = 2000


def known_blocks(node: Expression, w: Expression, weight: float = 1.0) -> list[Block] | None:
    """Blocks that add up to weight·node, or None if some part has no built-in function."""
    if weight <= 0 or not node.variables() or node.size != 1:
        return None
    first, *rest = node.args or [node]
    if isinstance(node, AddExpression):
        found = [known_blocks(part, w, weight) for part in node.args]
        return None if None in found else [block for blocks in found for block in blocks or ()]
    if isinstance(node, cp.multiply) and not first.variables():
        return known_blocks(rest[0], w, weight * np.asarray(first.value).item())
    if isinstance(node, cp.multiply | DivExpression | cp.quad_over_lin) and not rest[0].variables():
        number = np.asarray(rest[0].value).item()
        weight *= number if isinstance(node, cp.multiply) else 1 / number
        if not isinstance(node, cp.quad_over_lin):
            return known_blocks(first, w, weight)
        return _block("square", first, w, weight) if weight > 0 else None
    if isinstance(node, cp.atoms.norm1):
        return _block("abs", first, w, weight)
    if isinstance(node, cp.Pnorm) and node.p == 2:
        return _block("norm", first, w, weight)
    if isinstance(node, Sum) and first.size > 1:
        node = first
    if isinstance(node, cp.abs):
        return _block("abs", node.args[0], w, weight)
    if type(node).__name__.lower().startswith("power") and node.p.value == 2:
        return _block("square", node.args[0], w, weight)
    return None


def with_factors(blocks: list[Block], factors: Array) -> list[Block] | None:
    """Known blocks with each coefficient's term weighted, or None if some term is not of one coefficient."""
    if factors.min() == factors.max():
        return [Block(b.function.with_strength(factors.max()), b.operator) for b in blocks if factors.any()]
    weighted = []
    for block in blocks:
        function, operator = block.function, block.operator
        if operator is None and isinstance(function, ElasticBox):
            weighted.append(Block(ElasticBox(factors * function.l1, factors * function.l2)))
        elif operator is not None and isinstance(function, Quadratic):
            seen = operator.matrix != 0
            if (seen.sum(axis=1) != 1).any():
                return None
            weighted.append(Block(Quadratic(function.weights * (seen @ factors), function.center), operator))
        else:
            return None
    return weighted


def _block(kind: str, argument: Expression, w: Expression, weight: float) -> list[Block] | None:
    weights = np.full((1, 1), 2 * weight if kind == "square" else weight)
    if argument is w:
        return [Block(_norm(w.shape[0], weights) if kind == "norm" else _box(kind, weights))]
    if w.ndim > 1 or not argument.is_affine() or (w.size > _WIDEST_FILLED and _fills_in(argument)):
        return None
    w.value = np.zeros(w.shape)
    slope = argument.grad[w]
    matrix = sparse.csr_array(slope.T if sparse.issparse(slope) else np.atleast_2d(slope).T)
    matrix.eliminate_zeros()
    shift = np.reshape(argument.value, (-1, 1), order="F")
    if shift.any():
        return [Block(Quadratic(weights, -shift), Operator(matrix))] if kind == "square" else None
    picks = np.diff(matrix.indptr).max() <= 1
    if kind == "norm":
        selects = picks and matrix.nnz == len(shift) and (matrix.data == 1).all()
        operator = Selection(matrix.indices.astype(np.intp), w.size) if selects else Operator(matrix)
        return [Block(_norm(len(shift), weights), operator)]
    if picks:
        factors = abs(matrix).power(2 if kind == "square" else 1).sum(axis=0)
        return [Block(_box(kind, weights * factors[:, None]))]
    return [Block(Quadratic(weights, shift) if kind == "square" else _box(kind, weights), Operator(matrix))]


def _fills_in(node: Expression) -> bool:
    """Whether a short formula, such as w − mean(w), stands for a dense square matrix."""
    return bool(node.variables()) and (isinstance(node, Promote | cp.cumsum) or any(map(_fills_in, node.args)))


def _box(kind: str, weights: Array) -> ElasticBox:
    return ElasticBox(l2=weights) if kind == "square" else ElasticBox(l1=weights)


def _norm(rows: int, weights: Array) -> GroupNorm:
    return GroupNorm(np.array([0, rows]), weights)

"""Directions that the coefficients make only by nearly cancelling, such as an end less a start.

Σ Aᵀu barely shows them, so a sum that passes for round-off may still ignore one along which the objective falls.
"""

from collections.abc import Sequence

import numpy as np

from rlsspec.certificate.balance import fits_dense
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_norms, dense, norm, reciprocal, scaled
from rlsspec.linalg.operator import Operator
from rlsspec.linalg.subspace import ROUND_OFF, ScaledSvd, trusted_cholesky
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block

LOST = 1e-10  # a pull on a coefficient that is this small beside its column's is lost in that column's round-off
_FAINT = 1e-6  # a singular value of columns with unit length
_MOST_OVERLAP = 3e-5  # the objective could fall by about its square
_SUSPECTS = 8

Span = Indices | Operator  # some columns, or an operator's null space


def _width(span: Span) -> int:
    return span.null_space.shape[1] if isinstance(span, Operator) else len(span)


def _along(matrix: AnyMatrix, span: Span) -> AnyMatrix:
    return matrix @ span.null_space if isinstance(span, Operator) else matrix[:, span]


def _outputs(problem: Problem, span: Span) -> tuple[Array, Array, Array]:
    """The predictions along each of the span's vectors, the size of what was summed into each, and its rounding."""
    design = problem.design
    block = design.apply(dense(span.null_space)) if isinstance(span, Operator) else design.columns(span)
    if problem.intercept:  # once more, to rid it of the means' own round-off
        block -= block.mean(axis=0)
    sizes = column_norms(block)
    if not isinstance(span, Operator):
        return block, sizes, sizes * design.blur[span]
    shares = abs(span.null_space).T
    rounding = shares @ (design.norms * (design.blur + ROUND_OFF / 8))
    kept = sizes > rounding
    return block * kept, kept * np.maximum(sizes, shares @ design.norms), kept * rounding


def _faintness(matrix: Array, sizes: Array) -> float:
    """The singular value that counts as faint, which is larger if the columns come of cancelling themselves."""
    return _FAINT * float((sizes * reciprocal(column_norms(matrix))).max(initial=1.0))


def _faint_rows(matrix: Array, sizes: Array, rounding: Array) -> Array | None:
    """Unit vectors that the columns make only by cancelling. None if round-off hides what the columns span."""
    svd = ScaledSvd(matrix, rounding * reciprocal(column_norms(matrix)))
    return None if svd.ambiguous else svd.left[:, svd.values < _faintness(matrix, sizes)].T


def _has_none(matrix: Array, sizes: Array) -> bool:
    """A quick test that there are none."""
    return len(matrix) > len(sizes) and trusted_cholesky(matrix.T @ matrix, _faintness(matrix, sizes) ** -2) is not None


def _key(purpose: str, span: Span) -> tuple[str, Operator | bytes]:
    return purpose, span if isinstance(span, Operator) else span.tobytes()


def _affordable(problem: Problem, span: Span) -> bool:
    rows = max(problem.design.shape) if isinstance(span, Operator) else problem.design.shape[0]
    return fits_dense(rows, _width(span), problem.design.is_sparse)


def _is_clear(problem: Problem, span: Span) -> bool:
    """Whether the predictions alone show every direction of the span plainly, as they mostly do."""
    design, key = problem.design, _key("clear", span)
    if _width(span) < (1 if isinstance(span, Operator) else 2):
        return True
    if key not in design.memo:
        possible = _width(span) < design.shape[0] and _affordable(problem, span)
        design.memo[key] = possible and _has_none(*_outputs(problem, span)[:2])
    return bool(design.memo[key])


def _is_orthogonal(faint: Array | None, dual: Array) -> bool:
    return faint is not None and norm(faint @ dual) <= _MOST_OVERLAP


def _heeds_alone(problem: Problem, span: Span, u: Array) -> bool:
    """For a span on which no other term pulls, and a u of length 1."""
    if not isinstance(span, Operator) and not _affordable(problem, span):
        # Of too many columns, the likeliest to hide a direction are those whose means dwarf their spreads.
        span = np.sort(span[np.argsort(problem.design.blur[span])[-_SUSPECTS:]])
    if _is_clear(problem, span) or not _affordable(problem, span):
        return True
    if (key := _key("faint", span)) not in problem.design.memo:
        problem.design.memo[key] = _faint_rows(*_outputs(problem, span))
    return _is_orthogonal(problem.design.memo[key], u)


def _pulls(problem: Problem, others: Sequence[tuple[Block, Array]], size: float) -> AnyMatrix:
    """Each row of the other terms' matrices times its dual, over `size`, less the rows that are lost in round-off."""
    from scipy import sparse

    parts = [
        sparse.diags_array(u) if term.operator is None else sparse.csr_array(scaled(term.operator.matrix, u[:, None]))
        for term, u in others
    ]
    pulls = sparse.vstack(parts, format="csr") / size
    return pulls[abs(pulls) @ (1 / np.maximum(problem.design.norms, 1e-150)) > LOST]


def heeds_faint_directions(problem: Problem, span: Span, u: Array, others: Sequence[tuple[Block, Array]]) -> bool:
    """Whether a slight change in one target's duals would make Σ Aᵀu vanish along the span's faint directions too.

    `u` is the dual on the predictions. Each of the `others` is a term with its dual.
    """
    if problem.design.is_identity or problem.design.is_kernel or _is_clear(problem, span) or not (size := norm(u)):
        return True
    columns = slice(None) if isinstance(span, Operator) else span
    others = [(t, v) for t, v in others if t.operator is not span and (v if t.operator else v[columns]).any()]
    u = u / size
    pulls = _pulls(problem, others, size) if others else np.empty((0, problem.design.shape[1]))
    pulled = column_norms(pulls) + (column_norms(span.matrix) if isinstance(span, Operator) else 0.0) > 0
    alone = np.flatnonzero(~pulled) if isinstance(span, Operator) else span[~pulled[span]]
    if not _heeds_alone(problem, alone, u):
        return False
    rows = _along(pulls, span)
    rows = rows[column_norms(rows.T) > 0]
    if not rows.shape[0]:
        return _heeds_alone(problem, span, u)
    if not fits_dense(len(u) + rows.shape[0], _width(span), is_sparse=True):  # this one cannot be kept for next time
        return True
    # With each row weighted by its dual, its own dual is 1, and may change by a share of itself.
    block, sizes, rounding = _outputs(problem, span)
    stack, dual = np.vstack([block, dense(rows)]), np.append(u, np.ones(rows.shape[0]))
    return _has_none(stack, sizes) or _is_orthogonal(_faint_rows(stack, sizes, rounding), dual)


def beyond_dependence(problem: Problem, residual: Array) -> Array:
    """One target's residual, less its part along the directions in which its columns differ only by rounding."""
    columns, rest = np.flatnonzero(residual * problem.design.norms), residual.copy()
    if len(columns) > 1 and _affordable(problem, columns):
        svd = ScaledSvd(_outputs(problem, columns)[0], problem.design.blur[columns])
        rest[columns] = svd.norms * (svd.right @ (svd.right.T @ (residual[columns] * reciprocal(svd.norms))))
    return rest

"""Directions that the coefficients make only by nearly cancelling, such as an end less a start.

Σ Aᵀu barely shows them, so a sum that passes for round-off may still ignore one along which the objective falls.
"""

import math
from collections.abc import Sequence

import numpy as np

from rlsspec.certificate.balance import fits_dense
from rlsspec.linalg.arrays import EPS, AnyMatrix, Array, Indices, column_norms, dense, norm, reciprocal, scaled
from rlsspec.linalg.operator import Operator
from rlsspec.linalg.subspace import ROUND_OFF, ScaledSvd, trusted_cholesky
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block

LOST = 1e-10  # a pull on a coefficient that is this small beside its column's is lost in that column's round-off
_FAINT = 1e-6  # a singular value of columns with unit length
MOST_OVERLAP = 3e-5  # the objective could fall by about its square
_FEWEST_SUSPECTS, _MOST_SUSPECTS, _SUSPECT_ENTRIES = 8, 128, 30_000_000

Span = Indices | Operator  # some columns, or an operator's null space


def _width(span: Span) -> int:
    return span.null_space.shape[1] if isinstance(span, Operator) else len(span)


def _pulls_along(pulls: AnyMatrix, span: Span) -> AnyMatrix:
    rows = pulls @ span.null_space if isinstance(span, Operator) else pulls[:, span]
    return rows[column_norms(rows.T) > 0]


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


def _suspects(problem: Problem, columns: Indices) -> Indices:
    """Of too many columns, the likeliest to hide a direction: those with values far larger than 1 or their spread."""
    design = problem.design
    sizes = np.maximum(design.blur / EPS, design.given_spread)[columns]
    count = min(int((sizes > 100).sum()), _MOST_SUSPECTS, _SUSPECT_ENTRIES // design.shape[0])
    return np.sort(columns[np.argsort(sizes)[-max(count, _FEWEST_SUSPECTS) :]])


def _affordable(problem: Problem, span: Span) -> bool:
    design = problem.design
    if isinstance(span, Operator):
        return fits_dense(max(design.shape), _width(span), design.is_sparse)
    return fits_dense(design.shape[0], len(span), design.is_sparse) or len(_suspects(problem, span)) == len(span)


def _is_clear(problem: Problem, span: Span) -> bool:
    """Whether the predictions alone show every direction of the span plainly, as they mostly do."""
    design, key = problem.design, _key("clear", span)
    if _width(span) < (1 if isinstance(span, Operator) else 2):
        return True
    if key not in design.memo:
        possible = _width(span) < design.shape[0] and _affordable(problem, span)
        design.memo[key] = possible and _has_none(*_outputs(problem, span)[:2])
    return bool(design.memo[key])


def _overlap(faint: Array | None, dual: Array) -> float:
    return math.inf if faint is None else max(norm(faint @ dual), EPS * bool(len(faint)))


def _overlap_alone(problem: Problem, span: Span, u: Array) -> float:
    """For a span on which no other term pulls, and a u of length 1."""
    if not _affordable(problem, span):
        if isinstance(span, Operator):
            return 0.0
        span = _suspects(problem, span)
    if _is_clear(problem, span):
        return 0.0
    if (key := _key("faint", span)) not in problem.design.memo:
        problem.design.memo[key] = _faint_rows(*_outputs(problem, span))
    return _overlap(problem.design.memo[key], u)


def _pulls(problem: Problem, others: Sequence[tuple[Block, Array]], size: float) -> AnyMatrix:
    """Each row of the other terms' matrices times its dual, over `size`, less the rows that are lost in round-off."""
    from scipy import sparse

    parts = [
        sparse.diags_array(u) if term.operator is None else sparse.csr_array(scaled(term.operator.matrix, u[:, None]))
        for term, u in others
    ]
    pulls = sparse.vstack(parts, format="csr") / size
    return pulls[abs(pulls) @ (1 / np.maximum(problem.design.norms, 1e-150)) > LOST]


def faint_overlap(problem: Problem, span: Span, u: Array, others: Sequence[tuple[Block, Array]]) -> float:
    """The share by which one target's duals must change for Σ Aᵀu to vanish along the span's faint directions too.

    It is 0 only if there are none. `u` is the dual on the predictions. Each of the `others` is a term with its dual.
    """
    if problem.design.is_identity or problem.design.is_kernel or _is_clear(problem, span) or not (size := norm(u)):
        return 0.0
    columns = slice(None) if isinstance(span, Operator) else span
    others = [(t, v) for t, v in others if t.operator is not span and (v if t.operator else v[columns]).any()]
    u = u / size
    pulls = _pulls(problem, others, size) if others else np.empty((0, problem.design.shape[1]))
    pulled = column_norms(pulls) + (column_norms(span.matrix) if isinstance(span, Operator) else 0.0) > 0
    alone = np.flatnonzero(~pulled) if isinstance(span, Operator) else span[~pulled[span]]
    if (overlap := _overlap_alone(problem, alone, u)) > MOST_OVERLAP:
        return overlap
    rows = _pulls_along(pulls, span)
    if not rows.shape[0]:
        return max(overlap, _overlap_alone(problem, span, u))
    if not fits_dense(len(u) + rows.shape[0], _width(span), is_sparse=True):  # this one cannot be kept for next time
        if isinstance(span, Operator) or _is_clear(problem, span := _suspects(problem, span)):
            return overlap
        rows = _pulls_along(pulls, span)
    # With each row weighted by its dual, its own dual is 1, and may change by a share of itself.
    block, sizes, rounding = _outputs(problem, span)
    stack, dual = np.vstack([block, dense(rows)]), np.append(u, np.ones(rows.shape[0]))
    return overlap if _has_none(stack, sizes) else max(overlap, _overlap(_faint_rows(stack, sizes, rounding), dual))


def beyond_dependence(problem: Problem, residual: Array) -> Array:
    """One target's residual, less its part along the directions in which its columns differ only by rounding."""
    columns, rest = np.flatnonzero(residual * problem.design.norms), residual.copy()
    if len(columns) > 1 and _affordable(problem, columns):
        svd = ScaledSvd(_outputs(problem, columns)[0], problem.design.blur[columns])
        rest[columns] = svd.norms * (svd.right @ (svd.right.T @ (residual[columns] * reciprocal(svd.norms))))
    return rest

"""A small problem that bounds a piecewise linear one from below, and equals it near one point.

The rows nearest their kinks are kept. The others are grouped by class and by the piece they lie on, and each group is
replaced by its weighted mean. By Jensen's inequality that lowers the loss or leaves it, at every point. So a bound on
the small problem holds on all the data: its dual is one in which the rows of a group share a slope.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rlsspec.linalg.arrays import Array, column_norms
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.problem.problem import Problem
from rlsspec.problem.streamed.design import StreamedDesign
from rlsspec.problem.streamed.loss import StreamedLoss
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.functions.row_loss import RowLoss
from rlsspec.terms.loss import Loss
from rlsspec.terms.losses.huber import Huber

_MOST_ENTRIES = 10_000_000


class _Summary(NamedTuple):
    rows: Array  # [W, y, offset]
    weights: Array
    keys: Array  # the class, and the piece at each point
    distances: Array  # to a kink; inf for a group


def can_aggregate(loss: Loss) -> bool:
    """Whether it is linear far from a kink, and convex in y and f together within a class."""
    return (loss.defines("pieces") and (loss.of_residual or loss.classifies)) or type(loss) is Huber


def kept_rows(problem: Problem, effort: int = 0) -> int:
    """How many rows to keep whole. It does not grow with the data."""
    size = problem.design.shape[0]
    return min(max(1000, 20 * size * problem.targets) * 2**effort, max(_MOST_ENTRIES // size, 2 * size))


def aggregated(problem: Problem, thetas: Sequence[Array], kept: int) -> Problem:
    """One pass. The result is exact near the first of `thetas`, and at the others."""
    loss, design = problem.loss, problem.design
    assert isinstance(loss, StreamedLoss) and isinstance(design, StreamedDesign)
    summary: _Summary = loss.total(partial(_summarise, list(thetas), kept), partial(_merge, kept))
    W, y, offset = np.split(summary.rows, [design.shape[0], design.shape[0] + problem.targets], axis=1)
    y = np.sign(y) if loss.loss.classifies else y.copy()
    small = loss.loss.bind(y, summary.weights[:, None], offset.copy() if offset.size else None)
    return replace(problem, design=MatrixDesign(W[:, int(problem.intercept) :] @ design.mixing), loss=small)


def exact_near(problem: Problem, coef: Array, intercept: Array) -> Problem:
    """An in-memory problem with the same objective near this point, or else the problem itself."""
    loss = problem.loss
    if not (isinstance(loss, StreamedLoss) and can_aggregate(loss.loss)) or loss.smooth:
        return problem
    return aggregated(problem, [loss.theta(problem.design.apply(coef) + intercept)], kept_rows(problem))


def _summarise(thetas: list[Array], kept: int, W: Array, loss: RowLoss) -> _Summary:
    pieces = loss.pieces or Pieces(*loss.dual_range, loss.y)
    sides = [np.sign(pieces.excess(W @ theta)) for theta in thetas]
    keys = np.hstack([*sides, loss.y] if loss.loss.classifies else sides).astype(np.int8)
    distances = np.abs(np.abs(W @ thetas[0] - pieces.kink) - pieces.epsilon).min(axis=1)
    distances /= np.maximum(column_norms(W.T), 1e-100)
    rows = np.hstack([W, loss.y] if loss.offset is None else [W, loss.y, loss.offset])
    return _merge(kept, [_Summary(rows, loss.weights[:, 0], keys, distances)])


def _merge(kept: int, parts: list[_Summary]) -> _Summary:
    from scipy import sparse

    whole = _Summary(*map(np.concatenate, zip(*parts, strict=True)))
    if len(whole.rows) <= kept:
        return whole
    order = np.argpartition(whole.distances, kept)
    near, far = order[:kept], order[kept:]
    packed = np.ascontiguousarray(whole.keys[far]).view(f"V{whole.keys.shape[1]}").ravel()
    _, firsts, groups = np.unique(packed, return_index=True, return_inverse=True)
    weights = np.bincount(groups, whole.weights[far])
    shares = sparse.csr_array((whole.weights[far] / weights[groups], (groups, far)), (len(firsts), len(order)))
    grouped = _Summary(shares @ whole.rows, weights, whole.keys[far[firsts]], np.full(len(firsts), np.inf))
    return _Summary(*(np.concatenate([values[near], more]) for values, more in zip(whole, grouped, strict=True)))

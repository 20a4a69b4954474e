"""Making the duals orthogonal to the directions that no absorber sees.

No balancing needs to be right for the bound to be valid: `DualRepair` rechecks the result.
"""

from collections.abc import Sequence

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, dense, norm
from rlsspec.linalg.subspace import least_norm_solution
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.softmax import Softmax

_ENTRIES_A_SECOND = 1e8


def fits_dense(rows: int, columns: int, is_sparse: bool) -> bool:
    entries = rows * columns
    if is_sparse:
        return columns <= 8 or (entries <= 4e6 and entries * min(rows, columns) <= 2e9)
    return entries <= 3e8 and entries * min(rows, columns) <= 3e11


def balance_intercept(problem: Problem, duals: list[Array]) -> None:
    """Make the duals on predictions sum to 0, moving each entry in proportion to its room squared."""
    movers = [index for index, term in enumerate(problem.terms) if term.on_predictions]
    excess = sum(duals[index].sum(axis=0) for index in movers)
    if isinstance(problem.loss, Softmax):
        duals[0] = duals[0] + problem.loss.balancing_step(duals[0], np.ones((len(duals[0]), 1)), np.atleast_2d(excess))
        return
    weights = [problem.terms[index].function.dual_room(duals[index]) ** 2 for index in movers]
    total = sum(weight.sum(axis=0) * (len(duals[0]) / len(weight)) for weight in weights)
    rate = excess / np.where(total > 0, total, 1.0)
    for index, weight in zip(movers, weights, strict=True):
        duals[index] = duals[index] - weight * rate


def balance(
    problem: Problem,
    terms: Sequence[Block],
    duals: Sequence[Array],
    target: int,
    directions: AnyMatrix,
    residual: Array,
) -> list[Array]:
    """The least change to one target's duals, against their room, that cancels `residual` along `directions`."""
    design = problem.design
    used = np.unique(directions.nonzero()[0])
    excess = directions.T @ residual
    matrix, shift = design.explicit(used)
    parts, rooms = [], []
    for term, u in zip(terms, duals, strict=True):
        if term.on_predictions:
            part = matrix @ directions[used]
        else:
            part = directions if term.operator is None else term.operator.matrix @ directions
        rooms.append(np.broadcast_to(term.function.dual_room(u), u.shape)[:, [target]])
        parts.append(part)
    levels = [np.full((len(u), 1), float(term.on_predictions)) for term, u in zip(terms, duals, strict=True)]
    if problem.intercept:
        # The intercept's column spans the centring, so a sparse design can stay uncentred here.
        total = sum(u[:, target].sum() for term, u in zip(terms, duals, strict=True) if term.on_predictions)
        excess = np.append(excess + total * (directions[used].T @ shift), total)
    room = np.concatenate(rooms)
    room = room / (room.max() or 1.0)
    step = room * _solve(parts, np.concatenate(levels) if problem.intercept else None, room, excess[:, None])
    return np.split(-step[:, 0], np.cumsum([len(u) for u in duals])[:-1])


def balance_classes(problem: Problem, loss: Softmax, u: Array, directions: AnyMatrix, residual: Array) -> Array:
    """The same for all classes at once, since each row of a softmax's dual must keep its sum of 0."""
    used = np.unique(directions.nonzero()[0])
    if not fits_dense(len(u), len(used), is_sparse=False):
        return np.zeros_like(u)
    basis, excess = problem.design.columns(used) @ directions[used], directions.T @ residual
    if problem.intercept:
        basis, excess = np.column_stack([basis, np.ones(len(basis))]), np.vstack([excess, u.sum(axis=0)])
    return loss.balancing_step(u, basis, excess)


def _solve(parts: list[AnyMatrix], level: Array | None, room: Array, excess: Array) -> Array:
    from scipy import sparse
    from scipy.sparse.linalg import lsmr

    if not len(excess) or not norm(room) * norm(excess) < 1e280:
        return np.zeros_like(room)
    if fits_dense(len(room), len(excess), not isinstance(parts[0], np.ndarray)):
        stack = np.concatenate([dense(part) for part in parts])
        return least_norm_solution(room * (stack if level is None else np.hstack([stack, level])), excess)
    stack = sparse.vstack([sparse.csr_array(part) for part in parts])
    stack = (stack if level is None else sparse.hstack([stack, sparse.csr_array(level)])) * room
    norms = column_norms(stack)
    norms[norms == 0] = 1.0
    scaled = sparse.csr_array((stack / norms).T)
    steps = int(np.clip(_ENTRIES_A_SECOND * seconds_left() / max(scaled.nnz, 1), 30, 2000))
    return lsmr(scaled, excess[:, 0] / norms, atol=1e-12, btol=1e-9, conlim=0, maxiter=steps)[0][:, None]

"""Making the duals orthogonal to the directions that no absorber sees.

No balancing needs to be right for the bound to be valid: `DualRepair` rechecks the result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, dense, norm
from rlsspec.linalg.subspace import ROUND_OFF, least_norm_solution
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.softmax import Softmax

_ENTRIES_A_SECOND = 1e8


def fits_dense(rows: int, columns: int, is_sparse: bool) -> bool:
    entries = rows * columns
    if is_sparse:
        return columns <= 8 or (entries <= 4e6 and entries * min(rows, columns) <= 2e9)
    return entries <= 3e8 and entries * min(rows, columns) <= 3e11


def sums_to_zero(u: Array, sizes: Array) -> bool:
    """Whether each column does, to the round-off of vectors of these lengths."""
    return bool((np.abs(np.add.reduce(u)) <= ROUND_OFF * len(u) ** 0.5 * sizes).all())


def balance_intercept(problem: Problem, duals: list[Array]) -> None:
    """Make the duals on predictions sum to 0, moving each entry in proportion to its room squared."""
    if isinstance(problem.loss, Quadratic) and problem.loss.weights.size == 1 and not problem.blocks:
        duals[0] = duals[0] - np.add.reduce(duals[0]) / len(duals[0])  # every entry has the same room
        return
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


class _System(NamedTuple):
    """One target's duals, stacked: their images along some directions, their room, and the sum to cancel there."""

    parts: list[AnyMatrix]
    level: Array | None  # the intercept's column
    room: Array
    excess: Array


def _system(
    problem: Problem, terms: Sequence[Block], duals: Sequence[Array], k: int, directions: AnyMatrix, residual: Array
) -> _System:
    used = np.unique(directions.nonzero()[0])
    excess, level = directions.T @ residual[:, k], None
    matrix, shift = problem.design.explicit(used)
    pairs, parts = list(zip(terms, duals, strict=True)), []
    for term in terms:
        if term.on_predictions:
            parts.append(matrix @ directions[used])
        else:
            parts.append(directions if term.operator is None else term.operator.matrix @ directions)
    if problem.intercept:
        # The intercept's column spans the centring, so a sparse design can stay uncentred here.
        total = sum(u[:, k].sum() for term, u in pairs if term.on_predictions)
        excess = np.append(excess + total * (directions[used].T @ shift), total)
        level = np.concatenate([np.full((len(u), 1), float(term.on_predictions)) for term, u in pairs])
    room = np.concatenate([np.broadcast_to(term.function.dual_room(u), u.shape)[:, [k]] for term, u in pairs])
    return _System(parts, level, room, excess[:, None])


def balance(
    problem: Problem,
    terms: Sequence[Block],
    duals: Sequence[Array],
    directions: Sequence[AnyMatrix],
    residual: Array,
    classes_together: bool,
) -> list[Array]:
    """The least change to the duals, against their room, that cancels `residual` along each target's `directions`."""
    systems = (_system(problem, terms, duals, k, spanning, residual) for k, spanning in enumerate(directions))
    if classes_together and isinstance(problem.loss, Softmax):
        step = _step_for_classes(problem.loss, duals[0], list(systems))
    else:
        step = np.hstack([_step(system) for system in systems])
    return np.split(step, np.cumsum([len(u) for u in duals])[:-1])


def _step_for_classes(loss: Softmax, u: Array, systems: list[_System]) -> Array:
    """A row of a softmax's dual must keep its sum of 0, so whatever a class gains the row's own class loses."""
    from scipy import sparse

    height, own = len(systems[0].room), (loss.y > 0).argmax(axis=1)
    rows, classes = np.nonzero(loss.y <= 0)
    own_mass = (loss.weights + u)[rows, own[rows]]
    entries = sparse.eye_array(height * len(systems), format="csr")  # class after class
    others = np.flatnonzero(np.arange(entries.shape[0]) % height >= len(u))
    moves = sparse.vstack([entries[classes * height + rows] - entries[own[rows] * height + rows], entries[others]])
    room = np.append(np.sqrt(np.abs(u[rows, classes] * own_mass)), np.concatenate([s.room for s in systems])[others])
    images = moves @ sparse.block_diag([_sparse_stack(system) for system in systems], format="csr")
    step = _step(_System([images], None, room[:, None], np.concatenate([system.excess for system in systems])))
    return (moves.T @ step).reshape(-1, height).T


def balance_classes(problem: Problem, loss: Softmax, u: Array, directions: AnyMatrix, residual: Array) -> Array:
    """The change to a softmax's dual alone, along directions that all classes share."""
    used = np.unique(directions.nonzero()[0])
    if not fits_dense(len(u), len(used), is_sparse=False):
        return np.zeros_like(u)
    basis, excess = problem.design.columns(used) @ directions[used], directions.T @ residual
    if problem.intercept:
        basis, excess = np.column_stack([basis, np.ones(len(basis))]), np.vstack([excess, u.sum(axis=0)])
    return loss.balancing_step(u, basis, excess)


def _sparse_stack(system: _System) -> AnyMatrix:
    from scipy import sparse

    stack = sparse.vstack([sparse.csr_array(part) for part in system.parts])
    return stack if system.level is None else sparse.hstack([stack, sparse.csr_array(system.level)])


def _step(system: _System) -> Array:
    from scipy import sparse
    from scipy.sparse.linalg import lsmr

    parts, level, room, excess = system
    room = room / (room.max() or 1.0)
    if not len(excess) or not norm(room) * norm(excess) < 1e280:
        return np.zeros_like(room)
    if fits_dense(len(room), len(excess), not isinstance(parts[0], np.ndarray)):
        stack = np.concatenate([dense(part) for part in parts])
        return -room * least_norm_solution(room * (stack if level is None else np.hstack([stack, level])), excess)
    stack = _sparse_stack(system) * room
    norms = column_norms(stack)
    norms[norms == 0] = 1.0
    scaled = sparse.csr_array((stack / norms).T)
    steps = int(np.clip(_ENTRIES_A_SECOND * seconds_left() / max(scaled.nnz, 1), 30, 2000))
    return -room * lsmr(scaled, excess[:, 0] / norms, atol=1e-12, btol=1e-9, conlim=0, maxiter=steps)[0][:, None]

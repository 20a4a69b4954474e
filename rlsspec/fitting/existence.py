"""Whether a loss that can fall for ever, such as the logistic, is free to do so."""

from typing import NamedTuple

import numpy as np

from rlsspec.errors import NoMinimiserError
from rlsspec.fitting.escape import Cone, escape_direction, is_ruled_out
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.linalg.operator import Selection
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Answer
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block, Function
from rlsspec.terms.functions.row_loss import RowLoss
from rlsspec.terms.functions.softmax import Softmax


class _Freedom(NamedTuple):
    """The coefficients can grow at no cost along basis·x, wherever limits·x ≥ 0. The intercept is last in x."""

    basis: AnyMatrix
    outputs: AnyMatrix  # what x does to the predictions
    limits: AnyMatrix


def check_minimiser_exists(problem: Problem, answer: Answer | None = None) -> None:
    """Raise if some direction lowers the loss for ever, raises no row's loss, and costs nothing in any other term.

    An answer usually settles the matter without a linear program.
    """
    loss = problem.loss
    if not (isinstance(loss, RowLoss) and loss.loss.may_lack_minimiser):
        return
    if answer is not None and not problem.convex:
        from rlsspec.solvers.subsets.restriction import on_support
        from rlsspec.solvers.subsets.switches import count_blocks

        if count_blocks(problem):  # a count holds back no direction within the chosen columns
            problem = on_support(problem, answer.coef)
    blocks = (Block(problem.box), *problem.blocks)
    if any(block.on_predictions for block in blocks):
        return
    if problem.intercept:
        _check_intercept(problem, loss)
    free = np.ones(problem.design.shape[1], dtype=bool)
    for block in blocks:
        if block.operator is None:
            free &= np.logical_or(*_open_ends(block.function, len(free)))
        elif isinstance(block.operator, Selection) and block.function.absorbs:
            free &= block.operator.counts == 0
    if not free.any():
        return
    freedom = _freedom(problem, blocks, free)
    groups = [slice(None)] if isinstance(loss, Softmax) else [slice(k, k + 1) for k in range(problem.targets)]
    slopes = guess = None
    if answer is not None:
        coef = answer.coef
        slopes = loss.subgradient(problem.design.apply(coef) + answer.intercept)
        guess = freedom.basis.T @ coef
        guess = np.vstack([guess, answer.intercept]) if problem.intercept else guess
    for group in groups:
        cone, falling, level = (
            _softmax_cone(loss, freedom) if isinstance(loss, Softmax) else _cone(loss, freedom, group)
        )
        if slopes is not None and is_ruled_out(cone, np.abs(slopes[:, group][falling]), slopes[:, group][level]):
            continue
        if escape_direction(cone, None if guess is None else guess[:, group].T.ravel()) is not None:
            what = (
                "classes are separable"
                if loss.loss.classifies
                else "rows whose target is 0 are separable from the rest"
            )
            raise NoMinimiserError(
                f"{problem.loss_label} has no minimiser: the {what}, wholly or in part, by columns that no penalty "
                "holds back, so the loss keeps falling as their coefficients grow. "
                "Add a ridge or lasso that covers every column, or bounds."
            )


def _directions(loss: RowLoss) -> tuple[Array, Array]:
    """Flags for the entries whose loss falls for ever as the prediction falls, and as it rises."""
    low, high = (np.broadcast_to(end, loss.y.shape) for end in loss.dual_range)
    return (low == 0) & (high > 0), (high == 0) & (low < 0)


def _check_intercept(problem: Problem, loss: RowLoss) -> None:
    if any((flags | (loss.weights == 0)).all(axis=0).any() for flags in _directions(loss)):
        cause = "a class has no rows of positive weight" if loss.loss.classifies else "a target is 0 in every row"
        raise NoMinimiserError(
            f"{problem.loss_label} has no minimiser: {cause}, so the loss keeps falling as the intercept runs off. "
            "Add such rows, or set `intercept: false`."
        )


def _open_ends(function: Function, rows: int) -> tuple[Array, Array]:
    """Flags for the rows that can fall, and rise, for ever at no cost. Only a box is known to allow either."""
    if not isinstance(function, ElasticBox):
        return np.zeros(rows, dtype=bool), np.zeros(rows, dtype=bool)
    low, high = (np.broadcast_to(end[:, 0], rows) for end in function.dual_range)
    return low == 0, high == 0


def _freedom(problem: Problem, blocks: tuple[Block, ...], free: Array) -> _Freedom:
    from scipy import sparse

    identity = sparse.eye_array(len(free), format="csr")
    basis, others = identity[:, np.flatnonzero(free)], list(blocks)
    for index, block in enumerate(blocks):
        if free.all() and block.operator is not None and block.function.absorbs and block.operator.invertible:
            basis = sparse.csr_array(block.operator.null_space)
            del others[index]
            break
    limits = []
    for block in others:
        image = sparse.csr_array(basis if block.operator is None else block.operator.matrix @ basis)
        falls, rises = _open_ends(block.function, image.shape[0])
        limits += [image[np.flatnonzero(~falls)], -image[np.flatnonzero(~rises)]]
    stack = sparse.vstack(limits, format="csr")
    stack = stack[np.unique(stack.nonzero()[0])]
    used = np.unique(basis.nonzero()[0])
    # A sparse design stays uncentred: the intercept spans the difference.
    outputs = problem.design.explicit(used)[0] @ basis[used]
    if problem.intercept:
        ones = np.ones((outputs.shape[0], 1))
        outputs = (
            sparse.hstack([outputs, sparse.csr_array(ones)]) if sparse.issparse(outputs) else np.hstack([outputs, ones])
        )
        stack.resize(stack.shape[0], outputs.shape[1])
    return _Freedom(basis, outputs.tocsr() if sparse.issparse(outputs) else outputs, stack)


def _cone(loss: RowLoss, freedom: _Freedom, target: slice) -> tuple[Cone, Array, Array]:
    """The cone, and flags for the entries behind its gains and its level rows."""
    left, right = (flags[:, target] for flags in _directions(loss))
    falling, level = left | right, ~(left | right) & (loss.weights > 0)
    gains = freedom.outputs[np.flatnonzero(falling)] * np.where(right, 1.0, -1.0)[falling][:, None]
    gains = gains if isinstance(gains, np.ndarray) else gains.tocsr()
    return Cone(gains, freedom.outputs[np.flatnonzero(level)], freedom.limits), falling, level


def _softmax_cone(loss: Softmax, freedom: _Freedom) -> tuple[Cone, Array, Array]:
    """Each row gains by its own class's lead over each other class."""
    from scipy import sparse

    falling, classes = _directions(loss)[0], loss.y.shape[1]
    rows, rivals = np.nonzero(falling)
    own, outputs = loss.y.argmax(axis=1)[rows], sparse.csr_array(freedom.outputs)[rows]
    gains = sparse.hstack([outputs * (1.0 * (own == k) - (rivals == k))[:, None] for k in range(classes)], format="csr")
    gains.eliminate_zeros()
    limits = sparse.block_diag([freedom.limits] * classes, format="csr")
    return Cone(gains, gains[:0], limits), falling, np.zeros_like(falling)

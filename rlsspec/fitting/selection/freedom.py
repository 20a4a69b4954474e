"""A fit's degrees of freedom: the trace of the derivative of its predictions in its targets.

Near a fit the coefficients keep to a face, on which every kink and bound that they touch still holds, and every term
is smooth. With H the loss's Hessian on that face and P the penalties', the trace is that of (H + P)⁺H. The penalties
that count or level off have the usual count of non-zeros, which charges nothing for the search.
"""

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_norms, dense, reciprocal
from rlsspec.linalg.differences import Differences
from rlsspec.linalg.operator import Operator
from rlsspec.linalg.subspace import trusted_cholesky
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.count import Count
from rlsspec.terms.functions.folded_concave import FoldedConcave
from rlsspec.terms.functions.function import Block, Function
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.softmax import Softmax

_KNOWN = (ElasticBox, Quadratic, GroupNorm, Count, FoldedConcave)
_AT_KINK = 1e-9  # relative to the terms that an operator adds up
_NULL = 1e-11  # an eigenvalue of a Hessian with a unit diagonal
_LARGEST_FACE = 4000


def why_freedom_is_unknown(problem: Problem) -> str | None:
    if problem.design.is_kernel:
        return "a kernel model, except under a squared loss"
    for block in problem.blocks:
        function = block.function
        if block.on_predictions or not isinstance(function, _KNOWN) or getattr(function, "each_target", False):
            return block.label
    return None


class Freedom:
    """For the fits of a path, which use only the columns `used`."""

    def __init__(self, problem: Problem, used: Indices) -> None:
        self._design, self._used, self._gram, self._independent = problem.design, used, None, False
        if isinstance(loss := problem.loss, Quadratic) and self._design.is_identity:
            self._independent = loss.absorbs
        elif isinstance(loss, Quadratic) and 0 < len(used) <= _LARGEST_FACE:
            self._gram = self._design.gram(loss.weights, used)
            self._independent = trusted_cholesky(self._gram, 1 / _NULL) is not None

    def of(self, problem: Problem, coef: Array, intercept: Array) -> float:
        """Over all targets, with the intercept."""
        from scipy import sparse

        targets = problem.targets
        free = ~_held(Block(problem.box), coef).ravel()
        free &= np.repeat(np.bincount(self._used, minlength=len(coef)) > 0, targets)
        ties, curved = [], [Block(problem.box)] if problem.box.has_l2 else []
        for block in problem.blocks:
            held = _held(block, coef).ravel()
            if block.operator is None:
                free &= ~held
            elif held.any():
                ties.append(_flattened(block.operator, targets)[np.flatnonzero(held)])
            if isinstance(block.function, Quadratic | GroupNorm) or getattr(block.function, "has_l2", False):
                curved.append(block)
        picked = np.flatnonzero(free)
        only_counts = self._independent and not curved
        independent_ties = len(ties) == 1 == len(problem.blocks) and isinstance(problem.blocks[0].operator, Differences)
        if only_counts and independent_ties and free.all():
            return float(len(picked) - ties[0].shape[0] + targets * problem.intercept)
        face = sparse.eye_array(len(free), format="csc")[:, picked]
        if ties:
            face = face @ _null_space(sparse.vstack(ties, format="csc")[:, picked])
        if only_counts:
            return float(face.shape[1] + targets * problem.intercept)
        _check_size(face.shape[1])
        hessian, size = self._loss_hessian(problem, coef, intercept, face), face.shape[1]
        total = hessian.copy()
        for block in curved:
            image = face if block.operator is None else _flattened(block.operator, targets) @ face
            total[:size, :size] += dense(image.T @ _hessian(block, coef) @ image)
        # Under a squared loss the columns are centred, so the intercept stands apart.
        return _trace(hessian, total) + (targets * problem.intercept if isinstance(problem.loss, Quadratic) else 0)

    def _loss_hessian(self, problem: Problem, coef: Array, intercept: Array, face: AnyMatrix) -> Array:
        targets, design, loss = problem.targets, self._design, problem.loss
        if design.is_identity:
            return dense(face.T @ loss.hessian(coef) @ face)
        columns = np.unique(face.nonzero()[0] // targets)
        face = face[(columns[:, None] * targets + np.arange(targets)).ravel()]
        if self._gram is not None:
            at = np.searchsorted(self._used, columns)
            return dense(face.T @ np.kron(self._gram[np.ix_(at, at)], np.eye(targets)) @ face)
        outputs = np.kron(design.columns(columns), np.eye(targets)) @ face
        if problem.intercept and not isinstance(loss, Quadratic):
            outputs = np.hstack([dense(outputs), np.tile(np.eye(targets), (design.shape[0], 1))])
        return dense(outputs.T @ (_in_predictions(loss, design.apply(coef) + intercept) @ outputs))


def _in_predictions(loss: Function, f: Array) -> AnyMatrix:
    """The loss's Hessian. That of a softmax is only a bound, so the true one is worked out here."""
    from scipy import sparse

    if not isinstance(loss, Softmax):
        return loss.hessian(f)
    shares = loss.probabilities(f)
    starts = np.arange(0, f.size + 1, f.shape[1])
    by_row = sparse.csr_array(((np.sqrt(loss.weights) * shares).ravel(), np.arange(f.size), starts))
    return sparse.diags_array((loss.weights * shares).ravel()) - by_row.T @ by_row


def _check_size(size: int) -> None:
    if size > _LARGEST_FACE:
        raise SpecError(
            f"select: the degrees of freedom need a decomposition of {size:,} free coefficients, and the limit is "
            f"{_LARGEST_FACE:,}. Use cv, or give stronger `lambdas`."
        )


def _flattened(operator: Operator, targets: int) -> AnyMatrix:
    """Its action on the coefficients flattened by rows."""
    from scipy import sparse

    matrix = sparse.csr_array(operator.matrix)
    return matrix if targets == 1 else sparse.kron(matrix, sparse.eye_array(targets), format="csr")


def _held(block: Block, coef: Array) -> Array:
    """Flags for the entries of the block's argument that sit on a kink or a bound."""
    function, z = block.function, block.apply(coef, coef)
    near: Array | float = 0.0
    if block.operator is not None:  # a level that all the coefficients share adds only its round-off
        near = block.operator.magnitude(_AT_KINK * (np.abs(coef - coef.mean(axis=0)) + 1e-3 * np.abs(coef)))
    zero = np.abs(z) <= near
    if isinstance(function, ElasticBox):
        return (zero & (function.l1 > 0)) | (z <= function.lower + near) | (z >= function.upper - near)
    if isinstance(function, GroupNorm):
        return function.by_row(function.norms(1.0 * ~zero) == 0) & zero
    if isinstance(function, Count):
        return ~function.used(z)[function.labels]
    return zero & (function.weights > 0) if isinstance(function, FoldedConcave) else np.zeros_like(zero)


def _hessian(block: Block, coef: Array) -> AnyMatrix:
    from scipy import sparse

    function, z = block.function, block.apply(coef, coef)
    if isinstance(function, ElasticBox):
        return sparse.diags_array(np.broadcast_to(function.l2, z.shape).ravel())
    if not isinstance(function, GroupNorm):
        return function.hessian(z)
    # A norm curves across its own direction, and not along it.
    inverse = function.by_row(reciprocal(function.norms(z))) * ~_held(block, coef)
    across = (function.by_row(function.weights) * inverse).ravel()
    starts = function.starts * z.shape[1]
    along = sparse.csr_array((np.sqrt(across) * (z * inverse).ravel(), np.arange(z.size), starts))
    return sparse.diags_array(across) - along.T @ along


def _null_space(ties: AnyMatrix) -> AnyMatrix:
    """Sparse where each tie only holds one coefficient or joins two, as under total variation."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    ties = sparse.csr_array(ties)
    ties.eliminate_zeros()
    size, counts = ties.shape[1], np.diff(ties.indptr)
    if counts.max() > 2 or (ties.sum(axis=1)[counts == 2] != 0).any():
        _check_size(size)
        matrix = dense(ties) * reciprocal(column_norms(ties.T))[:, None]
        return sparse.csc_array(Operator(matrix).null_space)
    _, labels = connected_components(abs(ties).T @ abs(ties), directed=False)
    runs = sparse.csc_array((np.ones(size), (np.arange(size), labels)), shape=(size, labels.max(initial=-1) + 1))
    return runs[:, np.setdiff1d(labels, labels[ties.indices[ties.indptr[:-1][counts == 1]]])]


def _trace(hessian: Array, total: Array) -> float:
    scale = reciprocal(np.sqrt(np.maximum(total.diagonal(), 0.0)))
    values, vectors = np.linalg.eigh(total * scale * scale[:, None])
    whitened = scale[:, None] * vectors[:, values > _NULL] / np.sqrt(values[values > _NULL])
    return round(float(np.vdot(whitened, hessian @ whitened)), 9)

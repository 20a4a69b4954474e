"""Sums of squares of any kind, brought to the form of plain ridge regression."""

from collections.abc import Sequence

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.selection.spectrum import Spectrum, from_columns, orthonormal
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_norms, dense
from rlsspec.linalg.subspace import ROUND_OFF
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic

_LARGEST_SIDE = 12_000  # of a matrix to decompose
_MOST_DENSE_ENTRIES = 500_000_000


def _as_rows(blocks: Sequence[Block], problem: Problem) -> tuple[Array, Array]:
    """Γ and g with Σ blocks = ‖Γw − g‖²/2."""
    columns, targets = problem.coef_shape
    matrices, centres = [np.zeros((0, columns))], [np.zeros((0, targets))]
    for block in blocks:
        weights, centre = _weights_and_centre(block)
        if weights.any():
            check_size(columns, columns)
            matrix = np.eye(columns) if block.operator is None else dense(block.operator.matrix)
            kept = np.broadcast_to(weights[:, 0] > 0, len(matrix))
            matrices.append((np.sqrt(weights) * matrix)[kept])
            centres.append(np.broadcast_to(np.sqrt(weights) * centre, (len(matrix), targets))[kept])
    return np.vstack(matrices), np.vstack(centres)


def _weights_and_centre(block: Block) -> tuple[Array, Array]:
    if isinstance(function := block.function, ElasticBox):
        return function.l2, np.zeros((1, 1))
    assert isinstance(function, Quadratic)
    return function.weights, function.center


def check_size(rows: int, columns: int, is_dense: bool = True) -> None:
    if min(rows, columns) > _LARGEST_SIDE or (is_dense and rows * columns > _MOST_DENSE_ENTRIES):
        raise SpecError(
            f"select: this method decomposes a matrix of {rows:,} × {columns:,}, which is too large. Use cv."
        )


def linear_spectrum(
    problem: Problem, varying: Sequence[Block], rows: Indices, root: Array, weakest: float
) -> tuple[Spectrum, Array | None]:
    """Also the factors that turn its coefficients into the problem's, where that is all it takes."""
    loss, columns = squared_loss(problem), problem.coef_shape[0]
    extra, extra_b = _as_rows((Block(problem.box), *problem.blocks), problem)
    is_diagonal = len(varying) == 1 and varying[0].operator is None
    stays_sparse = problem.design.is_sparse and is_diagonal and not len(extra) and len(rows) <= columns
    check_size(len(rows) + len(extra), columns, not stays_sparse)
    # The intercept takes up whatever shift a sparse design would need.
    matrix = problem.design.explicit()[0] if stays_sparse else problem.design.columns()
    matrix = _times(matrix if len(rows) == matrix.shape[0] else matrix[rows], root)
    b, free = np.vstack([root * loss.center[rows], extra_b]), np.zeros((len(rows) + len(extra), int(problem.intercept)))
    free[: len(rows)] = root
    matrix = np.vstack([matrix, extra]) if len(extra) else matrix
    live = np.broadcast_to((box := problem.plus(varying).box).lower < box.upper, (columns, 1))
    stretch = None
    if is_diagonal:
        weights, centre = _weights_and_centre(varying[0])
        unpenalised = dense(matrix[:, np.flatnonzero(live & (weights == 0))])
        factors = live * (weights > 0) / np.sqrt(np.where(weights > 0, weights, 1.0))
        if centre.any():
            b = b - matrix @ (live * centre)
        elif not unpenalised.size and not len(extra) and not problem.design.is_identity:
            stretch = factors
        matrix = _times(matrix, factors.T)
    else:
        penalty, centre = _as_rows(varying, problem)
        matrix, unpenalised, at_centre = _in_penalty_coordinates(matrix[:, live[:, 0]], penalty[:, live[:, 0]], centre)
        b = b - at_centre
    return from_columns(matrix, orthonormal(np.hstack([free, unpenalised])), b, weakest), stretch


def _times(matrix: AnyMatrix, factors: Array) -> AnyMatrix:
    if not isinstance(matrix, np.ndarray):
        return (matrix * factors).tocsc()
    matrix *= factors
    return matrix


def _in_penalty_coordinates(matrix: Array, penalty: Array, centre: Array) -> tuple[Array, Array, Array]:
    """The design on coordinates in which the penalty is ‖z‖², on its null space, and at its minimum."""
    left, values, right = np.linalg.svd(penalty, full_matrices=len(penalty) < penalty.shape[1])
    rank = np.count_nonzero(values > ROUND_OFF * values.max(initial=0.0))
    penalised, unpenalised = matrix @ (right[:rank].T / values[:rank]), matrix @ right[rank:].T
    # Columns that cancel, such as a categorical's levels beside the intercept, must not be fitted as noise.
    unpenalised[:, column_norms(unpenalised) <= 10 * ROUND_OFF * (np.abs(right[rank:]) @ column_norms(matrix))] = 0.0
    return penalised, unpenalised, penalised @ (left[:, :rank].T @ centre)

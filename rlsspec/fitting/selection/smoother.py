"""An all-quadratic spec brought to the form of plain ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Candidate
from rlsspec.errors import SpecError
from rlsspec.fitting.selection.folds import scored_rows
from rlsspec.fitting.selection.spectrum import Spectrum, from_columns, orthonormal
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_norms, dense, scaled
from rlsspec.linalg.subspace import ROUND_OFF
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Problem
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.solvers.referee import Referee
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic

LARGEST_SIDE = 12_000  # of a matrix to decompose
_MOST_DENSE_ENTRIES = 500_000_000


@dataclass(frozen=True, eq=False)
class Smoother:
    """The spectrum's first rows are the data's `rows`, each times its `root`. Any others are the fixed penalties'."""

    spectrum: Spectrum
    rows: Indices
    root: Array  # of the loss's curvature in each row, as one column
    stretch: Array | None = None  # where the coefficients are just B's times these, one for each

    @property
    def has_fixed_penalties(self) -> bool:
        return len(self.spectrum.b) > len(self.rows)

    def mean_squares(self, lambdas: Array) -> Array:
        """The weighted mean of r², as (lambdas, targets)."""
        spectrum = self.spectrum
        if self.has_fixed_penalties:
            sums = np.square(spectrum.residuals(lambdas)[:, : len(self.rows)]).sum(axis=1)
        else:
            sums = spectrum.shrinkage(lambdas).T ** 2 @ spectrum.coordinates**2 + (spectrum.unexplained**2).sum(axis=0)
        return sums / np.square(self.root).sum()

    def degrees_of_freedom(self, lambdas: Array) -> Array:
        """For one target, with the intercept."""
        return self.spectrum.leverage_sums(lambdas, len(self.rows))

    def outcome(self, binding: Binding, strength: float, settings: Settings) -> Outcome | None:
        """The fit, if the decomposition holds one that certifies."""
        spectrum = self.spectrum
        if self.stretch is None or spectrum.right is None or not strength or settings.solver != "auto":
            return None
        coef = self.stretch * (spectrum.right @ ((1 - spectrum.shrinkage(np.array([strength]))) * spectrum.coordinates))
        coef[binding.fixed.design.norms == 0] = 0.0
        referee = Referee(binding.family([strength]), settings.tolerance or DEFAULT_TOLERANCE)
        referee.solver = "closed_form"
        referee.submit(0, Candidate(coef, np.zeros(coef.shape[1])))
        answer = referee.answers[0]
        return Outcome(answer, "optimal", referee.tolerance) if answer and referee.certified[0] else None


def _is_square(block: Block) -> bool:
    function = block.function
    if isinstance(function, ElasticBox):
        held_or_open = ((function.lower == 0) & (function.upper == 0)) | (function.upper - function.lower == np.inf)
        one_sided = np.isfinite(function.lower) != np.isfinite(function.upper)
        plain_bounds = held_or_open.all() and not one_sided.any() and block.operator is None
        return not function.has_l1 and (not function.has_bounds or bool(plain_bounds))
    return isinstance(function, Quadratic) and not block.on_predictions


def why_not_a_smoother(binding: Binding) -> str | None:
    """None if the predictions are linear in the targets."""
    problem = binding.fixed
    if not isinstance(problem.loss, Quadratic):
        return f"{problem.loss_label} is not a squared one"
    blocks = (*binding.varying, Block(problem.box, label=problem.box_label), *problem.blocks)
    return next((f"{block.label} is not a sum of squares" for block in blocks if not _is_square(block)), None)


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
    if min(rows, columns) > LARGEST_SIDE or (is_dense and rows * columns > _MOST_DENSE_ENTRIES):
        raise SpecError(
            f"select: this method decomposes a matrix of {rows:,} × {columns:,}, which is too large. Use cv."
        )


def smoother_of(binding: Binding, weakest: float) -> Smoother:
    """Its lambda is that of the binding's varied term, and need not be accurate below `weakest`."""
    problem, loss, rows = binding.fixed, squared_loss(binding.fixed), scored_rows(binding.data)
    root = np.sqrt(np.broadcast_to(loss.weights, (len(loss.center), 1))[rows])
    extra, extra_b = _as_rows((Block(problem.box), *problem.blocks), problem)
    varying, columns = binding.varying, problem.coef_shape[0]
    is_diagonal = len(varying) == 1 and varying[0].operator is None
    stays_sparse = problem.design.is_sparse and is_diagonal and not len(extra) and len(rows) <= columns
    check_size(len(rows) + len(extra), columns, not stays_sparse)
    # The intercept takes up whatever shift a sparse design would need.
    matrix = problem.design.explicit()[0] if stays_sparse else problem.design.columns()
    matrix = _times(matrix if len(rows) == matrix.shape[0] else matrix[rows], root)
    b, free = np.vstack([root * loss.center[rows], extra_b]), np.zeros((len(rows) + len(extra), int(problem.intercept)))
    free[: len(rows)] = root
    matrix = np.vstack([matrix, extra]) if len(extra) else matrix
    live = np.broadcast_to(problem.box.lower < problem.box.upper, (columns, 1))
    stretch = None
    if is_diagonal:
        weights, centre = _weights_and_centre(varying[0])
        live = live & (_upper(varying[0]) > 0)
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
    return Smoother(from_columns(matrix, orthonormal(np.hstack([free, unpenalised])), b, weakest), rows, root, stretch)


def _upper(block: Block) -> Array:
    return block.function.upper if isinstance(block.function, ElasticBox) else np.full((1, 1), np.inf)


def _times(matrix: AnyMatrix, factors: Array) -> AnyMatrix:
    if not isinstance(matrix, np.ndarray):
        return scaled(matrix, factors).tocsc()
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

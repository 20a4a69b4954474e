"""The set of all minimisers of a lasso.

Under a strictly convex loss they share their predictions, and so their gradient. That gradient confines each
coefficient to an interval: a point, unless the column is in the equicorrelation set. The minimisers are the
coefficients in those intervals that give the same predictions.
"""

from dataclasses import dataclass, replace

import numpy as np

from rlsspec.linalg.arrays import EPS, Array, Indices, column_norms, reciprocal
from rlsspec.linalg.subspace import ScaledSvd, trusted_cholesky
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Problem
from rlsspec.results.fit import Fit

_DEPENDENT = 1e-10  # a singular value, of columns with unit length, that counts as 0
_ROUGHEST_GRADIENT = 1e-5  # relative to the penalty; beyond it a tie cannot be told from a near miss
_DUST = 1e-12  # of the predictions
_SMALL_BLOCK = 150  # columns whose independence is always cheap to test
_PASSES_ALLOWED = 20  # the most arithmetic in a quick test, in passes over a dense design


class Undecided(Exception):
    """Why the minimisers cannot be described."""


@dataclass(frozen=True, eq=False)
class Ties:
    """One target's equicorrelation set, with the interval that each of its coefficients must stay in."""

    columns: Indices
    values: Array
    low: Array
    high: Array
    curved_rows: Array | None  # where the loss is strictly convex, if not everywhere

    def among(self, kept: Array) -> Ties:
        return Ties(self.columns[kept], self.values[kept], self.low[kept], self.high[kept], self.curved_rows)


def is_unique(problem: Problem, coef: Array, intercept: Array) -> bool | None:
    """Whether an optimal `coef` is the only minimiser; None where that is unknown, or not cheap to find out."""
    rows, columns = problem.design.shape
    most = max(_SMALL_BLOCK, 0 if problem.design.is_sparse else (_PASSES_ALLOWED * rows * columns) ** (1 / 3))
    if problem.convex and problem.box.l2.all():
        return True
    if problem.design.is_identity or np.count_nonzero(coef) > most * problem.targets:
        return None
    try:
        every = ties_of(problem, coef, intercept)
        if any(len(ties.columns) > most for ties in every):
            return None
        return not any(len(movable(problem, ties).columns) for ties in every)
    except Undecided:
        return None


def flagged_if_not_unique(fit: Fit, binding: Binding) -> Fit:
    """The fit, with a remark among its details if it is a lasso solution that others are as good as."""
    problem = binding.at(fit.lam)
    if fit.status != "optimal" or not problem.box.has_l1 or problem.blocks or binding.data.streamed:
        return fit
    coef, intercept = binding.units.to_working(fit.coef.reshape(len(fit.coef), -1), np.atleast_1d(fit.intercept))
    if is_unique(problem, coef, intercept) is not False:
        return fit
    return replace(fit, details={**fit.details, "unique": "no: other coefficients are just as good"})


def ties_of(problem: Problem, coef: Array, intercept: Array) -> list[Ties]:
    design, loss, box = problem.design, problem.loss, problem.box
    if problem.blocks:
        raise Undecided(f"{problem.blocks[0].label} is not a lasso, a ridge or a bound")
    if design.is_kernel or not (loss.elementwise and loss.can("curvature")):
        raise Undecided(f"{problem.loss_label} is not strictly convex in each prediction")
    predictions = design.apply(coef) + intercept
    gradient, curvature = design.adjoint(loss.gradient(predictions)), loss.curvature(predictions)
    curved = None if curvature.all() else np.broadcast_to(curvature > 0, (design.shape[0], problem.targets))

    norms = np.asarray(design.norms)[:, None]
    # A coefficient that is only round-off away from 0, or from a bound, could otherwise seem free to move both ways.
    for end in (np.zeros((1, 1)), box.lower, box.upper) if box.has_bounds else (np.zeros((1, 1)),):
        coef = np.where(
            np.abs(coef - end) <= _DUST * problem.unit * design.shape[0] ** 0.5 * reciprocal(norms), end, coef
        )
    loose = (box.l2 == 0) & (box.lower < box.upper) & (norms > 0)
    # The optimality conditions on the support show how accurate the gradient is.
    inside = loose & (coef != 0) & (coef > box.lower) & (coef < box.upper)
    error = (np.abs(gradient + box.l1 * np.sign(coef)) * reciprocal(norms))[inside].max(initial=0.0)
    natural = float(curvature.mean()) * problem.unit * design.shape[0] ** 0.5
    slack = norms * (10 * error + 100 * EPS * natural) + 1e-11 * box.l1
    if (loose & (slack > _ROUGHEST_GRADIENT * np.where(box.l1 > 0, box.l1, norms * natural))).any():
        raise Undecided("the fit is not accurate enough, for its lambda, to show which columns tie")
    rises, falls = np.abs(gradient + box.l1) <= slack, np.abs(gradient - box.l1) <= slack
    low = np.minimum(box.clip(np.where(falls, -np.inf, 0.0)), coef)
    high = np.maximum(box.clip(np.where(rises, np.inf, 0.0)), coef)
    tied = loose & (rises | falls) & (low < high)
    return [
        Ties(at, coef[at, k], low[at, k], high[at, k], None if curved is None or curved[:, k].all() else curved[:, k])
        for k, at in enumerate(map(np.flatnonzero, tied.T))
    ]


def movable(problem: Problem, ties: Ties) -> Ties:
    """The tied columns whose coefficients differ between minimisers."""
    nothing = ties.among(np.zeros(len(ties.columns), dtype=bool))
    if not len(ties.columns) or (ties.curved_rows is None and _clearly_independent(problem, ties.columns)):
        return nothing
    matrix = problem.design.columns(ties.columns)
    if ties.curved_rows is not None:
        if not ties.curved_rows.any():
            raise Undecided(f"{problem.loss_label} is flat at every row")
        matrix = matrix[ties.curved_rows]
        matrix = matrix - matrix[0] if problem.intercept else matrix
    null = null_directions(matrix)
    inwards = (ties.values == ties.low).astype(float) - (ties.values == ties.high)
    if null.size and inwards.any():
        free = inwards == 0
        free[~free] = _can_leave(inwards[~free, None] * null[~free])
        ties, null = ties.among(free), null_directions(matrix[:, free])
    if null.size and ties.curved_rows is not None:
        raise Undecided(f"{problem.loss_label} is flat at some rows, and the others leave the answer open")
    return ties.among(np.count_nonzero(null, axis=1) > 0)


def _clearly_independent(problem: Problem, columns: Indices) -> bool:
    design = problem.design
    if design.is_sparse or design.has_gram:
        return trusted_cholesky(design.gram(np.ones((1, 1)), columns), 1e8) is not None
    # Columns that are independent on a few of the rows are independent.
    block = design.columns(columns)
    few = block[:: max(1, len(block) // (2 * len(columns) + 8))]
    sizeable = (column_norms(few) > 1e-4 * design.norms[columns]).all()
    trials = [few, block] if sizeable and len(few) < len(block) else [block]
    return any(trusted_cholesky(rows.T @ rows, 1e8) is not None for rows in trials)


def row_space(matrix: Array) -> Array:
    """An orthonormal basis, as columns, for the rows of the matrix once its columns have unit length."""
    svd = ScaledSvd(matrix)
    return svd.right[:, svd.values > _DEPENDENT]


def null_directions(matrix: Array) -> Array:
    """The same for its null space, with exact zeros for the columns that take part in no dependence."""
    basis = row_space(matrix)
    null = np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]
    null[np.linalg.norm(null, axis=1) < 1e-8] = 0.0
    return null


def _can_leave(slopes: Array) -> Array:
    """Which entries of slopes·t can be positive while none is negative. Such t form a cone, so one shows them all."""
    from scipy import sparse
    from scipy.optimize import linprog

    count, directions = slopes.shape
    result = linprog(
        np.r_[np.zeros(directions), -np.ones(count)],
        A_ub=sparse.hstack([sparse.csr_array(-slopes), sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        bounds=[(-1e6, 1e6)] * directions + [(0, 1)] * count,
    )
    if not result.success:
        raise Undecided("the linear program over the tied columns' signs could not be solved")
    return result.x[directions:] > 1e-3

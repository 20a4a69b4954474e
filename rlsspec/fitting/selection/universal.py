"""`universal`: the lambda that pure noise is unlikely to pass."""

import math

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.selection.rows import scored_rows
from rlsspec.fitting.selection.scores import Scores
from rlsspec.fitting.solving import solve_at, warn_if_stopped
from rlsspec.linalg.arrays import Indices, nonzero_rows
from rlsspec.linalg.subspace import ScaledSvd
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import joins_box
from rlsspec.solvers.driver import Settings
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.folded_concave import FoldedConcave
from rlsspec.terms.functions.quadratic import Quadratic

_NORMAL_MEDIAN = 0.6744897501960817  # of the absolute value of a standard normal
_MOST_ROUNDS = 20
_MOST_LEAST_SQUARES_FLOPS = 2e10


def _why_not(binding: Binding) -> str | None:
    problem, spec = binding.fixed, binding.spec
    if not isinstance(problem.loss, Quadratic):
        return f"needs a squared loss; {problem.loss_label} is not one. Use cv"
    if spec.given_grid:
        return "gives no score by which to search a grid. Use cv"
    if len(binding.varying) != 1 or binding.features.kernel is not None or not _thresholds(binding):
        return "is a threshold for lasso, mcp or scad. Use cv"
    rows, norms = problem.design.shape[0], np.asarray(problem.design.norms)
    # Columns that were drawn or scaled to variance 1 are taken as they are.
    allowed = min(max(0.05, 3 / problem.design.observations**0.5), 0.5)
    if spec.model.needs_inputs and (np.abs(np.log(norms[norms > 0] / rows**0.5)) > allowed).any():
        return "needs standardised columns. Set `standardize: true`"
    return None


def _thresholds(binding: Binding) -> bool:
    function = (block := binding.varying[0]).function
    if isinstance(function, ElasticBox):
        return joins_box(block) and not function.has_l2 and set(np.unique(function.l1)) - {0.0} == {1.0}
    return isinstance(function, FoldedConcave)


def universal(binding: Binding, settings: Settings, sigma: float | None) -> Scores:
    if reason := _why_not(binding):
        raise SpecError(f"select: universal {reason}.")
    problem, rows = binding.fixed, scored_rows(binding.data)
    loss = squared_loss(problem)
    # The loss's curvature: 1 for half_squared with the mean.
    curvature = float(np.broadcast_to(loss.weights, (len(loss.center), 1)).sum())
    if problem.design.is_identity:  # each column has a single 1
        factor = curvature / len(rows) * math.sqrt(2 * math.log(len(rows)))
        sigma = sigma or float(np.median(np.abs(loss.center[rows]))) / _NORMAL_MEDIAN
    else:
        factor = curvature * math.sqrt(2 * math.log(problem.design.shape[1]) / problem.design.observations)
        sigma = sigma or _estimated_sigma(binding, factor, settings)
    return Scores("none", np.array([sigma * factor]), np.full(1, np.nan), sigma=sigma, fixed_choice=0)


def _estimated_sigma(binding: Binding, factor: float, settings: Settings) -> float:
    """From least squares: on all columns if there are rows to spare, else on those that the threshold lets through."""
    rows, columns = binding.fixed.design.observations, binding.fixed.design.shape[1]
    if rows >= 2 * (columns + 1) and rows * columns**2 <= _MOST_LEAST_SQUARES_FLOPS:
        return _residual_sigma(binding, np.arange(columns))
    sigma, seen = _residual_sigma(binding, np.arange(0)), set()
    for _ in range(_MOST_ROUNDS):
        outcome = solve_at(binding, sigma * factor, settings)
        warn_if_stopped([outcome])
        support = nonzero_rows(outcome.answer.coef)
        if (key := support.tobytes()) in seen:
            break
        seen.add(key)
        sigma = _residual_sigma(binding, support)
    return sigma


def _residual_sigma(binding: Binding, support: Indices) -> float:
    problem, loss = binding.fixed, squared_loss(binding.fixed)
    rows, count = len(loss.center), problem.design.observations
    root = np.sqrt(np.broadcast_to(loss.weights, (rows, 1)) / loss.weights.mean() * (count / rows))
    basis = ScaledSvd(root * problem.design.columns(support)).left if len(support) else np.zeros((rows, 0))
    if (spare := count - basis.shape[1] - problem.intercept) < 1:
        raise SpecError("select: universal has too few rows to estimate the noise. Give `select.sigma`.")
    y = root * loss.center
    return float(np.sqrt(np.square(y - basis @ (basis.T @ y)).sum() / (spare * problem.targets)))

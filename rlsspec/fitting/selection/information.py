"""`aic` and `bic`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.errors import SpecError
from rlsspec.fitting.selection.freedom import Freedom, why_freedom_is_unknown
from rlsspec.fitting.selection.paths import batches, solve_candidates
from rlsspec.fitting.selection.rows import scored_rows
from rlsspec.fitting.selection.scores import USABLE_GAP, Scores, Shortfall
from rlsspec.fitting.selection.smoother import smoother_of, why_not_a_smoother
from rlsspec.linalg.arrays import Array, side_by_side
from rlsspec.problem.binding import Binding
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.terms.functions.quadratic import Quadratic

_HALF_DEVIANCES = ("logistic", "multinomial", "poisson")


def information(binding: Binding, lambdas: Array, settings: Settings, method: str, sigma: float | None) -> Scores:
    problem, rows = binding.fixed, binding.fixed.design.stands_for or len(scored_rows(binding.data))
    gaussian = isinstance(problem.loss, Quadratic)
    if not gaussian and binding.spec.loss.type_name not in _HALF_DEVIANCES:
        raise SpecError(
            f"select: {method} needs a likelihood: a squared loss, {', '.join(_HALF_DEVIANCES)}. "
            f"{binding.spec.loss.type_name} has none here. Use cv."
        )
    if sigma is not None and not gaussian:
        raise SpecError(f"select.sigma is for squared losses, and {problem.loss_label} has no noise level. Remove it.")
    outcomes, shortfall = None, None
    if why_not_a_smoother(binding) is None:
        smoother = smoother_of(binding, lambdas.min())
        misfits, freedom = smoother.mean_squares(lambdas), smoother.degrees_of_freedom(lambdas) * problem.targets
    elif reason := why_freedom_is_unknown(binding.at(1.0 if binding.varying else None)):
        raise SpecError(f"select: {method} needs degrees of freedom, and none are known for {reason}. Use cv.")
    else:
        outcomes = solve_candidates(binding, lambdas, settings)
        shortfall = Shortfall.of(outcomes)
        misfits, freedom = _misfits(binding, outcomes), _freedoms(binding, lambdas, outcomes, shortfall)
    if gaussian:
        # A residual at round-off says only that the fit is exact.
        floored = np.maximum(misfits, (1e-14 * problem.unit) ** 2)
        misfits = rows * (np.log(floored) if sigma is None else misfits / sigma**2)
    scores = Scores(
        method,
        lambdas,
        misfits.sum(axis=1) + freedom * (2.0 if method == "aic" else math.log(rows)),
        degrees_of_freedom=freedom,
        shortfall=shortfall,
        sigma=sigma,
        outcome_at=None if outcomes is None else outcomes.__getitem__,
    )
    if gaussian and sigma is None and scores.usable:
        return replace(scores, refusal=_why_saturated(binding, method, freedom[scores.best] / problem.targets, rows))
    return scores


def _why_saturated(binding: Binding, method: str, freedom: float, rows: int) -> str | None:
    """n·log(mean r²) falls without limit on the way to an exact fit, however little that fit predicts."""
    can_interpolate = binding.fixed.coef_shape[0] + binding.fixed.intercept >= rows
    if freedom <= (rows / 2 if can_interpolate else max(rows - 2, rows / 2)):
        return None
    return (
        f"select: {method} would choose a nearly saturated fit, with {freedom:.4g} degrees of freedom for "
        f"{rows:,} rows, whose residuals say nothing of the noise. Give `select.sigma`, or use cv."
    )


def _misfits(binding: Binding, outcomes: Sequence[Outcome]) -> Array:
    """For each fit, the weighted mean of r² for each target, or else the deviance."""
    problem, data, misfits = binding.fixed, binding.data, []
    loss, rows = problem.loss, scored_rows(data)
    total = len(rows) if data.weights is None else data.weights[rows].sum()
    if data.streamed:  # the stand-in rows share the weight of all
        total = float(np.asarray(binding.columns.weights).sum())
    for batch in batches(len(outcomes), max(problem.design.shape) * problem.targets):
        answers = [outcome.answer for outcome in outcomes[batch]]
        outputs = np.hsplit(problem.design.apply(side_by_side([answer.coef for answer in answers])), len(answers))
        for f in (output + answer.intercept for output, answer in zip(outputs, answers, strict=True)):
            if isinstance(loss, Quadratic):
                weights = np.broadcast_to(loss.weights[:, 0], len(f))
                misfits.append(weights @ np.square(f - loss.center) / weights.sum())
            else:
                misfits.append([2 * loss.value(f) * (total if binding.spec.loss.reduction == "mean" else 1.0)])
    return np.array(misfits)


def _freedoms(binding: Binding, lambdas: Array, outcomes: Sequence[Outcome], shortfall: Shortfall) -> Array:
    used = np.zeros(binding.fixed.coef_shape[0], dtype=bool)
    for outcome in outcomes:
        used |= outcome.answer.coef.any(axis=1)
    # Behind an operator, a coefficient can be 0 without being held there.
    used |= any(block.operator is not None for block in (*binding.varying, *binding.fixed.blocks))
    freedom, values = Freedom(binding.fixed, np.flatnonzero(used)), np.full(len(lambdas), np.nan)
    for index in np.flatnonzero(shortfall.gaps <= USABLE_GAP).tolist():
        if not shortfall.gaps.any():
            check_clock()
        answer = outcomes[index].answer
        values[index] = freedom.of(binding.at(lambdas[index].item()), answer.coef, answer.intercept)
    return values

"""Refitting on the columns that a fit selected."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate
from rlsspec.errors import NoMinimiserError, SpecError
from rlsspec.fitting.arguments import bound_to, settings_for
from rlsspec.fitting.inference.solved import Solved, as_number, check_has_columns, rejoined
from rlsspec.fitting.solving import solve_at, warn_if_stopped
from rlsspec.linalg.arrays import Indices, nonzero_rows
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.moments import column_moments
from rlsspec.linalg.operator import Selection
from rlsspec.problem.binding import Binding, source_of
from rlsspec.problem.problem import Problem
from rlsspec.results.fit import Fit, fit_of
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.spec.spec import Spec
from rlsspec.terms.constraints.bounds import Bounds
from rlsspec.terms.penalty import Penalty

_NOT_A_MINIMISER = "a blend of two fits need not minimise anything; the gap is to the refit at the blended lambda"


def refit(
    fit: Fit,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    *,
    lam: float = 0.0,
    blend: float = 0.0,
) -> Fit:
    """The relaxed lasso: solve again on the selected columns alone, with `lam` in place of `fit.lam`.

    `blend` mixes that share of the original coefficients back in. The result's spec states the problem that its
    certificate is about: the new lambda, and bounds that hold the other columns at 0.
    """
    lam, blend = as_number(lam, "lam", 0, np.inf), as_number(blend, "blend", 0, 1)
    solved = rejoined(fit, X, y, sample_weight, offset)
    check_has_columns(solved, "refit")
    support = nonzero_rows(fit.coef.reshape(solved.coef.shape))
    blended_lam = blend * (fit.lam or 0.0) + (1 - blend) * lam
    binding = bound_to(_spec_on(support, solved.binding, blended_lam), solved.binding.data)
    settings = settings_for(binding.spec)
    try:
        outcome = _solve_on(support, binding, lam, settings)
    except NoMinimiserError as error:
        raise NoMinimiserError(f"on the selected columns, {error} Or give refit a small positive `lam`.") from None
    warn_if_stopped([outcome])
    if blend:
        best = _solve_on(support, binding, blended_lam, settings)
        outcome = _blended(binding.at(blended_lam), solved, outcome, blend, best)
    return fit_of(binding, outcome, blended_lam)


def _spec_on(support: Indices, binding: Binding, lam: float) -> Spec:
    spec, varied = binding.spec, binding.varied
    if not isinstance(varied, Penalty):
        raise SpecError("refit lowers a penalty's lambda, and no penalty chose this fit's columns. Fit with a lasso.")
    if any(block.on_predictions or not isinstance(block.operator, Selection | None) for block in binding.varying):
        raise SpecError(
            f"refit lowers the lambda of {varied.type_name}, which does not select columns. "
            "List a penalty that does, such as lasso, first."
        )
    reach = np.zeros(binding.columns.count)
    reach[support] = np.inf
    return spec.updated(
        {
            f"penalty.{spec.penalty.index(varied)}.lambda": lam,
            "constraints": [*spec.constraints, Bounds(lower=-reach, upper=reach)],
            "data": source_of(spec),
            "solver.type": "auto",
            **dict.fromkeys(("select", "lambdas", "grid")),
        }
    )


def _solve_on(support: Indices, binding: Binding, lam: float, settings: Settings) -> Outcome:
    """Where no term links columns, those held at 0 are left out, which changes neither the optimum nor its bound."""
    problem = binding.at(lam)
    if problem.blocks or not len(support) or problem.design.is_identity:
        return solve_at(binding, lam, settings)
    matrix, _ = problem.design.explicit(support)
    design = MatrixDesign(matrix, column_moments(matrix, binding.data.weights, problem.intercept))
    narrow = replace(problem, design=design, box=problem.box.rows(support))
    outcome = solve_at(replace(binding, fixed=narrow, varying=()), None, settings)
    answer = replace(outcome.answer, shape=problem.coef_shape, rows=support, values=outcome.answer.coef)
    return replace(outcome, answer=answer)


def _blended(problem: Problem, original: Solved, refitted: Outcome, blend: float, best: Outcome) -> Outcome:
    coef = blend * original.coef + (1 - blend) * refitted.answer.coef
    intercept = blend * original.intercept + (1 - blend) * refitted.answer.intercept
    coef = problem.box.clip(coef)
    (verdict,) = judge([problem], [Candidate(coef, intercept, bound=best.answer.verdict.bound)], best.tolerance)
    answer = replace(refitted.answer, rows=slice(None), values=coef, intercept=intercept, verdict=verdict, history=[])
    if verdict.certifies(best.tolerance):
        return Outcome(answer, "optimal", best.tolerance)
    return Outcome(answer, "local", best.tolerance, _NOT_A_MINIMISER)

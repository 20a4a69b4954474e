"""Evaluating candidates on the problem itself, many with one pair of matrix products."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlsspec.certificate.balance import balance_intercept
from rlsspec.certificate.repair import DualRepair, dual_residual, on_predictions
from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Bound, Candidate, Verdict
from rlsspec.linalg.arrays import EPS, Array, norm, side_by_side
from rlsspec.problem.problem import Problem
from rlsspec.problem.scales import least_units
from rlsspec.terms.functions.quadratic import Quadratic

_NEGLIGIBLE = 1e-3  # of the smallest natural coefficient: the least scale that a violation is measured against


def judge(problems: Sequence[Problem], candidates: Sequence[Candidate], tolerance: float) -> list[Verdict]:
    """One verdict for each pair. The problems share a design. Repair stops once a gap is within `tolerance`."""
    design, width = problems[0].design, problems[0].targets
    with np.errstate(all="ignore"):  # a wild candidate overflows, and is then refused for not being finite
        outputs = design.apply(side_by_side([candidate.coef for candidate in candidates]))
        cases, pulls, final = [], [], True
        for k, (problem, candidate) in enumerate(zip(problems, candidates, strict=True)):
            predictions = outputs[:, k * width : (k + 1) * width]
            predictions = predictions + candidate.intercept if problem.intercept else predictions
            points = [term.apply(candidate.coef, predictions) for term in problem.terms]
            duals = _first_duals(problem, candidate, points)
            cases.append((problem, candidate, points, duals))
            pulls.append(on_predictions(problem, duals))
            final &= candidate.final
        if final and not problems[0].has_certificate:
            return [_verdict(*case, None, tolerance) for case in cases]
        correlations = design.adjoint(side_by_side(pulls))
        return [
            _verdict(*case, correlations[:, k * width : (k + 1) * width], tolerance) for k, case in enumerate(cases)
        ]


def _first_duals(problem: Problem, candidate: Candidate, points: list[Array]) -> list[Array]:
    duals = []
    for index, (term, z) in enumerate(zip(problem.terms, points, strict=True)):
        guess = candidate.duals[index] if index < len(candidate.duals) else None
        if guess is None or not norm(guess) < 1e140:
            guess = term.function.subgradient(z)
        duals.append(term.function.clip_dual(guess))
    if problem.intercept:
        balance_intercept(problem, duals)
    return duals


def _verdict(
    problem: Problem,
    candidate: Candidate,
    points: list[Array],
    duals: list[Array],
    correlation: Array | None,
    tolerance: float,
) -> Verdict:
    coef, objective = candidate.coef, problem.box.value(candidate.coef)
    for term, z in zip(problem.terms, points, strict=True):
        objective += term.function.value(z)
    gradient = None if correlation is None else dual_residual(problem, duals, correlation)
    if not math.isfinite(objective):
        return Verdict(math.inf, math.inf, Bound(-math.inf, "none", "the answer is not finite"), 0.0, gradient)
    if (bound := candidate.bound or _why_no_bound(problem)) is None:
        assert gradient is not None
        repair = DualRepair(problem, coef, points, duals, gradient)
        bound = repair.best_bound(objective, tolerance, candidate.plain_duals)
    verdict = Verdict(objective, _violation(problem, coef, points), bound, 0.0, gradient, duals)
    # With a bound far above 0 the objective is not near 0, and no floor is needed.
    if verdict.relative_gap <= min(tolerance, 1e-10) or bound.value > 1e-2 * problem.loss_at_zero:
        return verdict
    return replace(verdict, floor=_resolution(problem, coef, points) / DEFAULT_TOLERANCE)


def _why_no_bound(problem: Problem) -> Bound | None:
    for term in problem.terms:
        if not term.function.convex:
            return Bound(-math.inf, "none", f"{term.label} is not convex")
        if not term.function.can("conjugate"):
            return Bound(-math.inf, "none", f"{term.label} has no conjugate")
    return None


def _violation(problem: Problem, coef: Array, points: list[Array]) -> float:
    worst = problem.box.violation(coef, np.abs(coef)) if problem.box.has_bounds else 0.0
    for term, z in zip(problem.blocks, points[1:], strict=True):
        if term.function.is_constraint:
            if term.on_predictions:
                size = np.full((1, 1), problem.unit)
            else:
                size = np.abs(coef) + _NEGLIGIBLE * least_units(problem, term, coef)
                size = size if term.operator is None else term.operator.magnitude(size)
            worst = max(worst, term.function.violation(z, size))
    return worst


def _resolution(problem: Problem, coef: Array, points: list[Array]) -> float:
    """The change in the objective that round-off can cause. It matters only for an objective near 0."""
    loss, predictions = problem.loss, points[0]
    size = max(norm(predictions) / math.sqrt(predictions.size), problem.unit)
    here, at_zero = loss.value(predictions), problem.loss_at_zero
    if here > at_zero and size > 1e3 * problem.unit:
        return 0.0  # wild predictions have wild round-off, and may not hide behind it
    first_order = 8e-16 * size * float(np.abs(loss.subgradient(predictions)).sum())
    # Near an exact fit the slope vanishes, and what counts is the error of solving for that fit.
    second_order = (loss.value(predictions + 1e-11 * size) + loss.value(predictions - 1e-11 * size)) / 2 - here
    cancellation = 0.0 if isinstance(loss, Quadratic) else 4 * EPS * at_zero
    for term, z in zip(problem.blocks, points[1:], strict=True):
        if term.operator is not None:
            cancellation += abs(
                term.function.value(z + 4 * EPS * term.operator.magnitude(coef)) - term.function.value(z)
            )
    return max(first_order, second_order, min(cancellation, 1e-14 * at_zero or math.inf))

"""`verify`: a verdict on anyone's coefficients."""

from dataclasses import replace
from numbers import Real
from time import monotonic
from typing import Any

import numpy as np

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE
from rlsspec.data.dataset import Dataset
from rlsspec.errors import SolverError, SpecError
from rlsspec.fitting.arguments import SpecLike, as_spec, bound_to, settings_for
from rlsspec.fitting.solving import solve_at
from rlsspec.problem.binding import dataset_for
from rlsspec.results.fit import fit_of
from rlsspec.solvers.driver import Settings
from rlsspec.spec.spec import Spec
from rlsspec.verification import findings
from rlsspec.verification.answer import Point, as_point
from rlsspec.verification.diagnosis import diagnosed
from rlsspec.verification.interval import Interval, prove
from rlsspec.verification.result import Verification

__all__ = ["Verification", "verify", "verify_dataset"]

_TIGHTEST_GAP = 1e-13
_DIAGNOSIS_SECONDS, _DIAGNOSIS_SOLVES = 30.0, 20  # its budget is the sum


def verify(
    spec: SpecLike,
    X: Any = None,
    y: Any = None,
    coef: Any = None,
    intercept: Any = None,
    tolerance: float = 1e-6,
    sample_weight: Any = None,
    offset: Any = None,
    time_limit: float | None = None,
    diagnose: bool = True,
) -> Verification:
    """Prove how far an answer's objective lies above the spec's optimum, and say why.

    `coef` is in the data's units: an array shaped like `Fit.coef` or its transpose, or a map or Series by column
    name. An intercept that is not given is 0. The spec's own `solver` section is not used, but for its time limit.
    """
    spec = as_spec(spec)
    data = dataset_for(spec, X, y, sample_weight, offset)
    return verify_dataset(spec, data, coef, intercept, tolerance, time_limit, diagnose)


def check_tolerance(tolerance: Any) -> None:
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < 1:
        raise SpecError(f"tolerance is {tolerance!r}. Give a share of the optimum between 0 and 1, such as 1e-6.")


def verify_dataset(
    spec: Spec, data: Dataset, coef: Any, intercept: Any, tolerance: float, time_limit: float | None, diagnose: bool
) -> Verification:
    check_tolerance(tolerance)
    time_limit = settings_for(spec, time_limit=time_limit).time_limit
    binding = bound_to(spec, data)
    problem, answer = binding.at(binding.strength), as_point(binding, coef, intercept)
    gap = min(DEFAULT_TOLERANCE, max(tolerance / 10, _TIGHTEST_GAP))
    started, notes = monotonic(), []
    try:
        outcome = solve_at(binding, binding.strength, Settings("auto", gap, time_limit))
    except SolverError as error:
        outcome = None
        notes.append(f"There is no reference answer: {str(error).splitlines()[0]}")
    spent = monotonic() - started
    ours = None if outcome is None else Point(*binding.units.to_data(outcome.answer.coef, outcome.answer.intercept))
    if problem.intercept and intercept is None and not answer.intercept.any():
        notes.append("No intercept was given, so it counts as 0.")
    with np.errstate(all="ignore"):  # a wild answer overflows
        violations = findings.violations(binding, problem, answer, ours)
        interval = prove(binding, problem, answer, not violations, outcome)
        infeasible = bool(violations) and violations[0].relative > tolerance
        check = Verification(
            "infeasible" if infeasible else interval.verdict(tolerance),
            interval.excess,
            interval.objective,
            (interval.bound.value, interval.ceiling),
            float(tolerance),
            interval.bound.evidence,
            binding.spec,
            None if outcome is None else fit_of(binding, outcome, binding.strength),
            violations,
            findings.conditions(binding, problem, answer, ours),
            findings.support(binding, answer, ours),
            notes=tuple(notes),
        )
        if check.verdict == "unknown":
            why = _why_unknown(interval, None if outcome is None else outcome.why_stopped)
            return replace(check, notes=(*notes, why))
        if check.verdict == "optimal" or not diagnose or ours is None:
            return check
        budget = _DIAGNOSIS_SECONDS + _DIAGNOSIS_SOLVES * spent if time_limit is None else time_limit - spent
        return diagnosed(check, binding, data, answer, ours, budget)


def _why_unknown(interval: Interval, why_stopped: str | None) -> str:
    if interval.bound.evidence == "none":
        return f"No clearly better answer was found, but there is no lower bound: {interval.bound.reason}."
    reason = interval.bound.reason or why_stopped or "the arithmetic allows no narrower one"
    return f"The tolerance lies inside the interval: {reason}. Allow a looser tolerance, or more time."

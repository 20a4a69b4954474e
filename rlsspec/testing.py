"""Assertions for the tests of other solvers."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from rlsspec.verification.estimators import verify_estimator
from rlsspec.verification.result import Verification
from rlsspec.verification.suite_cases import Case, suite_cases
from rlsspec.verification.verify import verify

__all__ = ["Case", "assert_optimal", "assert_solves_suite", "suite_cases"]


def assert_optimal(subject: Any, X: Any = None, y: Any = None, *answer: Any, **keywords: Any) -> Verification:
    """Fail, with the report, unless the verdict is optimal.

    `subject` is a spec, with the arguments of `verify`; a fitted estimator, with those of `verify_estimator`;
    or a `Case`, which brings its own data.
    """
    __tracebackhide__ = True
    if isinstance(subject, Case):
        check = verify(subject.spec, subject.X, subject.y, sample_weight=subject.sample_weight, **keywords)
    else:
        check = (verify_estimator if hasattr(subject, "get_params") else verify)(subject, X, y, *answer, **keywords)
    if check.verdict != "optimal":
        raise AssertionError(f"the answer is not proven optimal\n{check}")
    return check


def assert_solves_suite(
    solve: Callable[[Case], tuple[Any, Any]], only: str | Sequence[str] = "*", seed: int = 0, tolerance: float = 1e-6
) -> None:
    """Fail unless `solve(case)` returns an optimal (coef, intercept) for every problem whose name matches `only`."""
    __tracebackhide__ = True
    failures = []
    for case in suite_cases(only, seed):
        coef, intercept = solve(deepcopy(case))  # a solver may overwrite its inputs
        try:
            assert_optimal(case, coef=coef, intercept=intercept, tolerance=tolerance)
        except AssertionError as failure:
            failures.append(f"{case.name} ({case.about}): {failure}")
    if failures:
        raise AssertionError("\n\n".join(failures))

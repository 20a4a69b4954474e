"""Solving a bound spec at some strengths of its varied term."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rlsspec.certificate.verdict import Bound
from rlsspec.clock import limited_to
from rlsspec.errors import SolverError, warn
from rlsspec.fitting.existence import check_minimiser_exists
from rlsspec.fitting.intercept import central_intercept
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Family
from rlsspec.solvers.choice import named
from rlsspec.solvers.driver import OUT_OF_TIME, Outcome, Settings, solve
from rlsspec.terms.functions.quadratic import Quadratic


def _solve_checked(family: Family, settings: Settings) -> list[Outcome]:
    """Solve, raise if there is no minimiser after all, and settle which of several optimal intercepts is returned."""
    if isinstance(family.fixed.loss, Quadratic) and not family.fixed.blocks:
        return solve(family, settings)
    try:
        outcomes = solve(family, settings)
    except SolverError:
        check_minimiser_exists(family[-1])
        raise
    last = outcomes[-1]
    if last.why_stopped != OUT_OF_TIME:
        check_minimiser_exists(family[-1], last.answer)
        if last.answer.verdict.violation > last.tolerance and settings.solver != "auto" and not settings.max_iterations:
            with suppress(SolverError):  # only a conic back end can tell that the constraints are infeasible
                solve(Family(family[-1]), Settings("cvxpy", time_limit=settings.time_limit))
    if family.fixed.intercept and not isinstance(family.fixed.loss, Quadratic):
        for index, answer in enumerate(outcome.answer for outcome in outcomes):
            if outcomes[index].status != "stopped":
                answer.intercept = central_intercept(family[index], answer.coef, answer.intercept)
    return outcomes


def _for_the_spec(binding: Binding, outcome: Outcome) -> Outcome:
    if (reason := binding.unresolved) is None:
        return outcome
    verdict = replace(outcome.answer.verdict, bound=Bound(-math.inf, "none", reason))
    status = "converged" if outcome.status == "optimal" else outcome.status
    return replace(outcome, answer=replace(outcome.answer, verdict=verdict), status=status)


def solve_at(binding: Binding, strength: float | None, settings: Settings) -> Outcome:
    family = Family(binding.fixed) if strength is None or binding.vanishes(strength) else binding.family([strength])
    return _for_the_spec(binding, _solve_checked(family, settings)[0])


def solve_along(binding: Binding, strengths: Sequence[float], settings: Settings) -> list[Outcome]:
    """The outcomes in the order given. They are solved from the most regularised down, each starting the next."""
    # At lambda 0 the term is gone and another solver may suit, unless the named one walks there.
    solvers = named(binding.fixed, settings.solver)
    walks = any(strengths) and any(solver.reaches_zero(binding.family(strengths)) for solver in solvers)
    present = sorted({strength for strength in strengths if walks or not binding.vanishes(strength)}, reverse=True)
    outcomes: dict[float, Outcome] = {}
    with limited_to(settings.time_limit):
        if present:
            for strength, outcome in zip(present, _solve_checked(binding.family(present), settings), strict=True):
                outcomes[strength] = _for_the_spec(binding, outcome)
        if len(outcomes) < len(set(strengths)):
            outcomes[0.0] = solve_at(binding, 0.0, settings)
    return [outcomes[strength] for strength in strengths]


def warn_if_stopped(outcomes: Sequence[Outcome]) -> None:
    if stopped := [outcome for outcome in outcomes if outcome.status == "stopped"]:
        worst = max(stopped, key=lambda outcome: outcome.answer.verdict.relative_gap)
        verdict = worst.answer.verdict
        which = "the fit" if len(outcomes) == 1 else f"{len(stopped)} of {len(outcomes)} fits"
        short = f"a relative gap of {verdict.relative_gap:.1e}"
        if verdict.violation > worst.tolerance:
            short += f" and a constraint off by {verdict.violation:.1e}"
        reason = verdict.bound.reason if verdict.bound.evidence == "checked" else None
        warn(f"{which} stopped at {short} (tolerance {worst.tolerance:g}): {reason or worst.why_stopped}.")

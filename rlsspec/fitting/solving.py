"""Solving a bound spec at some strengths of its varied term."""

import sys
import warnings
from collections.abc import Sequence

from rlsspec.clock import limited_to
from rlsspec.errors import FitWarning
from rlsspec.problem.binding import Binding
from rlsspec.problem.problem import Family
from rlsspec.solvers.driver import Outcome, Settings, solve


def solve_at(binding: Binding, strength: float | None, settings: Settings) -> Outcome:
    family = Family(binding.fixed) if strength is None or binding.vanishes(strength) else binding.family([strength])
    return solve(family, settings)[0]


def solve_along(binding: Binding, strengths: Sequence[float], settings: Settings) -> list[Outcome]:
    """The outcomes in the order given. They are solved from the most regularised down, each starting the next."""
    present = sorted({strength for strength in strengths if not binding.vanishes(strength)}, reverse=True)
    outcomes: dict[float, Outcome] = {}
    with limited_to(settings.time_limit):
        if present:
            outcomes.update(zip(present, solve(binding.family(present), settings), strict=True))
        if any(map(binding.vanishes, strengths)):
            outcomes[0.0] = solve_at(binding, 0.0, settings)
    return [outcomes[strength] for strength in strengths]


def _outside_the_package() -> int:
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and str(frame.f_globals.get("__package__")).startswith("rlsspec"):
        level, frame = level + 1, frame.f_back
    return level


def warn_if_stopped(outcomes: Sequence[Outcome]) -> None:
    if stopped := [outcome for outcome in outcomes if outcome.status == "stopped"]:
        worst = max(stopped, key=lambda outcome: outcome.answer.verdict.relative_gap)
        verdict = worst.answer.verdict
        which = "the fit" if len(outcomes) == 1 else f"{len(stopped)} of {len(outcomes)} fits"
        short = f"a relative gap of {verdict.relative_gap:.1e}"
        if verdict.violation > worst.tolerance:
            short += f" and a constraint off by {verdict.violation:.1e}"
        reason = verdict.bound.reason if verdict.bound.evidence == "checked" else None
        message = f"{which} stopped at {short} (tolerance {worst.tolerance:g}): {reason or worst.why_stopped}."
        warnings.warn(FitWarning(message), stacklevel=_outside_the_package())

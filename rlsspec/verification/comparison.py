"""Every solver that accepts a spec, side by side."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE
from rlsspec.errors import SolverError
from rlsspec.fitting.arguments import bound_to, settings_for
from rlsspec.fitting.solving import solve_at
from rlsspec.linalg.arrays import norm
from rlsspec.problem.binding import Binding
from rlsspec.solvers.choice import refusals
from rlsspec.solvers.driver import Outcome, Settings


@dataclass(frozen=True)
class Entry:
    solver: str
    status: str  # a fit's, or "failed"
    seconds: float | None = None
    objective: float | None = None
    relative_gap: float | None = None
    above_best: float | None = None  # its objective less the best, relative
    coef_difference: float | None = None  # from the best answer, relative; minimisers need not be unique
    agrees: bool = False  # feasible, and within the tolerance of the best objective
    reason: str | None = None


@dataclass(frozen=True)
class Comparison:
    entries: list[Entry]  # those that agree first, then by time
    refused: dict[str, str]


def compare(binding: Binding, time_limit: float) -> Comparison:
    """Each solver runs twice, and only the second run counts: the first pays for imports and compiling."""
    reasons = refusals(binding.at(binding.strength))
    runs: dict[str, tuple[Outcome, float]] = {}
    failed = []
    for name in (name for name, reason in reasons.items() if reason is None):
        settings = settings_for(binding.spec, name, time_limit=time_limit)
        try:
            _timed(binding, settings)
            runs[name] = _timed(binding, settings)
        except SolverError as error:
            failed.append(Entry(name, "failed", reason=str(error)))
    entries = []
    if runs:
        best = min((outcome for outcome, _ in runs.values()), key=_rank)
        entries = [_entry(name, outcome, seconds, best) for name, (outcome, seconds) in runs.items()]
        entries.sort(key=lambda entry: (not entry.agrees, entry.seconds))
    return Comparison(entries + failed, {name: reason for name, reason in reasons.items() if reason})


def _timed(binding: Binding, settings: Settings) -> tuple[Outcome, float]:
    fresh = bound_to(binding.spec, binding.data)  # a design remembers its factorisations
    started = perf_counter()
    return solve_at(fresh, fresh.strength, settings), perf_counter() - started


def _rank(outcome: Outcome) -> tuple[bool, float]:
    verdict = outcome.answer.verdict
    return verdict.violation > outcome.tolerance, verdict.objective


def _entry(name: str, outcome: Outcome, seconds: float, best: Outcome) -> Entry:
    verdict, target = outcome.answer.verdict, best.answer.verdict
    scale = max(abs(target.objective), target.floor, verdict.floor, np.finfo(float).tiny)
    above = float((verdict.objective - target.objective) / scale)
    difference = norm(outcome.answer.coef - best.answer.coef) / (norm(best.answer.coef) or 1.0)
    agrees = bool(verdict.violation <= outcome.tolerance and above <= max(outcome.tolerance, DEFAULT_TOLERANCE))
    gap, reason = verdict.relative_gap, outcome.why_stopped
    return Entry(name, outcome.status, seconds, verdict.objective, gap, above, difference, agrees, reason)

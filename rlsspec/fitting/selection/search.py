"""From a spec with values left open to the fit at the chosen ones."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rlsspec.clock import OutOfTime, check_clock, limited_to, seconds_left
from rlsspec.errors import Error, SolverError, SpecError, warn
from rlsspec.fitting.arguments import bound_to
from rlsspec.fitting.selection.candidates import candidates
from rlsspec.fitting.selection.methods import scorer
from rlsspec.fitting.selection.scores import Scores
from rlsspec.fitting.selection.warning import warn_if_uncertified
from rlsspec.fitting.solving import solve_along, solve_at, warn_if_stopped
from rlsspec.problem.binding import Binding
from rlsspec.progress import report_progress
from rlsspec.results.fit import Fit, fit_of
from rlsspec.results.selection import GridResult
from rlsspec.solvers.driver import Outcome, Settings
from rlsspec.spec.plain import plain
from rlsspec.spec.selection import Selection
from rlsspec.spec.spec import Spec

MOST_COMBINATIONS = 10_000
_SEARCH_SHARE = 0.85  # of the time limit; the rest is kept for the fit on all the data


@dataclass(frozen=True, eq=False)
class _Trial:
    changes: Mapping[str, Any]
    scores: Scores


def select_and_fit(binding: Binding, settings: Settings) -> Fit:
    select = binding.spec.select or Selection()
    combinations = _combinations(binding.spec, select)
    with limited_to(settings.time_limit):
        with limited_to(_SEARCH_SHARE * seconds_left()):
            trials, best, winner = _search(binding, combinations, partial(scorer, binding, select, settings))
        cut_short = len(trials) < len(combinations) or any(_ran_out(trial.scores) for trial in trials)
        if best is None or (cut_short and not best.scores.usable):
            best, winner = _Trial({}, _unscored(binding, select)), binding
            why_stopped = "the time limit passed before any value was scored, so the most regularised was taken"
        else:
            why_stopped = "the time limit passed before the search was done"
            warn_if_uncertified([trial.scores for trial in trials])
        curve = best.scores.curve(select.method, select.rule)
        strength, outcome = _final_fit(winner, best.scores, curve.chosen, settings)
    warn_if_stopped([outcome])
    if cut_short:
        warn(f"select: {why_stopped}. Raise it, or search fewer values.")
        outcome = replace(outcome, status="stopped", why_stopped=why_stopped)
    grid = tuple(_result(trial, select.rule, trial.changes is best.changes) for trial in trials if trial.changes)
    return replace(fit_of(winner, outcome, strength), selection=replace(curve, grid=grid))


def _search(
    whole: Binding, combinations: list[dict[str, Any]], prepare: Callable[[], Callable[[Binding], Scores]]
) -> tuple[list[_Trial], _Trial | None, Binding]:
    """The scores of as many combinations as time allows, and the best, which is the only one to stay bound."""
    trials: list[_Trial] = []
    best, winner = None, whole
    with suppress(OutOfTime):
        score = prepare()
        for changes, spec in _specs(whole.spec, combinations):
            if changes:
                check_clock()
                report_progress("grid", len(trials), len(combinations))
            try:
                binding = bound_to(spec, whole.data) if changes else whole
                trial = _Trial(changes, score(binding))
            except Error as error:
                if changes:
                    error.args = (f"grid at {', '.join(f'{k} = {plain(v)}' for k, v in changes.items())}: {error}",)
                raise
            trials.append(_Trial(changes, replace(trial.scores, outcome_at=None)))
            if best is None or _cost(trial.scores) < _cost(best.scores):
                best, winner = trial, binding
    return trials, best, winner


def _ran_out(scores: Scores) -> bool:
    return scores.shortfall is not None and scores.shortfall.out_of_time


def _unscored(binding: Binding, select: Selection) -> Scores:
    try:
        lambdas = candidates(binding)
    except OutOfTime:
        raise SolverError("the time limit passed before lambda_max was found. Raise it, or give `lambdas`.") from None
    return Scores(select.metric, lambdas, np.full(len(lambdas), np.nan), fixed_choice=0)


def _cost(scores: Scores) -> float:
    return float(scores.costs[scores.best])


def _combinations(spec: Spec, select: Selection) -> list[dict[str, Any]]:
    grid = spec.given_grid or {}
    if (count := math.prod(map(len, grid.values()))) > MOST_COMBINATIONS:
        raise SpecError(f"grid: its lists make {count:,} combinations. Shorten them, to {MOST_COMBINATIONS:,} at most.")
    for key in grid:
        section = key.replace("[", ".").lstrip(".").split(".")[0].rstrip("]")
        if section in ("data", "task", "solver"):
            raise SpecError(f"grid: {key} is not part of the model, and cannot be searched. Fit each value by itself.")
        if section == "loss" and select.metric == "loss":
            raise SpecError(
                f"grid: {key} changes the loss, so scores by the loss cannot be compared. "
                "Use cv with a `select.metric`, such as mae or misclassification."
            )
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _specs(spec: Spec, combinations: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], Spec]]:
    select = spec.select and spec.select.model_copy(update={"grid": None})
    base = spec.model_copy(update={"grid": None, "select": select})
    return ((changes, base.updated(changes) if changes else spec) for changes in combinations)


def _final_fit(binding: Binding, scores: Scores, chosen: int, settings: Settings) -> tuple[float | None, Outcome]:
    strength = binding.strength if binding.spec.auto_term is None else scores.lambdas[chosen].item()
    if scores.outcome_at is not None and (outcome := scores.outcome_at(chosen)) is not None:
        return strength, outcome
    if chosen and not binding.at(strength).convex and _is_local(binding):
        # Which local optimum is found depends on the way there, so take the way that was scored.
        return strength, solve_along(binding, scores.lambdas[: chosen + 1].tolist(), settings)[-1]
    return strength, solve_at(binding, strength, settings)


def _is_local(binding: Binding) -> bool:
    return any(block.function.scalar is not None for block in (*binding.varying, *binding.fixed.blocks))


def _result(trial: _Trial, rule: str, chosen: bool) -> GridResult:
    scores, index = trial.scores, trial.scores.chosen(rule)
    error = np.nan if scores.standard_errors is None else float(scores.standard_errors[index])
    return GridResult(
        {key: plain(value) for key, value in trial.changes.items()},
        float(scores.lambdas[index]),
        float(scores.values[index]) if scores.usable else np.nan,
        error if math.isfinite(error) else None,
        chosen,
    )

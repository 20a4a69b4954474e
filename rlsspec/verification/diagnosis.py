"""Telling "stopped early" from "solved another problem"."""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from rlsspec.clock import OutOfTime, limited_to
from rlsspec.data.dataset import Dataset
from rlsspec.problem.binding import Binding
from rlsspec.progress import listening
from rlsspec.verification.answer import Point
from rlsspec.verification.hypotheses import hypotheses
from rlsspec.verification.lambda_search import LambdaSearch
from rlsspec.verification.result import Verification
from rlsspec.verification.trial import Trial, tried

# The share of its excess that an answer may keep on another problem, for that problem to be named.
_SHARE_LEFT = 3e-3
# A fitted factor can explain most of any error in only a few coefficients, so then it must leave less.
_FEW, _SHARE_LEFT_OF_FEW = 4, 1e-4
_CLEARLY_BETTER = 0.01


def diagnosed(
    check: Verification, binding: Binding, data: Dataset, answer: Point, ours: Point, seconds: float
) -> Verification:
    """`check`, which is suboptimal or infeasible, with the cause."""
    if check.verdict == "suboptimal" and not answer.coef.any() and ours.coef.any():
        text = "Every coefficient is 0. The solver stopped before its first step, or its lambda is far too large."
        return replace(check, cause="all_zero", diagnosis=text)
    trials: list[Trial] = []
    finished = True
    try:
        with limited_to(seconds), listening(None):
            _search(check, binding, data, answer, ours, trials)
    except OutOfTime:
        finished = False
    if not trials:
        cause, text = _unexplained(check, binding, finished)
        return replace(check, cause=cause, diagnosis=text)
    best = trials[-1]
    text = best.hypothesis.text
    if best.excess > check.tolerance * abs(best.optimum):
        text += f" Even so, a relative excess of {best.excess / abs(best.optimum):.1e} is left."
    return replace(check, cause=best.hypothesis.cause, diagnosis=text, lambda_factor=best.hypothesis.lambda_factor)


def _search(
    check: Verification, binding: Binding, data: Dataset, answer: Point, ours: Point, trials: list[Trial]
) -> None:
    """Add each hypothesis that fits clearly better than the simpler ones before it."""
    excess = math.inf if check.verdict == "infeasible" else check.excess[0]

    def allowed(share: float) -> float:
        return _CLEARLY_BETTER * trials[-1].excess if trials else share * excess

    def settled_by(trial: Trial | None) -> bool:
        trials.extend([trial] if trial else [])
        return trial is not None and trial.exact

    active = [at for at, term in enumerate(binding.spec.penalty) if term.lam]
    # A piecewise linear loss gives many problems one minimiser, so the commonest slip goes first.
    first = LambdaSearch(binding, answer, ours).halved_and_doubled() if active and math.isfinite(excess) else ()
    for hypothesis in chain(first, hypotheses(binding, data, answer, ours)):
        if settled_by(tried(hypothesis, allowed(_SHARE_LEFT), check.tolerance)):
            return
    if not active or not math.isfinite(excess):
        return
    share = _SHARE_LEFT if np.count_nonzero(answer.coef) > _FEW else _SHARE_LEFT_OF_FEW
    for only in (None, *active) if len(active) > 1 else (None,):
        search = LambdaSearch(binding, answer, ours, only)
        if settled_by(search.unpenalised(allowed(share), check.tolerance)):
            return
        if settled_by(search.best(allowed(share), check.tolerance)):
            return


def _unexplained(check: Verification, binding: Binding, finished: bool) -> tuple[str, str]:
    if check.verdict == "infeasible":
        name, size = check.violations[0]
        return "violated_constraint", f"The answer breaks {name} by {size:.2g} of its scale."
    if not finished:
        return "unfinished", "The time ran out before every usual cause was tested. Allow a longer time limit."
    if not binding.at(binding.strength).convex:
        return "local_minimum", "The problem is not convex: the solver found a worse local minimum, or stopped early."
    return "stopped_early", (
        "It looks as if the solver stopped early: none of the usual other problems fits the answer. "
        "Tighten its tolerance or allow it more iterations, and pass on all the digits."
    )

"""The square-root lasso and its family, as a short run of least squares problems."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.coordinate.splitting import why_not_separable
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.root_of_squares import RootOfSquares

_MOST_SCALES = 40
_FASTEST_FALL = 0.2
_SMALLEST_START, _SMALLEST_SCALE = 1e-3, 1e-7  # of the loss at 0


class _Trial(NamedTuple):
    """The least squares fit at one noise scale."""

    scale: float
    coef: Array
    dual: Array
    loss: float


class SquareRoot(Solver):
    """‖r‖ is the least of ‖r‖²/(2·scale) + scale/2, so the answer is the least squares fit whose ‖r‖ is its scale."""

    def refusal(self, problem: Problem) -> str | None:
        if not isinstance(problem.loss, RootOfSquares):
            return f"needs a smooth loss or root_mean_squared; {problem.loss_label} is neither"
        if problem.blocks and not (problem.targets == 1 and problem.has_certificate):
            return f"takes root_mean_squared with {problem.blocks[0].label} only for one target, and given a bound"
        return why_not_separable(problem)

    def run(self, referee: Referee) -> None:
        loss = referee.first.loss
        assert isinstance(loss, RootOfSquares)
        losses = [RootOfSquares(loss.weights, loss.center[:, [k]]) for k in range(referee.first.targets)]
        last: list[_Trial | None] = [None] * len(losses)
        for index in referee.pending:
            problem = referee.problem(index)
            trials = [
                _fit(replace(problem, loss=f, targets=1), f, start, referee.tolerance / 2)
                for f, start in zip(losses, last, strict=True)
            ]
            coef, dual = np.hstack([trial.coef for trial in trials]), np.hstack([trial.dual for trial in trials])
            referee.submit(index, Candidate(coef, np.zeros(problem.targets), [dual]))
            last = list(trials)
            check_clock()
            if problem.blocks and referee.cvxpy_follows and not referee.certified[index]:
                return  # sweeps are slow near an exact fit, and smaller lambdas are nearer


def _at_scale(problem: Problem, loss: RootOfSquares, scale: float, start: Array) -> _Trial:
    squares = replace(problem, loss=Quadratic(loss.weights / scale, loss.center))
    referee = Referee(Family(squares), 1e-10)
    WorkingSetMethod(referee, squares, start).run([0], squares)
    coef = start if (answer := referee.answers[0]) is None else answer.coef
    predictions = problem.design.apply(coef)
    return _Trial(scale, coef, squares.loss.gradient(predictions), loss.value(predictions))


def _fit(problem: Problem, loss: RootOfSquares, start: _Trial | None, tolerance: float) -> _Trial:
    natural = loss.value(problem.design.apply(problem.start())) or problem.unit
    scale = max(start.scale, _SMALLEST_START * natural) if start else natural
    trial = _at_scale(problem, loss, scale, start.coef if start else problem.start())
    low, high, scale = 0.0, np.inf, max(trial.loss, _SMALLEST_SCALE * natural)
    for _ in range(_MOST_SCALES):
        if abs(trial.loss - trial.scale) <= 1e-12 * trial.scale or scale == trial.scale:
            break
        before, trial = trial, _at_scale(problem, loss, scale, trial.coef)
        for known in (before, trial):
            low, high = (max(low, known.scale), high) if known.loss > known.scale else (low, min(high, known.scale))
        # On one support, the lasso's coefficients are linear in the scale, and its loss² in the scale².
        rate = (trial.loss**2 - before.loss**2) / (trial.scale**2 - before.scale**2)
        unexplained = trial.loss**2 - rate * trial.scale**2
        scale = max(unexplained / (1 - rate), 0.0) ** 0.5 if rate < 1 else trial.loss
        if scale < _FASTEST_FALL * trial.loss:
            # The scale may be bound for 0, where the fit is exact: extrapolate there.
            coef = trial.coef - trial.scale * (trial.coef - before.coef) / (trial.scale - before.scale)
            coef = problem.box.clip(np.where(coef * trial.coef > 0, coef, 0.0))
            if judge([problem], [Candidate(coef, np.zeros(1), [trial.dual])], tolerance)[0].certifies(tolerance):
                return trial._replace(scale=before.scale, coef=coef)
        scale = max(scale, _FASTEST_FALL * trial.loss, _SMALLEST_SCALE * natural)
        if not low <= scale <= high:
            scale = (low * high) ** 0.5 if 0 < low * high < np.inf else max(trial.loss, _SMALLEST_SCALE * natural)
    return trial

"""Testing a batch of candidates against every column, and handing them to the referee."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, norm, side_by_side
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.splitting import Splitting
from rlsspec.solvers.least_squares import penalty_gradient
from rlsspec.solvers.referee import Referee

_STATIONARY = 1e-9  # as a share of the largest gradient that a column of its length could have


class Check(NamedTuple):
    passed: bool
    gradient: Array  # of the smooth terms
    duals: Sequence[Array] = ()


def _derivatives(problems: list[Problem], candidates: list[Candidate]) -> list[tuple[Array, Array]]:
    """For each candidate, the loss's gradient in the predictions and the smooth terms' in the coefficients."""
    design, loss = problems[0].design, problems[0].loss
    with np.errstate(all="ignore"):
        outputs = np.hsplit(design.apply(side_by_side([c.coef for c in candidates])), len(candidates))
        slopes = [loss.gradient(output + c.intercept) for output, c in zip(outputs, candidates, strict=True)]
        correlations = np.hsplit(design.adjoint(side_by_side(slopes)), len(candidates))
    parts = zip(problems, candidates, slopes, correlations, strict=True)
    return [(slope, gradient + penalty_gradient(problem, c.coef)) for problem, c, slope, gradient in parts]


def by_certificate(
    referee: Referee, batch: list[int], problems: list[Problem], candidates: list[Candidate], splitting: Splitting
) -> list[Check]:
    """One check for each candidate, or none if the last is not finite."""
    first, gradients = problems[0], None
    if splitting.scalar and (first.box.has_l2 or first.box.has_bounds or first.design.is_identity):
        # The box or the loss could take the whole gradient as its dual, at a price, so the penalty claims its share.
        gradients = [gradient for _, gradient in _derivatives(problems, candidates)]
        parts = zip(problems, candidates, gradients, strict=True)
        candidates = [
            replace(c, duals=[None, splitting.scalar_dual(problem, c.coef, gradient)]) for problem, c, gradient in parts
        ]
    verdicts = referee.submit_all(batch, candidates, problems)
    checks = []
    for k, verdict in enumerate(verdicts):
        gradient = verdict.gradient if gradients is None else gradients[k]
        assert gradient is not None
        # A violator left outside is worth another round even when it costs less than the tolerance.
        checks.append(Check(verdict.certifies(min(referee.tolerance, 1e-8)), gradient, verdict.duals))
    return checks if np.isfinite(verdicts[-1].objective) else []


def by_stationarity(
    referee: Referee,
    batch: list[int],
    problems: list[Problem],
    candidates: list[Candidate],
    splitting: Splitting,
    last_chance: bool,
) -> list[Check]:
    """Where no bound can exist. The referee keeps the lowest objective, so it sees only answers that are final."""
    checks: list[Check] = []
    residuals = []
    for problem, candidate, (slope, gradient) in zip(
        problems, candidates, _derivatives(problems, candidates), strict=True
    ):
        residual, norms = splitting.stationarity(problem, candidate.coef, gradient), problem.design.norms
        if problem.intercept:
            residual, norms = np.append(residual, np.abs(slope.sum(axis=0)).max()), np.append(norms, len(slope) ** 0.5)
        allowed = _STATIONARY * (norm(slope) + 1e-4 * splitting.null_slope) * np.where(norms > 0, norms, norms.max())
        # Which local minimum is reached depends on the start, so nothing after a failure stands.
        in_turn = problem.convex or not checks or checks[-1].passed
        checks.append(Check(in_turn and bool((residual <= allowed).all()), gradient))
        residuals.append(float(residual.max()))
    final = [k for k, check in enumerate(checks) if check.passed or seconds_left() <= 0 or (last_chance and not k)]
    if final:
        marked = [replace(candidates[k], converged=checks[k].passed, final=True) for k in final]
        referee.submit_all([batch[k] for k in final], marked, [problems[k] for k in final])
    for k in final:
        if (answer := referee.answers[batch[k]]) is not None:
            answer.details["stationarity"] = residuals[k]
    return checks if np.isfinite(residuals[-1]) else []

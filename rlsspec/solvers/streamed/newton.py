"""Proximal Newton with one pass a step. The step's sub-problem goes to the in-memory solvers."""

from dataclasses import replace

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import OutOfTime, check_clock, unlimited
from rlsspec.linalg.arrays import Array, norm
from rlsspec.problem.problem import Problem
from rlsspec.problem.streamed.aggregation import can_aggregate
from rlsspec.problem.streamed.loss import Point
from rlsspec.progress import report_progress
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.streamed.model import minimise_model, predictions, streamed_loss
from rlsspec.solvers.streamed.recession import is_free, no_minimiser
from rlsspec.solvers.streamed.refinement import refine

_MOST_STEPS, _PATIENCE = 100, 20
_LEAST_DAMPING = 1e-10  # of the largest curvature
_SETTLED = 1e-9  # a predicted decrease, relative to the objective, after which one more step is exact
_SMALLEST_RADIUS = 1e-16  # of a prediction's natural size: no shorter step changes the loss
_FAR = 0.3  # a change in a prediction that no step makes near a minimiser of a loss with exponential tails


class StreamedNewton(Solver):
    def refusal(self, problem: Problem) -> str | None:
        return None if streamed_loss(problem).smooth else f"needs a smooth loss; {problem.loss_label} is not one"

    def run(self, referee: Referee) -> None:
        current = Candidate(referee.first.start(), np.zeros(referee.first.targets))
        for index in referee.pending:
            current = descend(referee, index, current)


def descend(referee: Referee, index: int, current: Candidate) -> Candidate:
    """Damped steps from `current`. Only a point that has settled is judged, as its dual takes a pass."""
    problem = referee.problem(index)
    loss, constrained = streamed_loss(problem), any(block.function.is_constraint for block in problem.blocks)
    current = Candidate(problem.box.clip(current.coef), current.intercept)
    point, penalty = loss.at(predictions(problem, current)), _penalty(problem, current)
    radius, running_off, judged, step = 4 * problem.unit, 0, 0, 0
    try:
        for step in range(1, (referee.max_iterations or _MOST_STEPS) + 1):
            check_clock()
            if not np.isfinite(point.value + point.hessian.sum()):
                break
            if not step % _PATIENCE and can_aggregate(loss.loss):  # too few rows are curved for Newton's method
                refine(referee, index, current, step // _PATIENCE, step)
                if referee.certified[index] and (answer := referee.answers[index]) is not None:
                    return Candidate(answer.coef, answer.intercept)
            feasible = step > 1 or not constrained
            trial, move, damped = _damped_step(problem, current.coef, point, radius, feasible)
            objective, new_penalty = point.value + penalty, _penalty(problem, trial)
            curved = move.ravel() @ point.hessian @ move.ravel() / 2
            predicted = penalty - new_penalty - float(np.vdot(point.gradient, move) + curved)
            new = loss.at(predictions(problem, trial))
            gain = objective - new.value - new_penalty
            report_progress("passes", loss.data.blocks.passes, None, f"objective {objective:.8g}")
            if feasible and not gain >= 0.01 * predicted - 1e-13 * abs(objective):
                if not (radius := norm(move) / 4) > _SMALLEST_RADIUS * problem.unit:
                    break
                continue
            radius = max(radius, 4 * norm(move)) if gain > 0.5 * predicted else radius
            flat = loss.loss.may_lack_minimiser and new.reach > _FAR and gain < 1e-6 * problem.loss_at_zero
            running_off = running_off + 1 if flat and is_free(problem, trial.coef - current.coef) else 0
            if running_off == 4:
                raise no_minimiser(problem, trial.coef - current.coef)
            current, point, penalty = trial, new, new_penalty
            small = predicted <= _SETTLED * abs(objective) or norm(move) <= 1e-12 * problem.unit
            if feasible and small and not running_off:
                referee.submit(index, replace(current, converged=not damped), step)
                if referee.certified[index] or not (problem.has_certificate or damped) or (judged := judged + 1) == 3:
                    return current
    except OutOfTime:
        with unlimited():
            referee.submit(index, current, step)
        raise
    referee.submit(index, current, step)
    return current


def _penalty(problem: Problem, candidate: Candidate) -> float:
    coef = candidate.coef
    return problem.box.value(coef) + sum(block.function.value(block.apply(coef, coef)) for block in problem.blocks)


def _damped_step(
    problem: Problem, coef: Array, point: Point, radius: float, feasible: bool
) -> tuple[Candidate, Array, bool]:
    """The least damped step within the radius, which is in the predictions' root mean square. It takes no pass."""
    loss, identity = streamed_loss(problem), np.eye(len(point.hessian))
    pull = norm(point.gradient) / radius
    least = _LEAST_DAMPING * (float(point.hessian.diagonal().max()) or pull or loss.weight)
    light = min(pull, float(point.hessian.diagonal().mean()) or pull) / 16

    def step_at(damping: float) -> tuple[Candidate, Array, bool]:
        trial = minimise_model(problem, coef, point.theta, point.gradient, point.hessian + damping * identity)
        if loss.loss.one_column_per_class:  # a shift of all the intercepts changes nothing
            trial = replace(trial, intercept=trial.intercept - trial.intercept.mean())
        return trial, loss.theta(predictions(problem, trial)) - point.theta, damping > least

    if not feasible:
        return step_at(max(least, pull))
    step, damping = None, max(4 * least, light)
    # With too few curved rows the undamped model is slow to minimise, and its step seldom stays within the radius.
    if can_aggregate(loss.loss) and np.linalg.eigvalsh(point.hessian)[0] <= least:
        step = step_at(damping)
    if (step is None or norm(step[1]) <= radius / 4) and norm((undamped := step_at(least))[1]) <= radius:
        return undamped
    step = step or step_at(damping)
    for _ in range(40):
        if norm(step[1]) <= radius:
            break
        step = step_at(damping := 4 * damping)
    return step

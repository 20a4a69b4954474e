"""Consensus ADMM over row blocks, in whitened coordinates, with an exact finish.

Each block minimises its own loss near the consensus with the in-memory solvers, and the penalties act on the mean.
Workers keep no state: a block's dual is as small as the coefficients, and travels with its task.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import OutOfTime, check_clock, unlimited
from rlsspec.data.blocks.dataset import Part
from rlsspec.linalg.arrays import Array, norm
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.problem.problem import Family, Problem
from rlsspec.problem.streamed.aggregation import can_aggregate
from rlsspec.problem.streamed.loss import Local
from rlsspec.progress import listening, report_progress
from rlsspec.solvers.driver import Settings, solve
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.streamed.model import minimise_model, predictions, streamed_loss
from rlsspec.solvers.streamed.newton import descend
from rlsspec.solvers.streamed.refinement import refine
from rlsspec.terms.functions.box import ElasticBox

_MOST_ROUNDS = 500
_ROUNDS_BETWEEN_FINISHES = 5
_SETTLED = 1e-7  # residuals, relative to the natural size of a prediction


class ConsensusAdmm(Solver):
    def refusal(self, problem: Problem) -> str | None:
        return None

    def run(self, referee: Referee) -> None:
        consensus = _Consensus(referee.first)
        for position, index in enumerate(referee.pending):
            try:
                # Along a path the last answer is often near enough for the finish.
                if not (position and _finish(referee, index, consensus, 0)):
                    _iterate(referee, index, consensus)
            except OutOfTime:
                if referee.answers[index] is None:
                    with unlimited():
                        referee.submit(index, consensus.point, consensus.rounds)
                raise
            if (answer := referee.answers[index]) is not None:
                consensus.point = Candidate(answer.coef, answer.intercept)


class _Consensus:
    def __init__(self, problem: Problem) -> None:
        self.point, self.rounds = Candidate(problem.start(), np.zeros(problem.targets)), 0
        self._stiffness = 0.5 / problem.unit  # for each unit of weight
        self._duals: dict[int, Array] = {}

    def advance(self, problem: Problem) -> float:
        """One pass. Gives the larger residual."""
        loss = streamed_loss(problem)
        before = loss.theta(predictions(problem, self.point))
        work = partial(_local_step, loss.local, before, self._duals, self._stiffness, problem.unit)
        steps = loss.data.reduce(work, _joined)
        shares = {block: weight / loss.weight for block, (weight, _) in steps.items()}
        aims = {block: theta + self._duals.get(block, 0.0) for block, (_, theta) in steps.items()}
        mean = np.sum([shares[block] * aim for block, aim in aims.items()], axis=0)
        hessian = self._stiffness * loss.weight * np.eye(mean.size)
        self.point = minimise_model(problem, self.point.coef, mean, 0 * mean, hessian)
        after = loss.theta(predictions(problem, self.point))
        apart = math.sqrt(sum(shares[block] * norm(theta - after) ** 2 for block, (_, theta) in steps.items()))
        moved, self.rounds = norm(after - before), self.rounds + 1
        # ADMM converges once the stiffness stops changing.
        change = 1.0 if self.rounds > 60 else 2.0 if apart > 3 * moved else 1 / 3 if moved > 2 * apart else 1.0
        self._stiffness *= change
        self._duals = {block: (aim - after) / change for block, aim in aims.items()}
        return max(apart, moved) / problem.unit


def _local_step(
    local: Local, consensus: Array, duals: dict[int, Array], stiffness: float, unit: float, part: Part
) -> dict[int, tuple[float, Array]]:
    """The block's weight, and its minimiser near the consensus less its dual."""
    centre = consensus - duals.get(part.number, 0.0)
    for W, loss in local(part, math.inf):
        weight, start = float(loss.weights.sum()), W @ centre
        shifted = replace(loss, offset=start if loss.offset is None else start + loss.offset)
        ridge = ElasticBox(l2=np.full((1, 1), stiffness * weight))
        problem = Problem(MatrixDesign(W), shifted, centre.shape[1], False, ridge, unit=unit)
        with unlimited(), listening(None):
            return {part.number: (weight, centre + solve(Family(problem), Settings(tolerance=1e-7))[0].answer.coef)}
    return {}


def _joined(parts: list[dict[int, tuple[float, Array]]]) -> dict[int, tuple[float, Array]]:
    return {block: step for part in parts for block, step in part.items()}


def _iterate(referee: Referee, index: int, consensus: _Consensus) -> None:
    problem, most = referee.problem(index), referee.max_iterations or _MOST_ROUNDS
    for count in range(1, most + 1):
        check_clock()
        residual = consensus.advance(problem)
        report_progress("admm", count, None, f"residual {residual:.1e}")
        attempts, due = divmod(count, _ROUNDS_BETWEEN_FINISHES)
        if (not due or residual <= _SETTLED) and _finish(referee, index, consensus, max(attempts - 1, 0)):
            return
        if residual <= _SETTLED:
            break
    referee.submit(index, replace(consensus.point, converged=residual <= _SETTLED), consensus.rounds)


def _finish(referee: Referee, index: int, consensus: _Consensus, effort: int) -> bool:
    """Whether the consensus was near enough to lead to an exact answer."""
    problem = referee.problem(index)
    loss = streamed_loss(problem)
    if loss.smooth:
        descend(referee, index, consensus.point)
    elif can_aggregate(loss.loss):
        refine(referee, index, consensus.point, effort, consensus.rounds)
    answer = referee.answers[index]
    return referee.certified[index] or (answer is not None and answer.converged and not problem.convex)

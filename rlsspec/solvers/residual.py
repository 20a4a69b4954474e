"""Constrained least squares and basis pursuit, each as the penalised fit whose lambda just meets the constraint."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import seconds_left
from rlsspec.errors import InfeasibleError
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.driver import Settings, solve
from rlsspec.solvers.least_squares import smooth_gradient, why_not_least_squares
from rlsspec.solvers.multiplier import PenalisedFits
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.ball import Ball
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.quadratic import Quadratic
from rlsspec.terms.functions.residual_ball import ResidualBall
from rlsspec.terms.functions.row_loss import RowLoss
from rlsspec.terms.losses.none import NoLoss

_NEEDS = "a squared loss with l1_ball or l2_ball, or the loss none with a lasso or ridge and residual"


class _ByMultiplier(Solver):
    def run(self, referee: Referee) -> None:
        for index in referee.pending:
            for iteration, candidate in enumerate(self.candidates(referee.problem(index), referee.tolerance)):
                if referee.submit(index, candidate, iteration).certifies(min(referee.tolerance, 1e-10)):
                    break

    @abstractmethod
    def candidates(self, problem: Problem, tolerance: float) -> Iterator[Candidate]:
        """Ever better answers, all feasible."""


class NormBall(_ByMultiplier):
    """A squared loss within an l1 or l2 ball, under any lasso, ridge and bounds."""

    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        balls = [block for block in problem.blocks if isinstance(block.function, Ball) and block.operator is None]
        if not balls:
            return f"needs {_NEEDS}"
        if len(problem.blocks) > 1:
            return f"takes {balls[0].label} only beside lasso, ridge and bounds"
        return why_not_least_squares(replace(problem, blocks=()), _NEEDS)

    def suits(self, problem: Problem) -> bool:
        return not problem.design.is_identity

    def candidates(self, problem: Problem, tolerance: float) -> Iterator[Candidate]:
        ball, free = problem.blocks[0].function, replace(problem, blocks=())
        assert isinstance(ball, Ball)
        if ball.size(problem.start()) > ball.radius * (1 + tolerance):
            raise InfeasibleError(
                f"the constraints are infeasible: the bounds need a radius of {ball.size(problem.start()):g} in "
                f"{problem.blocks[0].label}. Loosen one."
            )

        def candidate(coef: Array, strength: float) -> Candidate:
            penalty = ball.as_penalty(strength)
            at_zero = np.clip(-smooth_gradient(free, coef), -penalty.l1, penalty.l1)
            dual = np.where(coef == 0, at_zero, penalty.subgradient(coef))
            return Candidate(problem.box.clip(ball.prox(coef, 1.0)), np.zeros(problem.targets), [None, dual])

        pull = ball.dual_size(smooth_gradient(free, problem.start()))
        if pull == 0:
            yield candidate(problem.start(), 0.0)
            return
        fits = PenalisedFits(free, lambda strength: problem.box + ball.as_penalty(strength), tolerance)
        is_lasso, tried_without = ball.as_penalty(1.0).has_l1, False

        def excess(coef: Array) -> float:
            # A lasso's norm is linear in the strength between knots; a ridge's reciprocal nearly is.
            share = ball.size(coef) / ball.radius
            return 1 - share if is_lasso or not share else 1 / share - 1

        # A ridge of strength pull/radius is sure to keep the fit inside the ball.
        for trial in fits.trials(pull / 2 if is_lasso else pull / ball.radius, excess):
            if abs(trial.excess) <= tolerance or seconds_left() <= 0:
                yield candidate(trial.coef, trial.strength)
            elif trial.bottoms_out:  # the ball may not bind at all
                coef = None
                if is_lasso and not (problem.box.has_l1 or problem.box.has_l2):
                    coef = fits.released()
                elif not tried_without:
                    coef, tried_without = solve(Family(free), Settings())[0].answer.coef, True
                if coef is not None and ball.size(coef) <= ball.radius:
                    yield candidate(coef, 0.0)
        # Of many exact fits, the one found without the ball may lie outside it while the smallest lies inside.
        if (smallest := fits.released()) is not None:
            yield candidate(smallest, 0.0)


class BasisPursuit(_ByMultiplier):
    """No loss: the least lasso or ridge, within any bounds, whose residuals are within a radius."""

    def refusal(self, problem: Problem) -> str | None:
        if not (isinstance(problem.loss, RowLoss) and isinstance(problem.loss.loss, NoLoss)):
            return f"needs {_NEEDS}"
        only_residual = [type(block.function) for block in problem.blocks] == [ResidualBall]
        return None if only_residual and (problem.box.has_l1 or problem.box.has_l2) else f"needs {_NEEDS}"

    def suits(self, problem: Problem) -> bool:
        return not problem.design.is_identity

    def candidates(self, problem: Problem, tolerance: float) -> Iterator[Candidate]:
        ball, box, design = problem.blocks[0].function, problem.box, problem.design
        assert isinstance(ball, ResidualBall)
        loss, no_intercept = Quadratic(ball.weights, ball.center), np.zeros(problem.targets)
        squares = replace(problem, loss=loss, blocks=())
        whole = ball.distance(design.apply(problem.start()))
        if whole <= ball.radius:
            yield Candidate(problem.start(), no_intercept)
            return
        pull = np.abs(smooth_gradient(squares, problem.start()))
        stiffness = ball.weights.mean() * np.square(design.norms)[:, None]
        top = float((pull * reciprocal(box.l1) if box.has_l1 else stiffness * reciprocal(box.l2)).max())
        fits = PenalisedFits(squares, box.with_strength, tolerance)

        def excess(coef: Array) -> float:
            return (ball.distance(design.apply(coef)) / (ball.radius or whole)) ** 2 - bool(ball.radius)

        def feasible(coef: Array) -> bool:
            return ball.violation(design.apply(coef), np.full((1, 1), problem.unit)) <= tolerance

        for trial in fits.trials(top / 2 or 1.0, excess, power=2):
            coef: Array | None = trial.coef
            if trial.bottoms_out and trial.excess > 0 and not ball.radius:
                coef = fits.released()
            if coef is not None and feasible(coef) and (trial.excess >= -tolerance or not box.value(coef)):
                dual = loss.gradient(design.apply(trial.coef)) / trial.strength
                yield Candidate(coef, no_intercept, [None, dual])
        if not feasible(fits.coef):
            _raise_if_out_of_reach(problem, squares, ball)


def _raise_if_out_of_reach(problem: Problem, squares: Problem, ball: ResidualBall) -> None:
    closest = replace(squares, box=ElasticBox(lower=problem.box.lower, upper=problem.box.upper))
    verdict = solve(Family(closest), Settings())[0].answer.verdict
    least = max(2 * verdict.lower_bound, 0.0) ** 0.5
    if least > ball.radius + 1e-8 * ball.distance(np.zeros_like(ball.center)):
        raise InfeasibleError(
            f"the constraints are infeasible: {problem.blocks[0].label} has a radius of {ball.radius:g}, "
            f"but the closest fit leaves residuals of norm {least:g}. Raise the radius above that."
        )

"""Finding the strength at which a penalised least squares fit meets a constraint exactly."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rlsspec.linalg.arrays import EPS, Array
from rlsspec.linalg.subspace import ScaledSvd
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.driver import Settings, solve
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import SolverFailure
from rlsspec.terms.functions.box import ElasticBox

_MOST_FITS = 60
_LONGEST_STEP = 10.0  # as a factor of the strength; warm starts pay only over short steps
_LEAST_STRENGTH = 1e-12  # as a share of the first
_MOST_REFIT_WORK = 1e11
_VANISHED = 1e-10


@dataclass(frozen=True, eq=False)
class Trial:
    strength: float
    coef: Array
    excess: float  # relative; it rises with the strength, and is 0 where the constraint is just met
    bottoms_out: bool  # whether the excess looks to stay positive down to strength 0


class PenalisedFits:
    """Least squares under a box that depends on a strength. Each fit starts from the last."""

    def __init__(self, problem: Problem, box_at: Callable[[float], ElasticBox], tolerance: float) -> None:
        self._problem, self._box_at, self._tolerance = problem, box_at, tolerance
        self.coef = problem.start()

    def at(self, strength: float) -> Array:
        problem = replace(self._problem, box=self._box_at(strength))
        if problem.box.has_l1 or problem.box.has_bounds:
            referee = Referee(Family(problem), self._tolerance / 100)
            WorkingSetMethod(referee, problem, self.coef).run([0], problem)
            answer = referee.answers[0]
        else:
            answer = solve(Family(problem), Settings())[0].answer
        if answer is None:
            raise SolverFailure("found no penalised fit")
        self.coef = answer.coef
        return self.coef

    def trials(self, first: float, excess: Callable[[Array], float], power: int = 1) -> Iterator[Trial]:
        """A bracketed secant search in strength^power.

        Between two knots of a lasso path the excess is linear in that, so the last step lands on the root itself.
        """
        low, high, x = 0.0, math.inf, 1.0
        reach, last = _LONGEST_STEP**power, None
        for count in range(_MOST_FITS):
            strength = first * x ** (1 / power)
            value = excess(self.at(strength))
            low, high = (low, x) if value > 0 else (x, high)
            root = math.nan if last is None or value == last[1] else x - value * (x - last[0]) / (value - last[1])
            flat = last is not None and value == last[1]
            yield Trial(strength, self.coef, value, not low and (flat or root <= x / reach))
            if abs(value) <= 4 * EPS or high <= low * (1 + 4 * EPS) or strength < _LEAST_STRENGTH * first:
                return
            least, most = max(low, x / reach if not low else 0.0), min(high, x * reach if math.isinf(high) else high)
            last = x, value
            if least < root < most and (count < 12 or count % 3):
                x = root
            elif low and math.isfinite(high):
                x = math.sqrt(low * high)
            else:
                x = most if low else least

    def released(self) -> Array | None:
        """Where the last fit goes as the strength falls to 0, if its support holds: least squares on that support."""
        problem, coef = self._problem, self.coef.copy()
        box = self._box_at(1.0)
        free = ((coef != 0) | (box.l1 == 0)) & (coef > box.lower) & (coef < box.upper)
        if problem.blocks or problem.design.shape[0] * free.sum(axis=0).max() ** 2.0 > _MOST_REFIT_WORK:
            return None
        for _ in range(2):
            self._refit(coef, free, np.broadcast_to(box.l2, coef.shape))
            sizes = np.abs(coef) * problem.design.norms[:, None]
            # Columns that only made up for the shrinkage of others go to 0 with the strength.
            if not (vanished := free & (sizes <= _VANISHED * sizes.max(axis=0))).any():
                break
            coef[vanished], free = 0.0, free & ~vanished
        return box.clip(coef)

    def _refit(self, coef: Array, free: Array, ridge: Array) -> None:
        design, loss = self._problem.design, squared_loss(self._problem)
        roots = np.sqrt(loss.weights)
        misses = roots * (loss.center - design.apply(coef))
        for target, flags in enumerate(free.T):
            if not len(picked := np.flatnonzero(flags)):
                continue
            matrix, stiffness = roots * design.columns(picked), np.sqrt(ridge[picked, target])
            if stiffness.all():  # of the many exact fits, a ridge goes to the one that it finds nearest
                coef[picked, target] += np.linalg.lstsq(matrix / stiffness, misses[:, target])[0] / stiffness
            else:
                coef[picked, target] += ScaledSvd(matrix).solve(misses[:, [target]])[:, 0]

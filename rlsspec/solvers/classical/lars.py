"""Least angle regression: the lasso solved exactly, by following its piecewise linear path."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Family, Problem, joins_box
from rlsspec.solvers.classical.homotopy import Segment, homotopy
from rlsspec.solvers.classical.loop import polish_at
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.quadratic import Quadratic


class Action(NamedTuple):
    """What happens at a knot."""

    column: int  # its position in the coefficients
    enters: bool  # or else it leaves
    target: int = 0


class Lars(Solver):
    """An answer's `details` hold the `knots` above its lambda, from lambda_max down, and the `actions` at them."""

    def refusal(self, problem: Problem) -> str | None:
        if not isinstance(problem.loss, Quadratic):
            return f"needs a squared loss; {problem.loss_label} is not one"
        if problem.blocks:
            return f"follows the path of a lasso, with or without a ridge, and cannot take {problem.blocks[0].label}"
        if problem.box.has_bounds:
            return f"follows the path of a lasso with no bounds, unlike {problem.box_label}"
        return None

    def suits(self, problem: Problem) -> bool:
        return False

    def own_grid(self, family: Family) -> Array | None:
        knots = lars_knots(family)
        return np.append(knots, 0.0) if knots is not None and len(knots) else None

    def reaches_zero(self, family: Family) -> bool:
        return all(map(joins_box, family.varying))

    def run(self, referee: Referee) -> None:
        family, pending = referee.family, referee.pending
        if _varies_only_the_lasso(family):
            stops = sorted(((family.strengths[index], index) for index in pending), reverse=True)
            _follow(referee, _Path(family.fixed.plus(family.varying)), stops)
            return
        for index in pending:  # each has a ridge or factors of its own, and so its own path
            problem = referee.problem(index)
            strength = family.strengths[index] if problem.box.has_l1 else 0.0
            _follow(referee, _Path(problem, strength or 1.0), [(strength, index)])


def lars_knots(family: Family) -> Array | None:
    """The distinct knots from lambda_max down, without the final 0. None if the path is not piecewise linear."""
    problem = family.fixed.plus(family.varying)
    if not _varies_only_the_lasso(family) or Lars().refusal(problem):
        return None
    path = _Path(problem)
    for _ in islice(path.down_to(0.0), path.usual_limit):
        pass
    return np.unique(path.knots)[::-1]


def _varies_only_the_lasso(family: Family) -> bool:
    if not family.varying or family.fixed.box.has_l1 or not all(map(joins_box, family.varying)):
        return False
    box = family.fixed.plus(family.varying).box
    return box.has_l1 and np.array_equal(box.l2, family.fixed.box.l2)


class _Path:
    """The paths of all targets, walked together. The problem's lasso is the one at λ = `strength`."""

    def __init__(self, problem: Problem, strength: float = 1.0) -> None:
        self._problem, loss, box = problem, squared_loss(problem), problem.box
        rows, columns = problem.design.shape
        # With no lasso at all, the end of the plain lasso's path is a least squares fit.
        factors = np.broadcast_to(box.l1[:, 0] / strength if box.has_l1 else 1.0, columns)
        weights, ridge = np.broadcast_to(loss.weights[:, 0], rows), np.broadcast_to(box.l2[:, 0], columns)
        self._walks = [homotopy(problem.design, weights, y, factors, ridge) for y in loss.center.T]
        self._segments: list[Segment] = [next(walk) for walk in self._walks]
        self.usual_limit = 50 * problem.targets * (columns if box.has_l2 else min(rows, columns))
        self.knots: list[float] = []
        self.actions: list[Action] = []

    def down_to(self, strength: float) -> Iterator[float]:
        """Each knot above this strength. It counts as passed once the next is asked for."""
        while True:
            target = max(range(len(self._walks)), key=lambda target: self._segments[target].knot)
            segment = self._segments[target]
            if segment.knot <= strength:
                return
            yield segment.knot
            self.knots.append(segment.knot)
            self.actions.append(Action(segment.column, segment.enters, target))
            self._segments[target] = next(self._walks[target])

    def at(self, strength: float) -> Candidate:
        """The answer at a λ on the current segment. Centring has made the best intercept 0."""
        coef = np.zeros(self._problem.coef_shape)
        for target, segment in enumerate(self._segments):
            values = segment.base - strength * segment.rate
            # At a knot the coefficient that enters or leaves is 0, and not what cancellation leaves of it.
            coef[segment.active, target] = np.where(np.abs(values) > 1e-12 * np.abs(segment.base), values, 0.0)
        return Candidate(coef, np.zeros(self._problem.targets))


def _follow(referee: Referee, path: _Path, stops: Sequence[tuple[float, int]]) -> None:
    limit, next_look = referee.max_iterations or path.usual_limit, 0
    for strength, index in stops:
        reached = strength
        for knot in path.down_to(strength):
            if len(path.knots) >= limit:
                reached = knot
                break
            if len(referee.answers) == 1 and len(path.knots) >= next_look:  # for the curve of a single fit
                next_look += 1 + next_look // 6
                referee.submit(index, path.at(knot), len(path.knots))
        candidate = path.at(reached)
        verdict = referee.submit(index, candidate, len(path.knots))
        if not referee.certified[index] and reached == strength:
            polish_at(referee, index, candidate, verdict, len(path.knots))
        if (answer := referee.answers[index]) is not None:
            answer.details.update(knots=np.array(path.knots), actions=tuple(path.actions))

"""The proximal method of multipliers. Each subproblem is smooth, and Newton's method solves it on a working set."""

import numpy as np
from scipy import sparse

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, dense, scaled
from rlsspec.problem.problem import Problem
from rlsspec.problem.scales import coefficient_units, zero_objective
from rlsspec.solvers.lagrangian.envelope import Envelope
from rlsspec.solvers.lagrangian.system import ALL_DENSE, System
from rlsspec.solvers.line_search import flat_reach
from rlsspec.solvers.polish.snapping import Kinks
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block

_DAMPING, _LEAST_DAMPED = 1e-2, 1e6
_MOST_INNER = 80
_FEWEST_ADMITTED = 50
_SOON = 0.9  # a column is admitted once its pull reaches this share of its l1


def dense_rows(problem: Problem) -> int:
    """How many rows of the terms' matrices are dense, counting the design's."""
    operators = [term.operator for term in problem.blocks if term.operator is not None]
    on_predictions = sum(term.on_predictions for term in problem.terms) * problem.design.shape[0]
    return on_predictions + sum(operator.rows for operator in operators if isinstance(operator.matrix, np.ndarray))


def always_free(problem: Problem) -> Array:
    """Flags for the columns that start in the working set. The others rest on a kink at 0 until they are pulled off."""
    box = problem.box
    rests = (problem.start() == 0) & ((box.l1 > 0) | (box.lower == 0) | (box.upper == 0))
    return ~rests[:, 0] | (len(rests) <= ALL_DENSE)


def _terms(problem: Problem) -> list[Block]:
    return [*problem.terms, *([] if problem.box.is_zero else [Block(problem.box)])]


class Multipliers:
    """x holds the coefficients over their units, and then the intercept over its own."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._units = problem, coefficient_units(problem)
        self._size = abs(zero_objective(problem)) or 1.0
        design, self._shift = problem.design.explicit()
        self.terms = [self._envelope(term, design) for term in _terms(problem)]
        self._x = np.vstack([problem.start() / self._units, np.zeros((int(problem.intercept), 1))])
        self._free, self.steps = np.append(always_free(problem), np.ones(int(problem.intercept), dtype=bool)), 0
        self._system = System(self.terms, np.flatnonzero(self._free), dense_rows(self._problem))

    def _envelope(self, term: Block, design: AnyMatrix) -> Envelope:
        problem, columns = self._problem, len(self._units)
        if term.on_predictions:
            matrix = design
        elif term.operator is None:
            matrix = np.eye(columns) if columns <= ALL_DENSE else sparse.eye_array(columns, format="csr")
        else:
            matrix = dense(term.operator.matrix) if columns <= ALL_DENSE else term.operator.matrix
        level = np.full((matrix.shape[0], int(problem.intercept)), problem.unit * term.on_predictions)
        if isinstance(matrix, np.ndarray):
            matrix = np.hstack([matrix, level])
            matrix[:, :columns] *= self._units.T
        else:
            matrix = sparse.hstack([scaled(matrix, self._units.T), sparse.csr_array(level)], format="csr")
        # At a stiffness of 1, a term resists a change in x about as much as the loss does.
        if term.on_predictions:
            return Envelope(term.function, matrix, np.full((1, 1), len(level) * problem.unit**2 / self._size))
        squares = column_norms(matrix.T)[:, None] ** 2
        typical = np.full((1, 1), np.exp(np.log(squares[squares > 0]).mean()) if squares.any() else 1.0)
        softness = np.where(squares > 0, squares, typical) if isinstance(term.function, ElasticBox) else typical
        return Envelope(term.function, matrix, softness / self._size)

    def move_to(self, problem: Problem) -> None:
        """Take the next problem of a path."""
        self._problem, self.steps = problem, 0
        for envelope, term in zip(self.terms, _terms(problem), strict=True):
            envelope.function = term.function

    def candidate(self) -> Candidate:
        coef = self._x[: len(self._units)] * self._units
        intercept = self._x[-1] * self._problem.unit + self._shift @ coef if self._problem.intercept else np.zeros(1)
        kinks = Kinks(_terms(self._problem), [term.local_model() for term in self.terms], coef)
        duals = [term.dual for term in self.terms[: len(self._problem.terms)]]
        return Candidate(self._problem.box.clip(kinks.snapped(coef)), intercept, duals)

    def hovers(self, coef: Array, near: float) -> bool:
        """Whether some entry may only tie with its kink, which the multipliers reach only in the limit."""
        tiny = np.abs(coef / self._units)
        return bool(((tiny > 0) & (tiny < near)).any()) or any(term.hovers(near**2 * self._size) for term in self.terms)

    def advance(self, stiffness: float, most_steps: int, slack: float) -> float:
        """Solve one subproblem and update the multipliers. Returns how far they and x moved, relatively.

        The error left in the subproblem may be `slack` times the square of that move.
        """
        damping, center = _DAMPING * self._size / min(stiffness, _LEAST_DAMPED), self._x
        for term in self.terms:
            term.stiffen(stiffness)
            term.slope(term.matrix @ self._x)
        noise = (1e-18 + 1e-30 * stiffness**2) * self._size
        try:
            self._minimise(damping, center, noise, slack, most_steps)
            while self.steps < most_steps and seconds_left() > 0 and self._admit():
                self._minimise(damping, center, noise, slack, most_steps)
        except np.linalg.LinAlgError, RuntimeError:  # the second is SuperLU's word for a singular matrix
            return np.inf
        return (self._moved(damping, center) / stiffness / self._size) ** 0.5

    def _admit(self) -> bool:
        """Whether some column outside the working set is pulled off 0. If so the set grows."""
        if self._free.all():
            return False
        box, boxed, columns = self._problem.box, self.terms[-1], len(self._units)
        gradient = np.sum([term.transpose @ term.dual for term in self.terms[:-1]], axis=0)[:columns] / self._units
        pull, outside = box.pull(np.zeros((1, 1)), gradient), ~self._free[:columns]
        if not (pull > (1 + 1e-10) * box.l1)[outside].any():
            return False
        excess, moving = ((pull - _SOON * box.l1) * self._units)[:, 0], boxed.point[:, 0] != 0
        wanted = np.flatnonzero(outside & (excess > 0))
        wanted = wanted[np.argsort(-excess[wanted])[: max(_FEWEST_ADMITTED, np.count_nonzero(moving))]]
        self._free[wanted] = True
        self._system = System(self.terms, np.flatnonzero(self._free), dense_rows(self._problem))
        return True

    def _minimise(self, damping: float, center: Array, noise: float, slack: float, most_steps: int) -> None:
        for _ in range(min(_MOST_INNER, most_steps - self.steps)):
            pull = damping * (self._x - center)
            gradient = sum((term.transpose @ term.dual for term in self.terms), pull)
            direction = -self._system.solve(damping, gradient)
            decrement, self.steps = -float(np.vdot(gradient, direction)), self.steps + 1
            if not decrement > 0 or seconds_left() <= 0:
                return
            reach = self._search(direction, decrement, float(np.vdot(pull, direction)), damping)
            self._x = self._x + reach * direction
            if decrement <= noise + (reach == 1) * slack * self._moved(damping, center):
                return

    def _moved(self, damping: float, center: Array) -> float:
        return sum(term.mismatch() for term in self.terms) + damping * float(np.sum((self._x - center) ** 2))

    def _search(self, direction: Array, decrement: float, pull: float, damping: float) -> float:
        """A reach at which the slope along the direction has nearly vanished. The terms are left there."""
        lines = [(term, term.z, term.matrix @ direction) for term in self.terms]
        bend = damping * float(np.vdot(direction, direction))

        def slope_at(reach: float) -> float:
            return pull + reach * bend + sum(float(np.vdot(term.slope(z + reach * dz), dz)) for term, z, dz in lines)

        return flat_reach(slope_at, decrement)

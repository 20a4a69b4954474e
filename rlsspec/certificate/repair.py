"""From any guess at the duals to a valid lower bound.

For P(x) = Σ f_k(A_k x), the number D(u) = −Σ f_k*(u_k) is a lower bound if every u_k lies in the domain of f_k*
and Σ A_kᵀu_k = 0. The bound's validity rests on the checks made last: `_is_round_off` and
`_heeds_faint_directions` on that sum, and `_limit`, which scales the duals into their domains. Everything else only
makes the bound tight.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rlsspec.certificate.balance import balance, balance_classes, balance_intercept, sums_to_zero
from rlsspec.certificate.faint import LOST, MOST_OVERLAP, Span, beyond_dependence, faint_overlap
from rlsspec.certificate.verdict import Bound
from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import EPS, AnyMatrix, Array, column_norms, norm
from rlsspec.linalg.operator import Selection
from rlsspec.linalg.subspace import ROUND_OFF
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.softmax import Softmax

_ROUNDS = 12
_FEW_COLUMNS = 200
_MOST_JOINT_ENTRIES = 1_000_000  # past this, a softmax's classes are first balanced one at a time
_GRACE = 0.3  # seconds
_UNCLEAR_RANK = "the unpenalised columns are too nearly dependent for double precision; add a small ridge or drop some"


def on_predictions(problem: Problem, duals: Sequence[Array]) -> Array:
    """The sum of the duals that the design's transpose acts on."""
    total = duals[0]
    for term, u in zip(problem.blocks, duals[1:], strict=False):
        if term.on_predictions:
            total = total + u
    return total


def dual_residual(problem: Problem, duals: Sequence[Array], correlation: Array | None = None) -> Array:
    """Σ Aᵀu over `Problem.terms`, and the box if there is a dual for it. `correlation` is the design's part."""
    total = problem.design.adjoint(on_predictions(problem, duals)) if correlation is None else correlation
    for term, u in zip(problem.blocks, duals[1:], strict=False):
        if not term.on_predictions:
            total = total + term.adjoint(u)
    return total + duals[-1] if len(duals) > len(problem.terms) else total


def _absorbers(problem: Problem) -> list[tuple[int, Array]]:
    """The terms besides the box that can take a residual one coefficient at a time, and on which rows."""
    found = []
    for index, term in enumerate(problem.terms):
        if term.on_predictions and not problem.design.is_identity:
            continue
        if term.operator is None:
            found.append((index, term.function.absorbing_rows))
        elif isinstance(term.operator, Selection) and term.function.absorbs:
            found.append((index, term.operator.counts[:, None] > 0))
    return found


class _Point(NamedTuple):
    """Duals with Σ Aᵀu = 0."""

    duals: list[Array]
    limit: float  # the largest scaling that fits every domain
    inexact: bool  # whether the sum is 0 only to round-off


class DualRepair:
    """Duals come in the order of `Problem.terms`, with the box's last."""

    def __init__(self, problem: Problem, coef: Array, points: list[Array], duals: list[Array], gradient: Array):
        self._problem, self._coef, self._guess = problem, coef, duals
        self._terms, self._points = (*problem.terms, Block(problem.box)), [*points, coef]
        self._reason = "no dual point near this answer could be verified"
        self._classes_together = points[0].size * coef.size <= _MOST_JOINT_ENTRIES
        self._has_faint = False
        self._gradient, self._absorbers = gradient, _absorbers(problem)

    def best_bound(self, objective: float, tolerance: float, first_only: bool = False) -> Bound:
        bound = self._computed_bound(objective - tolerance * abs(objective), first_only)
        if bound.reason is not None:
            return bound
        # Along a faint direction the sum's round-off counts times the way still to go, which is about the gap's root.
        shortfall = max(objective - bound.value - tolerance * abs(objective), 0.0) if self._has_faint else 0.0
        round_off = self._round_off(objective)
        value = bound.value - shortfall - round_off
        if shortfall + round_off and (trivial := self._trivial_value()) > value:
            return Bound(trivial, round_off=max(bound.value - shortfall - trivial, 0.0))
        return Bound(value, round_off=round_off)

    def _round_off(self, objective: float) -> float:
        """What the objective and the bound both lose where large terms cancel in the predictions."""
        design = self._problem.design
        if design.is_identity or design.is_kernel:
            return 0.0
        error = 2 * EPS * norm(design.norms[:, None] * self._coef) * norm(self._guess[0]) / design.shape[0] ** 0.5
        return error if 1e-11 * abs(objective) < error < math.inf else 0.0

    def _trivial_value(self) -> float:
        return self._dual_value(_Point([np.zeros_like(z) for z in self._points], 1.0, False), -math.inf)

    def _computed_bound(self, enough: float, first_only: bool = False) -> Bound:
        best = -math.inf
        for point in islice(self._repairs(), 1) if first_only else self._repairs():
            best = max(best, self._dual_value(point, enough))
            if best >= enough:
                return Bound(best)
        if best == -math.inf and isinstance(self._problem.loss, Softmax) and not self._classes_together:
            self._classes_together = True  # one class at a time can spoil the rows' sums for ever
            if self._problem.blocks:
                return self._computed_bound(enough)
        trivial = self._trivial_value()
        if best > -math.inf:
            return Bound(max(best, trivial))
        return Bound(trivial, "checked" if trivial > -math.inf else "none", self._reason)

    def _repairs(self) -> Iterator[_Point]:
        solvable = [
            index
            for index, term in enumerate(self._problem.terms)
            if term.operator is not None and not isinstance(term.operator, Selection) and term.function.absorbs
        ]
        covered = self._covered()
        if solvable and covered.all():  # a smooth term's gradient is then the dual that it should have
            solvable = [index for index in solvable if not self._terms[index].function.can("gradient")]
        operators_first = bool(solvable) and covered.mean() < 0.5
        if not operators_first:
            yield from self._by_coordinates(covered)
        repaired = False
        for index in solvable:
            for point in self._by_operator(index):
                repaired = True
                yield point
        if operators_first and not (repaired and len(self._coef) > _FEW_COLUMNS):
            yield from self._by_coordinates(covered)
        if (shared := self._shared_with_kinks()) is not None:
            yield from self._by_coordinates(covered, shared)
        if not self._problem.blocks:  # a penalty's pull that is lost in its column's round-off is better taken as none
            lost = np.abs(self._gradient) < LOST * self._problem.design.norms[:, None] * column_norms(self._guess[0])
            if (lost & covered).any():
                yield from self._by_coordinates(covered & ~lost)

    def _shared_with_kinks(self) -> tuple[list[Array], Array] | None:
        """Duals and their residual, once norms at their kinks have taken what a ridge or a signal's loss would."""
        box, coef, duals, residual = self._problem.box, self._coef, list(self._guess), self._gradient
        norms = [index for index, _ in self._absorbers if not self._terms[index].function.can("gradient")]
        if not norms or not (box.has_l2 or self._problem.design.is_identity):
            return None
        for index in norms:
            term = self._terms[index]
            box_share = np.where(coef == 0, np.clip(-residual, -box.l1, box.l1), box.subgradient(coef))
            dual = term.function.clip_dual(duals[index] - self._lifted(index, residual + box_share))
            residual, duals[index] = residual + term.adjoint(dual - duals[index]), dual
        return duals, residual

    @property
    def _too_late(self) -> bool:
        """Whether balancing the duals once more would run well past the time limit."""
        return len(self._coef) > _FEW_COLUMNS and seconds_left() < -_GRACE

    def _covered(self) -> Array:
        """Where some absorber takes the residual. Bounds with no penalty do so only for a coefficient on them."""
        box = self._problem.box
        covered = box.l1 + box.l2 > 0
        if box.has_bounds:
            covered = covered | (self._coef <= box.lower) | (self._coef >= box.upper)
        for _, rows in self._absorbers:
            covered = covered | rows
        return covered

    def _absorb(self, duals: list[Array], residual: Array, covered: Array) -> tuple[list[Array], Array | None]:
        """The duals, now with the box's, and what is left of the residual."""
        box = self._problem.box
        absorbers = self._absorbers
        if not absorbers and box.absorbs and covered.all():
            return [*duals, -residual], None
        duals = list(duals)
        if box.is_zero and absorbers and absorbers[0][1].all():
            index = absorbers[0][0]
            duals[index] = duals[index] - self._lifted(index, residual)
            return [*duals, np.zeros((1, 1))], None
        box_dual = np.where(covered, box.clip_dual(-residual), 0.0)
        left = residual + box_dual
        for index, rows in absorbers:
            taken = np.where(rows, left, 0.0)
            duals[index] = duals[index] - self._lifted(index, taken)
            left = left - taken
        taken = np.where(covered & box.absorbing_rows, left, 0.0)
        return [*duals, box_dual - taken], left - taken

    def _lifted(self, index: int, residual: Array) -> Array:
        operator = self._terms[index].operator
        return residual if operator is None else operator.solve_adjoint(residual)

    def _by_coordinates(self, covered: Array, start: tuple[list[Array], Array] | None = None) -> Iterator[_Point]:
        problem, (duals, residual) = self._problem, start or (self._guess, self._gradient)
        for _ in range(_ROUNDS):
            absorbed, left = self._absorb(duals, residual, covered)
            if self._is_round_off(absorbed, left):
                if left is not None and not self._heeds_faint_directions(absorbed, self._free_columns(covered)):
                    return
                if (limit := self._limit(absorbed)) > 0:
                    yield _Point(absorbed, limit, left is not None and not covered.all())
                    return
                duals = absorbed[:-1]
            elif left is None or not left.any():
                duals = list(duals)
                balance_intercept(problem, duals)
            elif self._too_late:
                return
            else:
                covered = covered & (left == 0)  # a bound whose dual has the wrong sign absorbs nothing
                duals = self._balanced(duals, residual, [self._unit_vectors(~column) for column in covered.T])
            duals = self._with_right_signs(duals)
            residual = dual_residual(problem, duals)

    def _by_operator(self, index: int) -> Iterator[_Point]:
        """Balance along one operator's null space, and solve for its dual."""
        problem, operator = self._problem, self._terms[index].operator
        if operator is None or not operator.invertible:
            return
        duals = [*self._guess, problem.box.clip_dual(-self._gradient)]
        residual = self._gradient + duals[-1]
        for _ in range(_ROUNDS):
            absorbed = list(duals)
            step = operator.solve_adjoint(residual)
            absorbed[index] = duals[index] - step
            if self._is_round_off(absorbed, residual - operator.adjoint(step)) and (limit := self._limit(absorbed)) > 0:
                if self._heeds_faint_directions(absorbed, [operator] * problem.targets):
                    yield _Point(absorbed, limit, True)
                return
            if self._too_late:
                return
            duals = self._balanced(duals, residual, [operator.null_space] * problem.targets, resting=index)
            duals = self._with_right_signs(duals)
            residual = dual_residual(problem, duals)

    @staticmethod
    def _unit_vectors(chosen: Array) -> AnyMatrix:
        return Selection(np.flatnonzero(chosen), len(chosen)).matrix.T.tocsr()

    def _balanced(
        self, duals: list[Array], residual: Array, directions: list[AnyMatrix], resting: int = -1
    ) -> list[Array]:
        problem, loss = self._problem, self._problem.loss
        if isinstance(loss, Softmax) and len(problem.blocks) == (resting >= 0) and not problem.box.has_bounds:
            return [duals[0] + balance_classes(problem, loss, duals[0], directions[0], residual), *duals[1:]]
        movers, moved = [index for index in range(len(duals)) if index != resting], list(duals)
        terms, moving = [self._terms[index] for index in movers], [duals[index] for index in movers]
        steps = balance(problem, terms, moving, directions, residual, self._classes_together)
        for index, step in zip(movers, steps, strict=True):
            moved[index] = duals[index] + step
        return moved

    def _with_right_signs(self, duals: list[Array]) -> list[Array]:
        """Clip the duals that no scaling could bring into their domains."""
        pairs = zip(self._terms, duals, strict=False)
        return [u if term.function.dual_limit(u) > 0 else term.function.clip_dual(u) for term, u in pairs]

    def _free_columns(self, covered: Array) -> list[Span]:
        return [np.flatnonzero(~column) for column in np.broadcast_to(covered, self._coef.shape).T]

    def _heeds_faint_directions(self, duals: list[Array], spans: Sequence[Span]) -> bool:
        """`spans` holds, for each target, the directions in which the sum was taken for 0 without being absorbed."""
        total, pairs = on_predictions(self._problem, duals), zip(self._terms, duals, self._points, strict=True)
        others = [(term, u) for term, u, z in pairs if not term.on_predictions and u.shape == z.shape]
        for k, span in enumerate(spans):
            overlap = faint_overlap(self._problem, span, total[:, k], [(term, u[:, k]) for term, u in others])
            if not overlap <= MOST_OVERLAP:
                self._reason = _UNCLEAR_RANK
                return False
            self._has_faint |= overlap > 0
        return True

    def _is_round_off(self, duals: list[Array], left: Array | None) -> bool:
        """Whether Σ Aᵀu = 0 holds exactly for matrices whose columns differ from ours by ROUND_OFF, or their blur."""
        problem = self._problem
        if left is None and not problem.intercept:
            return True
        on_rows = column_norms(duals[0])
        for term, u in zip(problem.blocks, duals[1:], strict=False):
            if term.on_predictions:
                on_rows = on_rows + column_norms(u)
        if problem.intercept and not sums_to_zero(on_predictions(problem, duals), on_rows):
            return False
        if left is None or not left.any():
            return True
        scale = problem.design.norms[:, None] * on_rows
        for term, u in zip(self._terms, duals, strict=True):
            if not term.on_predictions:
                scale = scale + (np.abs(u) if term.operator is None else term.operator.adjoint_magnitude(u))
        allowed = ROUND_OFF * scale
        if (np.abs(left) <= allowed).all():
            return True
        if not (np.abs(left) <= allowed + 4 * (problem.design.norms * problem.design.blur)[:, None] * on_rows).all():
            return False
        # Blur excuses a dependence that rounding has spoilt, and not a small difference that is real.
        rest = np.column_stack([beyond_dependence(problem, part) for part in left.T])
        return bool((np.abs(rest) <= allowed).all())

    def _limit(self, duals: list[Array]) -> float:
        return min([term.function.dual_limit(u) for term, u in zip(self._terms, duals, strict=True)])

    def _dual_value(self, point: _Point, enough: float) -> float:
        duals, limit, inexact = point
        best = -math.inf
        # A hair inside the limit escapes the steep conjugate of a loose bound or a faint ridge.
        for t in (limit, limit * (1 - 1e-10)):
            value = 0.0
            for term, u in zip(self._terms, duals, strict=True):
                value -= term.function.conjugate(u if t == 1 else t * u)
            if inexact:
                # Σ uᵀ(Ax) is 0 but for round-off, which ill-conditioning magnifies alike here and in the objective.
                pairs = zip(duals, self._points, strict=True)
                drift = t * sum(float(np.vdot(u, z)) for u, z in pairs if u.size == z.size)  # an idle box's is one 0
                value += drift if drift <= 1e-6 * abs(value) else 0.0
            best = max(best, value) if value < math.inf else best
            if best >= enough:
                break
        return best

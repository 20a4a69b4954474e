"""The exact finish: an active set method on the free support vectors, with an updated Cholesky factor."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, Indices
from rlsspec.solvers.kernel.dual_point import DualPoint
from rlsspec.solvers.solver import SolverFailure

MOST_FREE = 8000
READ = 0.35  # Costs are in rough nanoseconds. This is that of reading one stored entry of G.
_FLOP, _PASS, _STEP_ENTRY = 0.02, 1e5, 0.6
_FEWEST_ENTERING = 32
_MOST_REFINEMENTS = 8


def finishing_cost(free: int, changes: int, size: int) -> float:
    """For `changes` rows to join or leave the margin, out of `size`."""
    passes = 3 + changes / max(_FEWEST_ENTERING, free / 8)
    return _FLOP * free**3 / 3 + (4 + _STEP_ENTRY * changes) * free**2 + passes * (_PASS + READ * free * size)


class _Face:
    """R with RᵀR = G + a little on the diagonal, on the members.

    That little makes each step a proximal one: where G is singular it runs along the flat direction to a bound.
    """

    def __init__(self, point: DualPoint) -> None:
        self._dual, self._damping = point.dual, 16 * EPS
        self.members, self.factor = np.empty(0, dtype=np.intp), np.empty((0, 0))

    def admit(self, rows: Indices) -> None:
        while not self._extended(rows):
            check_clock()
            self._damping *= 30
            if self._damping > 1e10:
                raise SolverFailure("could not factor the kernel on the margin")
            rows, self.members = np.append(self.members, rows), self.members[:0]

    def _extended(self, rows: Indices) -> bool:
        # Nothing here calls SciPy: its BLAS has a second pool of threads, which fights NumPy's for the cores.
        from rlsspec.solvers.coordinate.support_kernel import solve_transposed

        old, new, corner = len(self.members), len(self.members) + len(rows), self._dual.rows.block(rows)
        sizes = np.maximum(corner.diagonal(), 1e-8 * self._dual.largest or 1.0)
        corner.flat[:: len(rows) + 1] += self._damping * new**0.5 * sizes
        if old:
            side = self._dual.rows.across(rows, self.members)
            for start in range(0, len(rows), _FEWEST_ENTERING):
                solve_transposed(self.factor, old, side[start : start + _FEWEST_ENTERING])
            corner -= side @ side.T
        try:
            upper = np.linalg.cholesky(corner, upper=True)
        except np.linalg.LinAlgError:
            return False
        if not old:
            self.factor = upper
        else:
            if new > len(self.factor):
                kept, self.factor = self.factor[:old, :old], np.eye(new + _FEWEST_ENTERING)
                self.factor[:old, :old] = kept
            self.factor[:old, old:new], self.factor[old:new, old:new] = side.T, upper
        self.members = np.append(self.members, rows)
        return True


def finish(point: DualPoint, budget: float) -> bool:
    """Improve the point until the budget is spent. True if it is then optimal, as far as the arithmetic can tell."""
    from rlsspec.solvers.kernel.dual_kernel import face_steps

    dual, face, refinements, last_error = point.dual, _Face(point), 0, np.inf
    while True:
        check_clock()
        a, (up, down), noise = point.a.copy(), point.slopes(), point.noise
        level, free = point.intercept(up, down), point.free
        errors = np.maximum(up - level, level - down)
        error = errors[free].max(initial=0.0)
        errors[face.members] = 0.0
        violators = np.flatnonzero((errors > max(noise, 2 * error * (refinements > 0))) & ~free)
        stalled = refinements and (error > last_error / 2 or refinements > _MOST_REFINEMENTS)
        if not len(violators) and (error <= noise or stalled):
            return bool(error <= 100 * noise)
        if budget <= 0 or free.sum() > MOST_FREE:
            return False
        worst = violators[np.argsort(-errors[violators])[: max(_FEWEST_ENTERING, len(face.members) // 8)]]
        outside = free.copy()
        outside[face.members] = False
        if len(entering := np.append(np.flatnonzero(outside), worst)):
            face.admit(entering)
        rises = up - level > level - down
        pull, low, high = np.where(rises, up, down) - level, dual.lower, dual.upper
        if dual.epsilon:
            positive = np.where(a == 0, rises, a > 0)
            low, high = np.where(positive, 0.0, low), np.where(positive, high, 0.0)
        moved, whole = face.members.copy(), False
        while not whole and budget > 0:
            check_clock()
            size = len(face.members)
            most = 1 + int(2e7 / (size**2 + 100))
            left, whole = face_steps(face.factor, face.members, a, pull, low, high, dual.balanced, most)
            face.members = face.members[:left]
            budget -= _STEP_ENTRY * size**2 * (size - left + whole)
        budget -= _PASS + READ * len(a) * point.move(moved, a[moved])
        unchanged = np.array_equal(free, point.free)
        refinements, last_error = (refinements + 1, error) if unchanged else (0, np.inf)
        if refinements > 2 * _MOST_REFINEMENTS:
            return False

"""The fast route for the SVM, SVR, kernel quantile regression and LapSVM."""

from collections.abc import Sequence

import numpy as np

from rlsspec.clock import OutOfTime, unlimited
from rlsspec.linalg.kernel_design import cache_bytes
from rlsspec.problem.problem import Problem
from rlsspec.solvers.kernel.dual_descent import descend
from rlsspec.solvers.kernel.dual_form import DualForm, dual_form, why_no_dual
from rlsspec.solvers.kernel.dual_point import Dual, DualPoint
from rlsspec.solvers.kernel.parts import KernelParts
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver

_NEARLY_CERTIFIED = 1e-3


def submit_points(referee: Referee, index: int, form: DualForm, points: Sequence[DualPoint], rounds: int = 0) -> bool:
    """Whether they are certified."""
    for candidate in form.candidates(points):
        if referee.submit(index, candidate, rounds).relative_gap > _NEARLY_CERTIFIED or referee.certified[index]:
            break
    return referee.certified[index]


def _started(dual: Dual, earlier: DualPoint | None, growth: float) -> DualPoint:
    """The bounds are `growth` times the earlier ones. Entries on them tend to stay there, and free ones in place."""
    point = DualPoint(dual)
    if earlier is not None:
        mostly_free = 2 * np.count_nonzero(earlier.a[earlier.free]) > np.count_nonzero(earlier.a)
        point.restart(earlier.a * (min(growth, 1.0) if mostly_free else growth))
    return point


class KernelDual(Solver):
    """Working sets find the support vectors, computing only their rows of K. A Cholesky factor then finishes."""

    def refusal(self, problem: Problem) -> str | None:
        if reason := why_no_dual(problem):
            return reason
        parts, most = KernelParts.of(problem), int((cache_bytes() / 24) ** 0.5)
        if parts.graphs and len(parts.labelled) > most:
            return f"takes at most {most:,} labelled rows beside a graph term, unless the model has a `rank`"
        return None

    def run(self, referee: Referee) -> None:
        form: DualForm | None = None
        points: Sequence[DualPoint | None] = [None] * referee.first.targets
        for index in referee.pending:
            earlier, form = form, dual_form(referee.problem(index), form)
            growth = 1.0 if earlier is None else earlier.ridge / form.ridge
            points = started = [_started(dual, point, growth) for dual, point in zip(form.duals, points, strict=True)]
            self._solve(referee, index, form, started)

    def _solve(self, referee: Referee, index: int, form: DualForm, points: list[DualPoint]) -> None:
        try:
            rounds = max(descend(point, referee.tolerance, referee.max_iterations) for point in points)
            if submit_points(referee, index, form, points, rounds) or rounds == referee.max_iterations:
                return
            for point in points:  # the outputs have gathered round-off from every step
                point.restart(point.a)
            rounds += max(descend(point, referee.tolerance / 100, referee.max_iterations) for point in points)
            submit_points(referee, index, form, points, rounds)
        except OutOfTime:
            with unlimited():
                referee.submit(index, next(form.candidates(points)))
            raise

"""Kernel ridge and LapRLS: one linear system, whose matrix all targets and classes share."""

from collections.abc import Sequence

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.kernel.curvature import Curvature
from rlsspec.solvers.kernel.parts import KernelParts, row_weights, why_not_plain, with_duals_at
from rlsspec.solvers.kernel.system import KernelSystem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.quadratic import Quadratic

_MOST_ROWS_DECOMPOSED = 6000
_PATH_RANK = 1500  # beyond that many rows
_ENTRIES_A_BATCH = 8_000_000


class KernelClosedForm(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if not isinstance(problem.loss, Quadratic):
            return f"needs every term to be a sum of squares, unlike {problem.loss_label}"
        return why_not_plain(problem)

    def run(self, referee: Referee) -> None:
        pending, (size, targets) = referee.pending, referee.first.coef_shape
        # An eigendecomposition costs about as much as 40 Cholesky factors, once Python's overhead is negligible.
        if len(pending) >= min(max(4, size // 120), 40):
            step = max(1, _ENTRIES_A_BATCH // (size * targets))
            for start in range(0, len(pending), step):
                _solve(referee, pending[start : start + step], size if size <= _MOST_ROWS_DECOMPOSED else _PATH_RANK)
        for index in referee.pending:
            _solve(referee, [index])


def _by_column(values: Sequence[float], targets: int) -> float | Array:
    return values[0] if len(values) == 1 else np.repeat(values, targets)


def _solve(referee: Referee, indices: list[int], rank: int | None = None) -> None:
    check_clock()
    problems = [referee.problem(index) for index in indices]
    first, every = problems[0], [KernelParts.of(problem) for problem in problems]
    assert isinstance(first.loss, Quadratic)
    design, targets = every[0].design, first.targets
    graphs = tuple(
        (root, _by_column([parts.graphs[place][1] for parts in every], targets))
        for place, (root, _) in enumerate(every[0].graphs)
    )
    curvature = Curvature(row_weights(first)[:, None], graphs, first.intercept)
    system = KernelSystem(design, curvature, _by_column([parts.ridge for parts in every], targets), rank)
    y = np.tile(first.loss.center, len(indices))
    pull = curvature.less_level(curvature.of_loss(y))
    coef = system.solve(pull, min(1e-10, referee.tolerance))
    outputs = design.apply(coef)
    intercept = curvature.level(curvature.of_loss(y - outputs))
    pieces = zip(every, np.split(coef, len(indices), axis=1), np.split(intercept, len(indices)), strict=True)
    referee.submit_all(indices, [parts.candidate(w, b) for parts, w, b in pieces], problems, system.steps)
    if len(indices) == 1 and not referee.certified[indices[0]]:
        step = system.solve(pull - curvature.apply(outputs) - every[0].ridge * coef)
        outputs = outputs + design.apply(step)
        level = curvature.level(curvature.of_loss(y - outputs))
        referee.submit(indices[0], with_duals_at(first, coef + step, level, outputs), system.steps)

"""Anisotropic total variation on a grid with no gaps."""

import os
from concurrent.futures import ThreadPoolExecutor

from rlsspec.linalg.grid_differences import GridDifferences
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.total_variation.ascent import ascend
from rlsspec.solvers.total_variation.signal import (
    weighted_signal,
    why_box_cannot_follow,
    why_not_denoising,
)
from rlsspec.terms.functions.chain import has_exact_step, is_l1

_CELLS_WORTH_A_THREAD = 16_000


class GridDenoising(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if reason := why_not_denoising(problem):
            return reason
        grid, function = problem.blocks[0].operator, problem.blocks[0].function
        if not (isinstance(grid, GridDifferences) and grid.order == 1 and is_l1(function) and has_exact_step(function)):
            return "needs a first-order, anisotropic tv"
        if not weighted_signal(problem)[1].all():
            return "needs a grid with no gaps"
        return why_box_cannot_follow(problem)

    def run(self, referee: Referee) -> None:
        from rlsspec.solvers.total_variation.line_steps import LineSteps

        grid = referee.first.blocks[0].operator
        assert isinstance(grid, GridDifferences)
        threaded = grid.size >= _CELLS_WORTH_A_THREAD and (os.cpu_count() or 1) > 1
        with ThreadPoolExecutor(1) as helper:
            ascents = [LineSteps(grid, helper if threaded else None) for _ in range(referee.first.targets)]
            ascend(referee, grid, ascents, first_check=10, most_steps=5000)

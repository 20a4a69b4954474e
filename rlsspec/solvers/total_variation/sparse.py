"""Denoising under any sparse operator: graphs, isotropic or higher-order tv on grids, and images with gaps."""

import numpy as np

from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array, inner
from rlsspec.linalg.differences import Differences
from rlsspec.linalg.graph_differences import GraphDifferences
from rlsspec.linalg.grid_differences import GridDifferences
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.total_variation.cones import Balls, Intervals
from rlsspec.solvers.total_variation.interior import MOST_STEPS, InteriorPoint, flat_start
from rlsspec.solvers.total_variation.regions import Graph, flattened, levelled
from rlsspec.solvers.total_variation.signal import (
    box_applied,
    signal_candidate,
    weighted_signal,
    why_box_cannot_follow,
    why_not_denoising,
)
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.chain import is_l1
from rlsspec.terms.functions.group_norm import GroupNorm

_CLEARLY_INSIDE = 0.999
_LEAST_GOAL = 1e-16


def _graph_of(problem: Problem) -> Graph | None:
    """The operator, if the penalty is an l1 norm of first differences."""
    operator = problem.blocks[0].operator
    if isinstance(operator, GraphDifferences) or (isinstance(operator, GridDifferences) and operator.order == 1):
        return operator if is_l1(problem.blocks[0].function) else None
    return None


class SparseNewton(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if reason := why_not_denoising(problem):
            return reason
        function, operator = problem.blocks[0].function, problem.blocks[0].operator
        isotropic = isinstance(function, GroupNorm) and isinstance(operator, GridDifferences)
        if not (isotropic or (is_l1(function) and function.absorbs)):
            return f"needs tv or generalized_lasso, unlike {problem.blocks[0].label}"
        if isinstance(operator, Differences):
            return "leaves chains to its banded route"
        if _graph_of(problem) is None and (problem.box.has_l1 or problem.box.has_bounds):
            return "takes a lasso or bounds only beside a first-order, anisotropic tv"
        return why_box_cannot_follow(problem)

    def run(self, referee: Referee) -> None:
        for index in referee.pending:
            _solve(referee, index)


def _started(problem: Problem, y: Array, weights: Array, lam: Array) -> InteriorPoint:
    from rlsspec.solvers.total_variation.sparse_system import SparseSystem

    function, operator = problem.blocks[0].function, problem.blocks[0].operator
    assert operator is not None
    w, loss = flat_start(y, weights)
    z = operator.apply(w)
    gap = loss + inner(lam, np.abs(z).reshape(len(lam), -1)) or inner(weights, y * y) or 1.0
    cones = Balls(z.reshape(len(lam), -1), lam, gap) if isinstance(function, GroupNorm) else Intervals(z, lam, gap)
    return InteriorPoint(SparseSystem(operator.matrix, weights), cones, y, weights, w)


def _finished(problem: Problem, method: InteriorPoint, y: Array, weights: Array, lam: Array) -> Array:
    graph, cones = _graph_of(problem), method.cones
    if isinstance(cones, Balls) and isinstance(grid := problem.blocks[0].operator, GridDifferences):
        return levelled(grid, method.w, np.linalg.norm(cones.u, axis=1) < _CLEARLY_INSIDE * lam[:, 0])
    if graph is None or not isinstance(cones, Intervals):
        return method.w
    signs = (np.sign(cones.u) * cones.jumps).astype(np.int8)
    return flattened(graph, y, weights, lam * signs, signs, method.w)


def _solve(referee: Referee, index: int) -> None:
    problem = referee.problem(index)
    function, (y, weights) = problem.blocks[0].function, weighted_signal(problem)
    assert isinstance(function, GroupNorm | ElasticBox)
    lam = function.weights if isinstance(function, GroupNorm) else function.l1
    signals = [column[:, None] for column in y.T]
    methods = [_started(problem, signal, weights, lam) for signal in signals]
    most, goal = referee.max_iterations or MOST_STEPS, max(min(referee.tolerance, 1e-6) / 4, _LEAST_GOAL)
    while goal >= _LEAST_GOAL:
        going = False
        for method in methods:
            while method.progress(lam) > goal:
                if not (method.steps < most and seconds_left() > 0 and method.step()):
                    break
            else:
                going = True
        u, steps = np.hstack([method.cones.u.reshape(-1, 1) for method in methods]), max(m.steps for m in methods)
        w = np.hstack([_finished(problem, m, signal, weights, lam) for m, signal in zip(methods, signals, strict=True)])
        referee.submit(index, signal_candidate(box_applied(problem.box, w, weights), u), steps)
        if referee.certified[index]:
            return
        goal = goal / 20 if going else 0.0
    w = np.hstack([method.w for method in methods])
    referee.submit(index, signal_candidate(box_applied(problem.box, w, weights), u), steps)
    check_clock()

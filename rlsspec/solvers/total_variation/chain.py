"""Exact denoising of a chain: total variation or an ordering, with any lasso and ridge, and uniform bounds."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.total_variation.signal import (
    box_applied,
    signal_candidate,
    weighted_signal,
    why_bounds_differ,
    why_not_denoising,
)
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.chain import Chain, exact_step, has_exact_step


def why_not_one_chain(problem: Problem) -> str | None:
    blocks = problem.blocks
    if len(blocks) != 1 or not isinstance(blocks[0].operator, Chain) or not has_exact_step(blocks[0].function):
        return "needs one first-order tv along a chain, or monotone, with at most a lasso, a ridge and bounds besides"
    return why_bounds_differ(problem)


def chain_step(problem: Problem, y: Array, weights: Array) -> tuple[Array, Array]:
    """Minimises Σ weights·(w − y)²/2 with the problem's chain, lasso and bounds. Gives w and the chain's duals."""
    function, box = problem.blocks[0].function, problem.box
    if not box.has_l1 or box.l1.size == weights.size == 1:
        w, u = exact_step(function, y, weights)
        return box_applied(box, w, weights), u
    # Which entries exceed a level depends only on the slopes at that level, and above 0 the lasso's slope is l1.
    shift = box.l1 / weights
    w = np.maximum(exact_step(function, y - shift, weights)[0], 0.0)
    w += np.minimum(exact_step(function, y + shift, weights)[0], 0.0)
    assert isinstance(function, ElasticBox)
    return box.clip(w), _duals_under_lasso(function, box.l1, w, weights * (w - y))


def _duals_under_lasso(function: ElasticBox, l1: Array, w: Array, slope: Array) -> Array:
    from rlsspec.linalg.chain_kernel import duals_within

    (low, high), steps = function.dual_range, np.diff(w, axis=0)
    limits = (
        slope + np.where(w > 0, l1, -l1),
        slope + np.where(w < 0, -l1, l1),
        np.where(steps > 0, high, low),
        np.where(steps < 0, low, high),
    )
    return np.column_stack([duals_within(*(a[:, target].copy() for a in limits)) for target in range(w.shape[1])])


def _step_over_gaps(problem: Problem, y: Array, weights: Array) -> tuple[Array, Array]:
    """A gap costs nothing when it holds the value before it, and passes its dual on unchanged."""
    seen = weights[:, 0] > 0
    w, u = exact_step(problem.blocks[0].function, y[seen], weights[seen])
    counts = np.cumsum(seen)
    return problem.box.clip(w[np.maximum(counts - 1, 0)]), np.pad(u, ((1, 1), (0, 0)))[counts[:-1]]


class ChainDenoising(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if reason := why_not_denoising(problem) or why_not_one_chain(problem):
            return reason
        if problem.box.has_l1 and not weighted_signal(problem)[1].all():
            return "takes a lasso only on a signal with no gaps"
        return None

    def run(self, referee: Referee) -> None:
        for index in referee.pending:
            check_clock()
            problem = referee.problem(index)
            y, weights = weighted_signal(problem)
            w, u = (chain_step if weights.all() else _step_over_gaps)(problem, y, weights)
            referee.submit(index, signal_candidate(w, u))

"""Limits on the coefficients that every point at least as good as a known one obeys. None is guessed."""

from dataclasses import replace

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, column_norms, reciprocal
from rlsspec.problem.problem import Family, Problem
from rlsspec.problem.scales import coefficient_units
from rlsspec.solvers.least_squares import why_not_least_squares
from rlsspec.solvers.subsets.squares import by_entry, triangle
from rlsspec.solvers.subsets.switches import never_negative

_MARGIN = 1.01  # far more than the round-off in deriving a limit
_LEAST_SINGULAR_VALUE = 1e-7  # of unit columns
_MOST_FACTORED = 2000  # columns


def coefficient_range(problem: Problem, budget: float) -> tuple[Array, Array]:
    """Ends for each entry, perhaps infinite, where this convex problem's objective is at most the budget."""
    box, shape, rest = problem.box, problem.coef_shape, problem.start()
    lower, upper = np.broadcast_to(box.lower, shape), np.broadcast_to(box.upper, shape)
    if np.isfinite(budget) and never_negative(problem):  # then no term can pass the budget alone
        budget = _MARGIN * max(budget, 1e-12 * problem.loss_at_zero, 1e-300)
        with np.errstate(divide="ignore", over="ignore"):
            reach = np.minimum(budget / box.l1, np.sqrt(2 * budget / box.l2))
        lower, upper = np.maximum(lower, -reach), np.minimum(upper, reach)
        if (ellipsoid := _ellipsoid(problem, budget)) is not None:
            lower, upper = np.maximum(lower, ellipsoid[0]), np.minimum(upper, ellipsoid[1])
    if not problem.blocks:  # a constant column does nothing, so it may as well rest
        idle = (np.asarray(problem.design.norms) == 0)[:, None]
        lower, upper = np.where(idle, rest, lower), np.where(idle, rest, upper)
    return by_entry(problem, np.minimum(lower, rest)), by_entry(problem, np.maximum(upper, rest))


def _ellipsoid(problem: Problem, budget: float) -> tuple[Array, Array] | None:
    """The box around the level set of the sums of squares, if they have one minimiser."""
    others = [b for b in problem.blocks if why_not_least_squares(replace(problem, blocks=(b,)), "")]
    problem = replace(problem, blocks=tuple(b for b in problem.blocks if b not in others))
    if why_not_least_squares(problem, "") or problem.coef_shape[0] > _MOST_FACTORED:
        return None
    factor, z = triangle(problem)
    norms = column_norms(factor)
    live = norms > 0
    left, values, right = np.linalg.svd(factor[:, live] / norms[live], full_matrices=False)
    if not live.any() or len(values) < live.sum() or values[-1] < _LEAST_SINGULAR_VALUE:
        return None
    root = right.T / values * reciprocal(norms[live])[:, None]  # root·rootᵀ is the inverse Hessian
    center, radius = np.zeros(problem.coef_shape), np.full((len(live), 1), np.inf)
    center[live] = root @ (left.T @ z)
    least = float(((z - left @ (left.T @ z)) ** 2).sum()) / 2
    radius[live, 0] = np.sqrt(2 * max(budget - least, 0.0)) * column_norms(root.T)
    radius = radius + (_MARGIN - 1) * np.abs(center)
    return center - radius, center + radius


def level_set_range(problem: Problem, budget: float, wanted: Array) -> tuple[Array, Array]:
    """`coefficient_range`, with the wanted entries' infinite ends replaced by their extremes over the level set.

    It stops at the first end that no back end can bound.
    """
    import cvxpy as cp

    from rlsspec.solvers.conic.back_ends import CLARABEL
    from rlsspec.solvers.conic.program import Program

    lower, upper = coefficient_range(problem, budget)
    if np.isfinite((upper - lower)[wanted]).all() or not 0 < budget < np.inf:
        return lower, upper
    program, direction = Program(Family(problem), reusable=False), cp.Parameter(len(lower))
    extreme = cp.Problem(
        cp.Maximize(direction @ cp.vec(program.scaled_coef, order="C")),
        [*program.problem.constraints, program.problem.objective.expr / budget <= _MARGIN],
    )
    units = by_entry(problem, coefficient_units(problem))
    for ends, sign in ((lower, -1.0), (upper, 1.0)):
        for entry in np.flatnonzero(wanted & np.isinf(ends)):
            check_clock()
            direction.value = sign * (np.arange(len(ends)) == entry)
            if CLARABEL.solve(extreme, 1e-8, None) != "optimal" or extreme.value > 1 / _LEAST_SINGULAR_VALUE:
                return lower, upper
            ends[entry] = sign * units[entry] * (_MARGIN * max(extreme.value, 0.0) + _MARGIN - 1)
    return lower, upper

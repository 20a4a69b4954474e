"""Timing a call in this process, and `auto` beside the named solvers and hand-written CVXPY."""

from contextlib import suppress
from functools import partial
from time import perf_counter

CONIC = ("cvxpy", "clarabel", "osqp", "ecos", "scs", "dual_qp")  # compiling for these cannot be cut short


def best_seconds(work, repeats=3, budget=5.0):
    """The best of a few calls, and the result. Fewer are made once they have used up the budget."""
    times = []
    while len(times) < repeats and (len(times) < 2 or sum(times) < budget):
        started = perf_counter()
        result = work()
        times.append(perf_counter() - started)
    return min(times), result


def fastest_named(spec, X, y, auto_seconds, conic=True):
    """(seconds, name) for the quickest solver to certify, of those that come anywhere near `auto`."""
    import rlsspec as rs
    from rlsspec.spec import SOLVER_NAMES

    found = []
    for solver in [name for name in SOLVER_NAMES[1:] if conic or name not in CONIC]:
        with suppress(rs.Error):
            fit = partial(rs.fit, spec, X, y, solver=solver)
            if fit(time_limit=0.05 + 1.5 * auto_seconds).status == "optimal":
                found.append((best_seconds(fit, 7, 0.3)[0], solver))
    return min(found, default=(auto_seconds, "none"))


def by_clarabel(formula, objective, patience):
    """Seconds to build and solve (objective, constraints), or None past `patience`. The optima must agree."""
    import cvxpy as cp

    def solve():
        goal, constraints = formula()
        problem = cp.Problem(cp.Minimize(goal), constraints)
        with suppress(cp.SolverError):
            problem.solve(solver="CLARABEL", time_limit=patience)
        return problem

    started, problem = perf_counter(), solve()
    if problem.status == "user_limit":
        return None
    seconds = perf_counter() - started
    assert problem.status != "optimal" or abs(problem.value / objective - 1) < 1e-4, (problem.value, objective)
    return seconds if seconds > 0.5 else best_seconds(solve, 5, 0.5)[0]


def ms(seconds):
    return "" if seconds is None else f"{1e3 * seconds:,.{int(seconds < 0.1)}f}"

"""How each of CVXPY's back ends is called."""

import contextlib
import io
import math
import os
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from rlsspec.clock import check_clock, seconds_left
from rlsspec.solvers.conic.isolation import isolated

_MOST_ENTRIES_IN_PROCESS = 100_000

# CVXPY, the warning filters and sys.stdout are process-wide, and folds run on threads.
ONE_AT_A_TIME = threading.RLock()
if hasattr(os, "register_at_fork"):  # the thread that holds it is not in the child to let go
    os.register_at_fork(after_in_child=ONE_AT_A_TIME._at_fork_reinit)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class BackEnd:
    name: str  # also the name of its Python package
    accuracies: tuple[float, ...]  # to try in turn
    options: Callable[[float], dict[str, Any]]
    time_option: str | None
    iterations_option: str
    was_interrupted: Callable[[Any], bool] = lambda result: False  # those written in C catch Ctrl-C themselves

    @property
    def installed(self) -> bool:
        return find_spec(self.name) is not None

    def solve(self, problem: Any, accuracy: float, max_iterations: int | None) -> str:
        """CVXPY's status, or "failed: …". Neither is proof of anything."""
        import cvxpy as cp

        options = self.options(accuracy)
        if max_iterations:
            options[self.iterations_option] = max_iterations
        # OSQP and SCS print even when told not to, and the certificate says more than CVXPY's warnings do.
        quiet = contextlib.redirect_stdout(io.StringIO()) if self.name in ("osqp", "scs") else contextlib.nullcontext()
        with warnings.catch_warnings(), quiet:
            warnings.simplefilter("ignore")
            try:
                solution = self._solution(problem, options)
            except cp.SolverError as error:
                if "cannot solve" in str(error):
                    return "failed: it lacks a cone that the spec needs"
                return "failed numerically"
            if solution is None:
                return "failed: its process died, most likely for lack of memory"
            if solution.status == cp.SOLVER_ERROR:
                return "failed numerically"
            problem.unpack(solution)
        return str(problem.status)

    def _solution(self, problem: Any, options: dict[str, Any]) -> Any:
        import cvxpy as cp

        warm_start = options.pop("warm_start", True)
        data, chain, inverse = problem.get_problem_data(self.name.upper(), solver_opts=options)
        check_clock()
        if self.time_option and math.isfinite(left := seconds_left()):
            options[self.time_option] = max(left, 1e-3)
        # Only the chain's last link and its matrices need go to another process.
        matrices = {key: part for key, part in data.items() if key != cp.settings.PARAM_PROB}
        work = partial(_run, type(chain)(reductions=[chain.solver]), matrices, inverse[-1:], warm_start, options)
        if sum(getattr(part, "nnz", 0) for part in data.values()) <= _MOST_ENTRIES_IN_PROCESS:
            solution = work(problem, self.was_interrupted)
        elif (solution := isolated(partial(work, cp.Problem(cp.Minimize(0))))) is None:
            return None
        return cp.reductions.chain.Chain(reductions=chain.reductions[:-1]).invert(solution, inverse[:-1])


def _run(
    link: Any,
    matrices: dict[str, Any],
    inverse: list[Any],
    warm_start: bool,
    options: dict[str, Any],
    holder: Any,
    was_interrupted: Callable[[Any], bool] | None = None,
) -> Any:
    """`holder` is a CVXPY problem, which only keeps the back end's state for a warm start."""
    result = link.solve_via_data(holder, matrices, warm_start, False, options)
    if was_interrupted and was_interrupted(result):
        raise KeyboardInterrupt
    solution = link.invert(result, inverse)
    solution.attr = {}  # a back end's own objects do not pickle
    return solution


CLARABEL = BackEnd(
    "clarabel",
    (1e-12, 1e-12, 1e-10, 1e-8),
    lambda e: {
        "tol_gap_abs": e,
        "tol_gap_rel": e,
        "tol_feas": e,
        "warm_start": False,
        "accept_unknown": True,
        "max_threads": 1,  # a process that is forked after its thread pool has started waits on that pool for ever
    },
    "time_limit",
    "max_iter",
)
OSQP = BackEnd(
    "osqp",
    (1e-7, 1e-10, 1e-12),
    lambda e: {
        "eps_abs": e,
        "eps_rel": e,
        "eps_prim_inf": 1e-9,
        "eps_dual_inf": 1e-9,
        "polishing": True,
        "max_iter": 100_000,
    },
    "time_limit",
    "max_iter",
    lambda result: result.info.status == "interrupted",
)
ECOS = BackEnd(
    "ecos",
    (1e-10, 1e-11, 1e-8),
    lambda e: {"abstol": e, "reltol": e, "feastol": e, "max_iters": 200},
    None,
    "max_iters",
    lambda result: result["info"]["exitFlag"] == -4,
)
SCS = BackEnd(
    "scs",
    (1e-7, 1e-10, 1e-12),
    lambda e: {"eps_abs": e, "eps_rel": e, "max_iters": 20_000},
    "time_limit_secs",
    "max_iters",
    lambda result: result["info"]["status_val"] == -5,
)

"""How each of CVXPY's back ends is called."""

import contextlib
import io
import math
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from rlsspec.clock import seconds_left

# CVXPY, the warning filters and sys.stdout are process-wide, and folds run on threads.
ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class BackEnd:
    name: str  # also the name of its Python package
    accuracies: tuple[float, ...]  # to try in turn
    options: Callable[[float], dict[str, Any]]
    time_option: str | None
    iterations_option: str

    @property
    def installed(self) -> bool:
        return find_spec(self.name) is not None

    def solve(self, problem: Any, accuracy: float, max_iterations: int | None) -> str:
        """CVXPY's status, or "failed: …". Neither is proof of anything."""
        import cvxpy as cp

        options = self.options(accuracy)
        if self.time_option and math.isfinite(left := seconds_left()):
            options[self.time_option] = max(left, 1e-3)
        if max_iterations:
            options[self.iterations_option] = max_iterations
        # OSQP and SCS print even when told not to, and the certificate says more than CVXPY's warnings do.
        quiet = contextlib.redirect_stdout(io.StringIO()) if self.name in ("osqp", "scs") else contextlib.nullcontext()
        with warnings.catch_warnings(), quiet:
            warnings.simplefilter("ignore")
            try:
                problem.solve(solver=self.name.upper(), **options)
            except cp.SolverError as error:
                return (
                    "failed: it lacks a cone that the spec needs"
                    if "cannot solve" in str(error)
                    else "failed numerically"
                )
        return str(problem.status)


CLARABEL = BackEnd(
    "clarabel",
    (1e-12, 1e-12, 1e-10, 1e-8),
    lambda e: {"tol_gap_abs": e, "tol_gap_rel": e, "tol_feas": e, "warm_start": False, "accept_unknown": True},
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
)
ECOS = BackEnd(
    "ecos",
    (1e-10, 1e-11, 1e-8),
    lambda e: {"abstol": e, "reltol": e, "feastol": e, "max_iters": 200},
    None,
    "max_iters",
)
SCS = BackEnd(
    "scs",
    (1e-7, 1e-10, 1e-12),
    lambda e: {"eps_abs": e, "eps_rel": e, "max_iters": 20_000},
    "time_limit_secs",
    "max_iters",
)

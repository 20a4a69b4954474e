"""`fit` and `fit_path`."""

from typing import Any

from rlsspec.clock import OutOfTime, limited_to
from rlsspec.errors import SolverError, SpecError
from rlsspec.fitting.arguments import SpecLike, as_lambdas, bound, settings_for
from rlsspec.fitting.grid import default_grid
from rlsspec.fitting.solving import solve_along, solve_at, warn_if_stopped
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.results.fit import Fit, fit_of
from rlsspec.results.path import Path
from rlsspec.solvers.choice import named
from rlsspec.solvers.driver import Settings


def fit(
    spec: SpecLike,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    solver: Any = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
) -> Fit:
    """Solve a spec, first choosing any value marked `auto` and any in its `grid`.

    X and y default to the spec's `data`, and the last four arguments to its `solver`.
    """
    binding = bound(spec, X, y, sample_weight, offset)
    settings = settings_for(
        binding.spec, solver, tolerance=tolerance, time_limit=time_limit, max_iterations=max_iterations
    )
    return fit_bound(binding, settings)


def fit_bound(binding: Binding, settings: Settings) -> Fit:
    if binding.spec.auto_term is not None or binding.spec.given_grid:
        from rlsspec.fitting.selection.search import select_and_fit

        return select_and_fit(binding, settings)
    outcome = solve_at(binding, strength := binding.strength, settings)
    warn_if_stopped([outcome])
    return fit_of(binding, outcome, strength)


def fit_path(
    spec: SpecLike,
    X: Any = None,
    y: Any = None,
    lambdas: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    solver: Any = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
) -> Path:
    """Solve a spec at each of `lambdas`, for the value marked `auto` or else for its only penalty.

    The default is the spec's own `lambdas`, or 100 values evenly spaced in log from lambda_max downwards.
    """
    binding = bound(spec, X, y, sample_weight, offset)
    spec = binding.spec
    if spec.auto_term is None and len(spec.penalty) != 1:
        raise SpecError(
            f"a path varies one value, and this spec has {len(spec.penalty)} penalties. Write `lambda: auto` in one."
        )
    settings = settings_for(spec, solver, tolerance=tolerance, time_limit=time_limit, max_iterations=max_iterations)
    lambdas = spec.given_lambdas if lambdas is None else lambdas
    with limited_to(settings.time_limit):
        try:
            grid = _grid_for(binding, settings.solver) if lambdas is None else as_lambdas(lambdas)
        except OutOfTime:
            raise SolverError(
                "the time limit passed before lambda_max was found. Raise it, or give `lambdas`."
            ) from None
        outcomes = solve_along(binding, grid.tolist(), settings)
    warn_if_stopped(outcomes)
    return Path(binding, grid, outcomes)


def _grid_for(binding: Binding, name: str) -> Array:
    for solver in named(binding.fixed, name):
        if (grid := solver.own_grid(binding.family([1.0]))) is not None:
            return grid
    return default_grid(binding)

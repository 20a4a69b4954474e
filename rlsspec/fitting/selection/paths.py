"""A path's answers as arrays, with no Fit for each."""

from collections.abc import Sequence

import numpy as np

from rlsspec.fitting.solving import solve_along, solve_at
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding
from rlsspec.problem.units import Units
from rlsspec.solvers.driver import Outcome, Settings

_ENTRIES_A_BATCH = 4_000_000


def solve_candidates(binding: Binding, lambdas: Array, settings: Settings) -> list[Outcome]:
    if binding.spec.auto_term is None:
        return [solve_at(binding, binding.strength, settings)]
    return solve_along(binding, lambdas.tolist(), settings)


def batches(count: int, entries_each: int) -> list[slice]:
    """Runs of a path that are short enough to be held at once."""
    step = max(1, _ENTRIES_A_BATCH // max(entries_each, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def coefs_and_intercepts(outcomes: Sequence[Outcome], units: Units) -> tuple[Array, Array]:
    """Coefficients as (p, values·targets) and intercepts as (values·targets,), in the data's units."""
    pairs = [units.to_data(outcome.answer.coef, outcome.answer.intercept) for outcome in outcomes]
    return np.vstack([coef.T for coef, _ in pairs]).T, np.concatenate([intercept for _, intercept in pairs])

"""The arguments that the public functions share."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rlsspec.data.blocks.pieces import is_partitioned
from rlsspec.data.dataset import Dataset
from rlsspec.errors import SpecError
from rlsspec.fitting.first_fit import with_first_fits
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import Binding, bind, dataset_for
from rlsspec.solvers.driver import Settings
from rlsspec.spec.files import load
from rlsspec.spec.solver_settings import SolverSettings
from rlsspec.spec.spec import Spec
from rlsspec.terms.node import build, given_fields

type SpecLike = Spec | Mapping[str, Any] | str | os.PathLike[str]


def as_spec(spec: SpecLike) -> Spec:
    if isinstance(spec, Spec):
        return spec
    if isinstance(spec, Mapping):
        return build(Spec, spec)
    if isinstance(spec, str | os.PathLike):
        return load(spec)
    raise SpecError(
        f"the first argument must be a Spec, a map of its keys or a file's path, not {type(spec).__name__}."
    )


def with_every_level(spec: Spec) -> Spec:
    """A spec to read the data by, under which no categorical loses its first level."""
    return spec if spec.penalty else spec.model_copy(update={"intercept": False})


def bound(spec: SpecLike, X: Any, y: Any, sample_weight: Any, offset: Any) -> Binding:
    spec = as_spec(spec)
    place = spec.data.file if X is None and y is None and spec.data is not None else X
    # A grid may add the penalty, or take away the intercept, that decides whether the first level can be spared.
    recoded = any(key.lstrip("[.").startswith(("penalty", "intercept")) for key in spec.given_grid or ())
    reading = with_every_level(spec) if recoded else spec
    if is_partitioned(place):
        from rlsspec.problem.streamed.binding import streamed_dataset_for

        return bound_to(spec, streamed_dataset_for(reading, place, y, sample_weight, offset))
    return bound_to(spec, dataset_for(reading, X, y, sample_weight, offset))


def bound_to(spec: Spec, data: Dataset, classes: Array | None = None) -> Binding:
    """Bind a spec, first running any fit that one of its terms starts from."""
    complete = with_first_fits(spec, data, Settings(time_limit=spec.solver.time_limit), classes)
    binding = bind(complete, data, classes)
    return binding if complete is spec else replace(binding, spec=spec)


def settings_for(spec: Spec, solver: Any = None, **overrides: float | None) -> Settings:
    """The spec's `solver:` section, overridden by whichever keywords were given."""
    chosen = spec.solver
    given: dict[str, Any] = {key: value for key, value in overrides.items() if value is not None}
    if solver is not None:
        named = build(SolverSettings, solver)
        given = given_fields(named) | {"type": named.type} | given
    if given:
        chosen = SolverSettings(**given_fields(chosen) | given)
    return Settings(chosen.type, chosen.tolerance, chosen.time_limit, chosen.max_iterations)


def as_lambdas(lambdas: Any) -> Array:
    try:
        values = np.array(lambdas, dtype=float, ndmin=1)
    except TypeError, ValueError:
        values = np.empty(0)
    if values.ndim != 1 or not values.size or not (np.isfinite(values) & (values >= 0)).all():
        raise SpecError(
            "lambdas must be a list of one or more finite numbers, none negative. Omit it for the default grid."
        )
    return values

"""Filling in the first estimates that adaptive penalties are shaped by."""

from dataclasses import replace

from rlsspec.data.dataset import Dataset
from rlsspec.errors import Error
from rlsspec.fitting.scales import coefficient_curvatures
from rlsspec.fitting.solving import warn_if_stopped
from rlsspec.linalg.arrays import Array
from rlsspec.problem.binding import bind
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.driver import Settings, solve
from rlsspec.spec.spec import Spec
from rlsspec.terms.adaptive import Adaptive
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalty import Penalty

# The default ridge, as a share of the loss's own curvature in each coefficient, when there are as many columns as rows.
_LIGHT_RIDGE = 0.01


def with_first_fits(spec: Spec, data: Dataset, settings: Settings, classes: Array | None = None) -> Spec:
    """The spec with numbers for every `initial`. A spec that needs no first fit is returned as it is."""
    penalties = list(spec.penalty)
    for index, term in enumerate(spec.penalty):
        if isinstance(term, Adaptive) and term.needs_first_fit:
            try:
                penalties[index] = term.with_initial(_first_fit(spec, term, data, settings, classes))
            except Error as error:
                error.args = (f"the first fit of penalty[{index}] ({term.type_name}): {error}",)
                raise
    changed = any(new is not old for new, old in zip(penalties, spec.penalty, strict=True))
    return spec.model_copy(update={"penalty": tuple(penalties)}) if changed else spec


def _first_fit(spec: Spec, term: Adaptive, data: Dataset, settings: Settings, classes: Array | None) -> Array:
    """The coefficients, in the data's units, under the same loss and constraints and the `initial` penalty alone."""
    first = spec.model_copy(update={"penalty": (term.initial,) if isinstance(term.initial, Penalty) else ()})
    binding = bind(with_first_fits(first, data, settings, classes), data, classes)
    problem = binding.at(binding.strength) if first.penalty else _with_light_ridge(binding.fixed)
    # A solver named for the spec itself need not take the first fit's penalty.
    outcomes = solve(Family(problem), replace(settings, solver="auto", max_iterations=None))
    warn_if_stopped(outcomes)
    return binding.units.to_data(outcomes[0].answer.coef, outcomes[0].answer.intercept)[0]


def _with_light_ridge(problem: Problem) -> Problem:
    rows, columns = problem.design.observations, problem.design.shape[1]
    curvatures = coefficient_curvatures(problem)
    return problem.plus([Block(ElasticBox(l2=_LIGHT_RIDGE * columns / rows * curvatures), label="the default ridge")])

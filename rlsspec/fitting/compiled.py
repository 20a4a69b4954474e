"""A spec as a plain CVXPY problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.arguments import SpecLike, bound
from rlsspec.linalg.arrays import Expression, reciprocal
from rlsspec.problem.problem import Family
from rlsspec.solvers.conic.solver import why_no_cvxpy_form


@dataclass(frozen=True)
class Compiled:
    problem: Any  # a cvxpy.Problem whose optimal value is the spec's objective
    coef: Expression  # in the data's units, shaped like `Fit.coef`
    intercept: Expression


def to_cvxpy(spec: SpecLike, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Compiled:
    import cvxpy as cp

    from rlsspec.solvers.conic.program import Program

    binding = bound(spec, X, y, sample_weight, offset)
    problem, units = binding.at(binding.strength), binding.units
    if reason := why_no_cvxpy_form(problem):
        raise SpecError(f"CVXPY {reason}. Use fit instead.")
    program = Program(Family(problem), reusable=False)
    coef = program.coef
    if units.scale is not None:
        resting, _ = units.to_data(np.zeros(problem.coef_shape), np.zeros(problem.targets))
        factors = reciprocal(units.scale) * np.ones(problem.coef_shape)
        coef = cp.multiply(factors, coef) + np.where(units.scale > 0, 0.0, resting)
    intercept = program.intercept + units.level - (0 if units.mean is None else units.mean @ coef)
    if binding.targets.flat:
        coef, intercept = coef[:, 0], intercept[0]
    return Compiled(program.problem, coef, intercept)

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
    from rlsspec.solvers.kernel.factor import FactorForm, why_no_factor_form

    binding = bound(spec, X, y, sample_weight, offset)
    problem, units = binding.at(binding.strength), binding.units
    if reason := (why_no_factor_form if problem.design.is_kernel else why_no_cvxpy_form)(problem):
        raise SpecError(f"CVXPY {reason}. Use fit instead.")
    form = FactorForm(Family(problem)) if problem.design.is_kernel else None
    program = Program(Family(problem) if form is None else form.family, reusable=False)
    coef, intercept = program.coef, program.intercept
    if form is not None:
        coef, intercept = form.lift @ coef, intercept - form.mean @ coef
    if units.scale is not None:
        resting, _ = units.to_data(np.zeros(problem.coef_shape), np.zeros(problem.targets))
        factors = reciprocal(units.scale) * np.ones(problem.coef_shape)
        coef = cp.multiply(factors, coef) + np.where(units.scale > 0, 0.0, resting)
    intercept = intercept + units.level - (0 if units.mean is None else units.mean @ coef)
    if (basis := units.basis) is not None:
        coef = basis.embedding @ (coef if basis.lift is None else basis.lift @ coef)
    if binding.targets.flat:
        coef, intercept = coef[:, 0], intercept[0]
    return Compiled(program.problem, coef, intercept)

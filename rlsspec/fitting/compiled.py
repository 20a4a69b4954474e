"""A spec as a plain CVXPY problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.arguments import SpecLike, bound
from rlsspec.linalg.arrays import Expression, reciprocal
from rlsspec.problem.problem import Family, Problem
from rlsspec.problem.units import Units
from rlsspec.solvers.conic.solver import why_no_cvxpy_form


@dataclass(frozen=True)
class Compiled:
    problem: Any  # a cvxpy.Problem whose optimal value is the spec's objective
    coef: Expression  # in the data's units, shaped like `Fit.coef`
    intercept: Expression


def _compiled(problem: Problem) -> tuple[Any, Expression, Expression]:
    """The CVXPY problem, and the coefficients and intercept in the solvers' coordinates."""
    from rlsspec.solvers.conic.program import Program
    from rlsspec.solvers.kernel.factor import FactorForm, why_no_factor_form
    from rlsspec.solvers.subsets.mixed_integer import mixed_integer_program, why_no_mixed_form
    from rlsspec.solvers.subsets.switches import count_blocks

    is_kernel, is_mixed = problem.design.is_kernel, bool(count_blocks(problem))
    if reason := (why_no_factor_form if is_kernel else why_no_mixed_form if is_mixed else why_no_cvxpy_form)(problem):
        raise SpecError(f"CVXPY {reason}. Use fit instead.")
    if is_kernel:
        form = FactorForm(Family(problem))
        linear = Program(form.family, reusable=False)
        return linear.problem, form.lift @ linear.coef, linear.intercept - form.mean @ linear.coef
    program = mixed_integer_program(problem) if is_mixed else Program(Family(problem), reusable=False)
    return program.problem, program.coef, program.intercept


def in_data_units(coef: Expression, intercept: Expression, units: Units) -> tuple[Expression, Expression]:
    """`Units.to_data`, for CVXPY expressions."""
    import cvxpy as cp

    if units.scale is not None:
        resting, _ = units.to_data(np.zeros(coef.shape), np.zeros(coef.shape[1]))
        coef = cp.multiply(reciprocal(units.scale) * np.ones(coef.shape), coef) + np.where(
            units.scale > 0, 0.0, resting
        )
    intercept = intercept + units.level - (0 if units.mean is None else units.mean @ coef)
    if (basis := units.basis) is not None:
        coef = basis.embedding @ (coef if basis.lift is None else basis.lift @ coef)
    return coef, intercept


def to_cvxpy(spec: SpecLike, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Compiled:
    binding = bound(spec, X, y, sample_weight, offset)
    program, coef, intercept = _compiled(binding.at(binding.strength))
    coef, intercept = in_data_units(coef, intercept, binding.units)
    if binding.targets.flat:
        coef, intercept = coef[:, 0], intercept[0]
    return Compiled(program, coef, intercept)

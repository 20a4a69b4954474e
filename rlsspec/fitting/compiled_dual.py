"""The dual of an SVM, SVR or LapSVM, as a plain CVXPY problem."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlsspec.errors import SolverError, SpecError
from rlsspec.fitting.arguments import SpecLike, as_spec, bound_to
from rlsspec.fitting.compiled import in_data_units
from rlsspec.fitting.intercept import central_intercept
from rlsspec.fitting.selection.rows import scored_rows
from rlsspec.linalg.arrays import Array, Expression, Indices
from rlsspec.problem.binding import dataset_for


@dataclass(frozen=True)
class CompiledDual:
    problem: Any  # a cvxpy.Problem whose maximum is the minimum of the spec's objective
    dual: Expression  # its variable, (labelled rows, targets); for an SVM, the label times alpha
    rows: Indices  # where those rows are in the data
    coef: Expression  # in the data's units, shaped like `Fit.coef`
    _intercept: Callable[[], float | Array] = field(repr=False)

    @property
    def intercept(self) -> float | Array:
        """Once the problem is solved. It comes from the multiplier of the constraint that the duals sum to 0."""
        if self.dual.value is None:
            raise SolverError("the dual has no solution yet, and so no intercept. Call problem.solve() first.")
        return self._intercept()


def to_cvxpy_dual(
    spec: SpecLike, X: Any = None, y: Any = None, sample_weight: Any = None, offset: Any = None
) -> CompiledDual:
    """The dual of a hinge, epsilon_insensitive, absolute or quantile loss under a ridge and any graph terms."""
    from rlsspec.solvers.kernel.dual_form import dual_form
    from rlsspec.solvers.kernel.dual_qp import DualProgram, why_no_dual_qp

    spec = as_spec(spec)
    data = dataset_for(spec, X, y, sample_weight, offset)
    binding = bound_to(spec, data)
    problem, units, flat = binding.at(binding.strength), binding.units, binding.targets.flat
    if reason := why_no_dual_qp(problem):
        raise SpecError(f"the dual {reason}. Use to_cvxpy for the primal.")
    form = dual_form(problem)
    program = DualProgram(form, scaled=False)
    coef, _ = in_data_units(form.lift() @ program.variable, 0.0, units)

    def intercept() -> float | Array:
        working, level = form.coef(program.variable.value), np.zeros(problem.targets)
        if problem.intercept:
            level = np.ravel(program.problem.constraints[-1].dual_value) / form.ridge
            level = central_intercept(problem, working, level if form.shift is None else level + form.shift @ working)
        level = units.to_data(working, level)[1]
        return float(level[0]) if flat else level

    return CompiledDual(program.problem, program.variable, scored_rows(data), coef[:, 0] if flat else coef, intercept)

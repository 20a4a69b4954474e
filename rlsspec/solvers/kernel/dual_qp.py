"""The dual as a quadratic program in CVXPY, solved by OSQP."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.problem.problem import Problem
from rlsspec.solvers.conic.back_ends import ONE_AT_A_TIME, OSQP
from rlsspec.solvers.kernel.dual import submit_points
from rlsspec.solvers.kernel.dual_face import finish
from rlsspec.solvers.kernel.dual_form import DualForm, dual_form, why_no_dual
from rlsspec.solvers.kernel.dual_point import DualPoint
from rlsspec.solvers.kernel.parts import row_weights
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver, SolverFailure

_MOST_KERNEL_ROWS, _MOST_LINEAR_ROWS, _MOST_ROWS_UNASKED = 6000, 50_000, 1500
_ATTEMPTS = ((1e-5, 2000), (1e-8, 20_000))  # OSQP's accuracy and iterations: it need only come near the support
_POLISH_BUDGET = 3e10


def why_no_dual_qp(problem: Problem) -> str | None:
    rows = np.count_nonzero(row_weights(problem))
    most = _MOST_KERNEL_ROWS if problem.design.is_kernel else _MOST_LINEAR_ROWS
    return why_no_dual(problem) or (f"takes at most {most:,} labelled rows, not {rows:,}" if rows > most else None)


class DualProgram:
    """The maximum is the primal's minimum, and the variable is a itself, unless they are `scaled` to be near 1."""

    def __init__(self, form: DualForm, scaled: bool) -> None:
        import cvxpy as cp

        duals, first = form.duals, form.duals[0]
        kink, lower, upper = map(np.column_stack, zip(*((d.kink, d.lower, d.upper) for d in duals), strict=True))
        output = form.problem.unit if scaled else 1.0
        self.unit = min(float((upper - lower).max()), output / (form.largest or 1.0)) if scaled else 1.0
        self.variable = a = cp.Variable(kink.shape, name="dual")
        # quad_form rejects Gram matrices that round-off has left with a negative eigenvalue.
        root = form.factor().T * (self.unit / output) ** 0.5
        value = cp.sum(cp.multiply(kink / output, a)) - cp.sum_squares(root @ a) / 2
        if first.epsilon:
            value -= first.epsilon / output * cp.sum(cp.abs(a))
        constraints = [a >= lower / self.unit, a <= upper / self.unit, cp.sum(a, axis=0) == 0]
        objective = cp.Maximize(value if scaled else form.ridge * value)
        self.problem = cp.Problem(objective, constraints if first.balanced else constraints[:2])


class DualQp(Solver):
    through_cvxpy = True

    def refusal(self, problem: Problem) -> str | None:
        return why_no_dual_qp(problem)

    def suits(self, problem: Problem) -> bool:
        return bool(np.count_nonzero(row_weights(problem)) <= _MOST_ROWS_UNASKED)

    def run(self, referee: Referee) -> None:
        form: DualForm | None = None
        for index in referee.pending:
            check_clock()
            form = dual_form(referee.problem(index), form)
            self._solve(referee, index, form)

    def _solve(self, referee: Referee, index: int, form: DualForm) -> None:
        with ONE_AT_A_TIME:
            program = DualProgram(form, scaled=True)
        for accuracy, iterations in _ATTEMPTS:
            with ONE_AT_A_TIME:
                status = OSQP.solve(program.problem, accuracy, referee.max_iterations or iterations)
            if (values := program.variable.value) is None or not np.isfinite(values).all():
                check_clock()
                raise SolverFailure(f"got no answer from OSQP ({status})")
            points = [DualPoint(dual) for dual in form.duals]
            for point, a in zip(points, program.unit * values.T, strict=True):
                point.restart(a, snap=10 * accuracy)
            referee.submit(index, next(form.candidates(points)))
            for point in points:
                finish(point, _POLISH_BUDGET)
            if submit_points(referee, index, form, points):
                return


class LinearDualQp(DualQp):
    """The same for a linear model, where it comes after every faster route."""

"""A mixed-integer program handed to SCIP.

CVXPY's own interface to SCIP passes neither exponential cones nor SOS1 constraints, so the conic data is passed here.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cvxpy as cp
import numpy as np
import pyscipopt as scip

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.solvers.solver import SolverFailure
from rlsspec.solvers.subsets.program import MixedProgram

_FEASIBILITY = 1e-7


@contextmanager
def _failures_reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error) is not Exception:  # pyscipopt raises nothing more specific
            raise
        raise SolverFailure(f"failed numerically ({error})") from None


class ScipModel:
    """Minimises the objective divided by `scale`."""

    def __init__(self, program: MixedProgram, labels: Indices, scale: float) -> None:
        height = cp.Variable()  # an epigraph, since SCIP's bound would omit the objective's constant
        problem = cp.Problem(
            cp.Minimize(height), [*program.problem.constraints, program.problem.objective.expr / scale <= height]
        )
        data = problem.get_problem_data(cp.CLARABEL)[0]
        if data["dims"].psd or data["dims"].p3d or data["dims"].pnd:
            raise SolverFailure("lacks the semidefinite or power cones that this spec needs; use branch_and_bound")
        self._scale, self._model = scale, scip.Model()
        with _failures_reported():
            self._build(data, program, labels, height)

    def _build(self, data: dict[str, Any], program: MixedProgram, labels: Indices, height: cp.Variable) -> None:
        model, starts = self._model, data["param_prob"].var_id_to_col
        model.hideOutput()
        model.setParam("numerics/feastol", _FEASIBILITY)
        model.setParam("nlp/disable", True)  # its heuristics are slow, and each subset is refitted anyway
        binary = range(starts[program.on.id], starts[program.on.id] + program.on.size)
        x = [model.addVar(vtype="B") if k in binary else model.addVar(lb=None) for k in range(len(data["c"]))]
        self._on = [x[k] for k in binary]
        self._add_cones(data, x)
        rows, targets = program.scaled_coef.shape
        for entry in program.unlimited:  # SOS1 needs no big-M: the entry or its switch's complement is 0
            for switch in labels[labels[:, entry] >= 0, entry]:
                w = x[starts[program.scaled_coef.id] + entry // targets + rows * (entry % targets)]
                model.addConsSOS1([w, self._named(1 - self._on[switch], 0.0)])
        model.setObjective(x[starts[height.id]])

    def _named(self, expression: Any, least: float | None = None) -> Any:
        variable = self._model.addVar(lb=least)
        self._model.addCons(variable == expression)
        return variable

    def _add_cones(self, data: dict[str, Any], x: list[Any]) -> None:
        """b − Ax lies in the zero, non-negative, second-order and exponential cones, in that order."""
        model, dims, A = self._model, data["dims"], data["A"].tocsr()
        A.eliminate_zeros()
        slacks = (
            b - scip.quicksum(a * x[k] for a, k in zip(A.data[i:j].tolist(), A.indices[i:j], strict=True))
            for b, i, j in zip(data["b"].tolist(), A.indptr, A.indptr[1:], strict=False)
        )
        for _ in range(dims.zero):
            model.addCons(next(slacks) == 0)
        for _ in range(dims.nonneg):
            model.addCons(next(slacks) >= 0)
        for size in dims.soc:
            # One small cone for each entry makes the linear outer approximation converge in far fewer cuts.
            top, shares = self._named(next(slacks), 0.0), [model.addVar() for _ in range(size - 1)]
            for share in shares:
                side = self._named(next(slacks))
                model.addCons(side * side <= share * top)
            model.addCons(scip.quicksum(shares) <= top)
        for _ in range(dims.exp):
            power, middle, top = next(slacks), next(slacks), next(slacks)
            if middle.degree() > 0 or (constant := sum(middle.terms.values())) <= 0:
                raise SolverFailure("lacks the general exponential cones that this spec needs; use branch_and_bound")
            model.addCons(constant * scip.exp(self._named(power / constant)) <= self._named(top, 0.0))

    def exclude(self, on: Array, with_subsets: bool) -> None:
        """Rule out a subset that has been refitted exactly, and perhaps all those within it."""
        self._model.freeTransform()
        changes = (1 - z if is_on else z for z, is_on in zip(self._on, on, strict=True) if not (is_on and with_subsets))
        self._model.addCons(scip.quicksum(changes) >= 1)

    def solve(self, cutoff: float) -> tuple[str, float, Array | None, int]:
        """SCIP's status, its bound, the switches of its best point below the cutoff, and its count of nodes."""
        model = self._model
        if math.isfinite(left := seconds_left()):
            model.setParam("limits/time", max(left, 1e-3))
        if cutoff < math.inf:
            model.setObjlimit(cutoff / self._scale)
        with _failures_reported():
            model.optimize()
        status, bound = str(model.getStatus()), model.getDualbound()
        if status == "infeasible":
            return status, cutoff, None, model.getNNodes()
        on = np.array([model.getVal(z) > 0.5 for z in self._on]) if model.getNSols() else None
        return status, -math.inf if model.isInfinity(abs(bound)) else bound * self._scale, on, model.getNNodes()

"""The mixed-integer route: the compiled problem, solved by SCIP."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from rlsspec.clock import OutOfTime
from rlsspec.errors import SpecError
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.problem.problem import Problem
from rlsspec.solvers.conic.solver import why_no_cvxpy_form
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver, SolverFailure
from rlsspec.solvers.subsets.branch_and_bound import follow
from rlsspec.solvers.subsets.convex_tree import convex_tree
from rlsspec.solvers.subsets.search import Search, run_searches
from rlsspec.solvers.subsets.squares import triangle
from rlsspec.solvers.subsets.stepwise import seed
from rlsspec.solvers.subsets.switches import why_not_subsets, without_counts
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.quadratic import Quadratic

if TYPE_CHECKING:
    from rlsspec.solvers.subsets.program import MixedProgram

_LEAST_SCALE = 1e-6  # of the loss at 0


def why_no_mixed_form(problem: Problem) -> str | None:
    return why_not_subsets(problem) or why_no_cvxpy_form(without_counts(problem))


def _with_fewer_rows(problem: Problem) -> Problem:
    """SCIP's time grows with the size of each cone, so a squared loss is reduced to a triangle."""
    if not isinstance(problem.loss, Quadratic) or any(block.on_predictions for block in problem.blocks):
        return problem
    factor, z = triangle(replace(problem, box=ElasticBox(), blocks=()))
    weights = np.full((1, 1), 1 / len(z))  # so that rows keep the size of predictions
    design, loss = MatrixDesign(factor * len(z) ** 0.5), Quadratic(weights, z * len(z) ** 0.5)
    return replace(problem, design=design, loss=loss, intercept=False)


def _scip_steps(search: Search) -> Iterator[None]:
    """SCIP's tolerances let a switch that is off leak. So each subset it proposes is refitted, and then ruled out."""
    from rlsspec.solvers.subsets.program import MixedProgram
    from rlsspec.solvers.subsets.scip_model import ScipModel

    convex, switches = _with_fewer_rows(search.convex), search.switches
    for at in search.open:
        natural, value = search.convex.loss_at_zero or 1.0, abs(float(search.values[at]))
        scale = max(value, _LEAST_SCALE * natural) if value < math.inf else natural
        model = ScipModel(MixedProgram(search, at, convex, boolean=False), switches.labels, scale)
        search.evidence, ruled_out = "reported", math.inf
        while at in search.open:
            # A little above the incumbent, so that SCIP's own round-off cannot hide a better subset.
            status, bound, on, nodes = model.solve(float(search.values[at]) + 10 * search.tolerance * scale)
            search.nodes += nodes
            search.raise_bound(at, min(bound, ruled_out, float(search.values[at])))
            if on is not None:
                fit = search.restriction.fit(switches.allowed(on), bounded=True)
                search.keep(fit)
            if status in ("timelimit", "userinterrupt"):
                raise OutOfTime if status == "timelimit" else KeyboardInterrupt
            if status not in ("optimal", "infeasible"):
                raise SolverFailure(f"failed, with SCIP's status {status!r}")
            yield
            if on is None:
                break
            ruled_out = min(ruled_out, fit.bound.value + float(switches.prices[at] @ on))
            model.exclude(on, with_subsets=not switches.prices[at].any())


class Scip(Solver):
    default_tolerance, through_cvxpy = 1e-6, True

    def refusal(self, problem: Problem) -> str | None:
        if (reason := why_no_mixed_form(problem)) or find_spec("pyscipopt") is not None:
            return reason
        return "is not installed (pip install pyscipopt)"

    def suits(self, problem: Problem) -> bool:
        return False

    def run(self, referee: Referee) -> None:
        run_searches(referee, [seed, partial(self._prove, referee)])

    def _prove(self, referee: Referee, search: Search) -> None:
        follow(_scip_steps(search), search, referee)


class MixedInteger(Scip):
    """SCIP, and where it lacks a cone or fails, a tree whose nodes are convex fits."""

    def refusal(self, problem: Problem) -> str | None:
        return why_no_mixed_form(problem)

    def speaks_for(self, problem: Problem) -> bool:
        return not problem.convex

    def _prove(self, referee: Referee, search: Search) -> None:
        if find_spec("pyscipopt") is not None:
            with suppress(SolverFailure):
                super()._prove(referee, search)
        follow(convex_tree(search), search, referee)


def mixed_integer_program(problem: Problem) -> MixedProgram:
    """The problem for `to_cvxpy`. Raises where no valid big-M exists."""
    from rlsspec.solvers.subsets.program import MixedProgram

    search = Search([problem], Scip.default_tolerance, "cvxpy")
    seed(search)
    program = MixedProgram(search, 0, search.convex)
    if len(program.unlimited):
        known = search.values[0] < math.inf
        cause = "the data sets none" if known else "no feasible subset is known to derive one from"
        raise SpecError(
            f"a mixed-integer form needs a limit on each counted coefficient, and {cause}. "
            "Add `bounds` with both ends, or a ridge; or use fit, which needs neither."
        )
    return program

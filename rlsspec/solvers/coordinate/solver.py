"""The routes that go by the name coordinate_descent."""

from dataclasses import replace
from functools import partial

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import OutOfTime, check_clock
from rlsspec.linalg.threads import run_until_one_fails, workers
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.coordinate.splitting import Splitting, why_not_separable
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.least_squares import smooth_gradient
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.folded_concave import FoldedConcave

_LEAD_IN_STEP = 0.93  # each lambda of a lead-in, as a share of the one before
_LONGEST_LEAD_IN = 100
_STRIDE = 10
_FIRST_STRETCH = 0.9  # of a path, which costs about as much as the rest with its larger supports


class CoordinateDescent(Solver):
    """A smooth loss under penalties that split by coefficient or by disjoint group."""

    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        loss = problem.loss
        if not (loss.convex and loss.can("gradient") and (loss.can("curvature") or loss.elementwise)):
            return f"needs a smooth loss; {problem.loss_label} is not one"
        return why_not_separable(problem)

    def run(self, referee: Referee) -> None:
        pending = referee.pending
        if len(stretches := _stretches(pending, referee.first)) > 1:
            with workers(len(stretches)) as (pool, _):
                if pool is not None:
                    ways = [None, *(_strides_to(referee.family, stretch[0]) for stretch in stretches[1:])]
                    walks = [partial(self._walk, referee, *pair) for pair in zip(stretches, ways, strict=True)]
                    run_until_one_fails(pool, walks)
                    return
        self._walk(referee, pending, _lead_in(referee.problem(pending[0])))

    def _walk(self, referee: Referee, pending: list[int], lead_in: Family | None) -> None:
        problem = referee.problem(pending[0])
        method = WorkingSetMethod(referee, problem, problem.start())
        if lead_in is not None:
            on_the_way = method.referee = Referee(lead_in, referee.tolerance, referee.max_iterations)
            on_the_way.solver = referee.solver
            try:
                method.run(on_the_way.pending, problem)
                check_clock()
            except OutOfTime:
                if reached := next(filter(None, reversed(on_the_way.answers)), None):
                    referee.submit(pending[0], Candidate(reached.coef, reached.intercept))
                raise
            method.referee = referee
        method.run(pending, problem)


def _stretches(pending: list[int], problem: Problem) -> list[list[int]]:
    """A path over groups, cut in two. Its time goes to sweeps, which run without the GIL and can start anywhere."""
    rows, columns = problem.design.shape
    if len(pending) < 30 or rows * columns < 500_000 or not (Splitting(problem).grouped and problem.has_certificate):
        return [pending]
    cut = int(_FIRST_STRETCH * len(pending))
    return [pending[:cut], pending[cut:]]


def _strides_to(family: Family, index: int) -> Family:
    """A few of the lambdas that another thread is solving, as a way down to this one."""
    return replace(family, strengths=family.strengths[index - _STRIDE :: -_STRIDE][::-1])


def _lead_in(problem: Problem) -> Family | None:
    """The path from lambda_max down to a concave penalty's lambda. It leads to a better minimum than a cold start."""
    if not problem.blocks or not isinstance(function := problem.blocks[0].function, FoldedConcave):
        return None
    top = function.entry_strength(smooth_gradient(problem, problem.start()), Splitting(problem).curvatures)
    if not 1 / _LEAD_IN_STEP < top < np.inf:
        return None
    count = min(_LONGEST_LEAD_IN, int(np.ceil(np.log(top) / -np.log(_LEAD_IN_STEP))))
    return Family(replace(problem, blocks=()), problem.blocks, tuple(np.geomspace(top, 1.0, count + 1)[1:-1].tolist()))

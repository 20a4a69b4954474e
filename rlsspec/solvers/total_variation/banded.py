"""Trend filtering of any order, with weights and gaps."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.differences import Differences
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.total_variation.signal import signal_candidate, weighted_signal, why_not_denoising
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.chain import has_exact_step, is_l1


class BandedNewton(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if reason := why_not_denoising(problem):
            return reason
        block = problem.blocks[0]
        if not (isinstance(block.operator, Differences) and is_l1(block.function) and has_exact_step(block.function)):
            return f"needs tv or generalized_lasso, unlike {block.label}"
        if problem.box.has_l1 or problem.box.has_bounds:
            return "takes a ridge beside the tv, but no lasso or bounds"
        return None

    def run(self, referee: Referee) -> None:
        from rlsspec.solvers.total_variation.knots import KnotSearch, Trend

        trends: list[Trend | None] = [None] * referee.first.targets
        for index in referee.pending:
            check_clock()
            problem = referee.problem(index)
            (y, weights), block = weighted_signal(problem), problem.blocks[0]
            assert isinstance(block.operator, Differences) and isinstance(block.function, ElasticBox)
            order, lam = block.operator.order, float(block.function.l1.item())
            searches = [KnotSearch(column[:, None], weights, order, lam) for column in y.T]
            found = [s.best(last, referee.max_iterations) for s, last in zip(searches, trends, strict=True)]
            u, trends = np.hstack([trend.u for trend in found]), list(found)
            exact = np.hstack([search.on_lattice(trend) for search, trend in zip(searches, found, strict=True)])
            referee.submit(index, signal_candidate(exact, u))
            if not referee.certified[index]:
                referee.submit(index, signal_candidate(np.hstack([trend.w for trend in found]), u))
        if referee.pending:
            check_clock()

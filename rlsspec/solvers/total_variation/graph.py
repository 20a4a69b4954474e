"""Total variation over a graph with no gaps, without factorising anything."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.graph_differences import GraphDifferences
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.total_variation.ascent import ascend
from rlsspec.solvers.total_variation.signal import weighted_signal, why_box_cannot_follow, why_not_denoising
from rlsspec.terms.functions.chain import is_l1


class _EdgeSteps:
    def __init__(self, graph: GraphDifferences) -> None:
        from rlsspec.solvers.total_variation.edge_kernel import edge_step

        self._kernel, self._tails, self._heads = edge_step, *(end.astype(np.uint32) for end in graph.ends)
        self._degrees = np.bincount(np.concatenate(graph.ends), minlength=graph.size)
        self._u, self._limits = np.zeros(graph.rows), np.ones(graph.rows)

    def begin(self, y: Array, weights: Array, limits: Array) -> None:
        self._y, self._give = (y - y.mean()).ravel(), np.ones(len(y)) / weights[:, 0]
        load = self._degrees * self._give
        self._steps = 1 / (load[self._tails] + load[self._heads])
        earlier, self._limits = self._limits, limits[:, 0] + np.zeros_like(self._u)
        self._u *= np.minimum(self._limits / earlier, 1.0)
        self._move, self._age = np.zeros_like(self._u), 0

    def step(self) -> None:
        edges = self._tails, self._heads, self._steps, self._limits
        self._age = self._kernel(self._y, self._give, *edges, self._u, self._move, self._age)

    def duals(self) -> tuple[Array, Array]:
        return self._u[:, None].copy(), (self._u / self._limits).astype(np.int8)


class GraphDenoising(Solver):
    def refusal(self, problem: Problem) -> str | None:
        if reason := why_not_denoising(problem):
            return reason
        block = problem.blocks[0]
        if not (isinstance(block.operator, GraphDifferences) and is_l1(block.function)):
            return f"needs tv over edges, unlike {block.label}"
        if not weighted_signal(problem)[1].all():
            return "needs a signal with no gaps"
        return why_box_cannot_follow(problem)

    def run(self, referee: Referee) -> None:
        graph = referee.first.blocks[0].operator
        assert isinstance(graph, GraphDifferences)
        ascents = [_EdgeSteps(graph) for _ in range(referee.first.targets)]
        # On long thin graphs the steps are slow and a factorisation is cheap, so `auto` moves on sooner.
        ascend(referee, graph, ascents, first_check=60, most_steps=5000 if referee.automatic else 100_000)

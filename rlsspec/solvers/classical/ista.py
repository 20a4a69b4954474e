"""Proximal gradient descent: x ← prox(x − t·∇f(x)), with t found by backtracking."""

from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.composite import Composite, why_not_composite
from rlsspec.solvers.classical.loop import Iterative, Run


class Ista(Iterative):
    def refusal(self, problem: Problem) -> str | None:
        return why_not_composite(problem)

    def minimise(self, run: Run) -> None:
        composite = Composite(run.problem)
        composite.lipschitz = run.memory.get("lipschitz", 1.0)
        point = composite.descend(composite.at(run.start))
        while run.continues(composite.report):
            point = composite.descend(point)
        run.memory["lipschitz"] = composite.lipschitz

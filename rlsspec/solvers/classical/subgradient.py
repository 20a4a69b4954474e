"""The projected subgradient method, with steps of length r/√k. Its answer is the average of the recent iterates.

The error falls only as 1/√k, so it seldom reaches a tight tolerance unless the polish finds the right support.
"""

from dataclasses import replace

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, norm
from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.composite import why_not_convex
from rlsspec.solvers.classical.loop import Iterative, Run
from rlsspec.solvers.classical.stack import Stack, candidate_at
from rlsspec.solvers.proximal import JointProx, why_no_joint_prox
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block

_REACH = 0.1  # the first step's length, relative to the size of x


def _constraints_of(problem: Problem) -> Problem:
    constraints = tuple(block for block in problem.blocks if block.function.is_constraint)
    return replace(problem, box=ElasticBox(lower=problem.box.lower, upper=problem.box.upper), blocks=constraints)


class Subgradient(Iterative):
    default_iterations = 10_000

    def refusal(self, problem: Problem) -> str | None:
        if reason := why_not_convex(problem):
            return reason
        for term in problem.terms:
            function = term.function
            if not (function.is_constraint or function.can("subgradient") or function.can("gradient")):
                return f"needs a subgradient of every term; {term.label} has none"
        return why_no_joint_prox(_constraints_of(problem))

    def minimise(self, run: Run) -> None:
        problem, x = run.problem, run.start
        costs = [term for term in problem.terms if not term.function.is_constraint]
        stack = Stack(problem, [*costs, Block(problem.box)])
        project = JointProx(_constraints_of(problem))
        metric = np.vstack([project.metric(stack.stiffness[:-1]), stack.stiffness[-1:]])
        root, recent = np.sqrt(metric), _Average(stack)
        while True:
            slopes = [term.function.subgradient(z) for term, z in zip(stack.terms, stack.apply(x), strict=True)]
            direction = stack.adjoint(slopes)
            # Near a smooth minimum the subgradient vanishes, and scaling it up to full length would only overshoot.
            size = stack.size(x)
            steps = _REACH * size / (run.iteration + 1) ** 0.5 / max(norm(direction / root), 1e-3 * size) / metric
            x = x - steps * direction
            x[:-1] = project(x[:-1], steps[:-1])
            recent.add([x, *slopes])
            if not run.continues(recent.report):
                return


class _Average:
    """Of x and of each term's subgradients, since the last report. The latter tend to the duals."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._sums: list[Array] = []
        self._count = 0

    def add(self, values: list[Array]) -> None:
        self._sums = [a + b for a, b in zip(self._sums, values, strict=True)] if self._count else values
        self._count += 1

    def report(self) -> tuple[Candidate, float]:
        x, *slopes = (total / self._count for total in self._sums)
        problem, remaining, self._count = self._stack.problem, iter(slopes), 0
        x[:-1] = problem.box.clip(x[:-1])
        duals = [None if term.function.is_constraint else next(remaining) for term in problem.terms]
        return candidate_at(x, duals), np.inf  # the method has no test of convergence

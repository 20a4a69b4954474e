"""The alternating direction method of multipliers, for min Σ f_k(z_k) subject to A_k x = z_k.

Sums of squares stay in the x-step, which is a linear system. Every other term gets its own z, dual u and penalty ρ.
"""

from typing import ClassVar

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, norm
from rlsspec.linalg.operator import Selection
from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.loop import Iterative, Run
from rlsspec.solvers.classical.normal_system import NormalSystem
from rlsspec.solvers.classical.split import Split
from rlsspec.solvers.classical.stack import Stack
from rlsspec.solvers.proximal import is_smooth
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.quadratic import Quadratic


class Admm(Iterative):
    relaxation: ClassVar[float] = 1.6

    def refusal(self, problem: Problem) -> str | None:
        for term in problem.terms:
            if not (term.function.can("prox") or is_smooth(term)):
                return f"needs a prox or a gradient for every term; {term.label} has neither"
        return None

    def suits(self, problem: Problem) -> bool:
        functions = [term.function for term in problem.terms]
        return any(not f.can("cvxpy") or f.cvxpy_entries(problem.coef_shape) for f in functions)

    def lands_on_kinks(self, problem: Problem) -> bool:
        return all(block.picks_rows or isinstance(block.function, Quadratic) for block in problem.blocks)

    def minimise(self, run: Run) -> None:
        problem, x = run.problem, run.start
        stack = Stack(problem, [*problem.terms, *_box_terms(problem.box)])
        arguments = stack.apply(x)
        splits = [Split(stack, term, z) for term, z in zip(stack.terms, arguments, strict=True)]
        for split, before in zip(splits, run.memory.get("splits", ()), strict=False):
            split.resume(before)
        run.memory["splits"] = splits
        system = run.memory.setdefault("system", NormalSystem())
        solve = system.solver(stack, [split.weights for split in splits])
        relaxation, next_tuning = self.relaxation if problem.convex else 1.0, 10
        while True:
            # The augmented Lagrangian is quadratic in x, so one Newton step minimises it.
            x = x - solve(stack.adjoint([split.slope(z) for split, z in zip(splits, arguments, strict=True)]))
            arguments = stack.apply(x)
            for split, z in zip(splits, arguments, strict=True):
                split.update(z, relaxation)
            if not run.continues(lambda x=x: _report(stack, splits, x)):  # type: ignore[misc]
                return
            if run.iteration == next_tuning:  # ever more rarely, as the proofs of convergence require
                next_tuning += max(10, next_tuning // 3)
                for split in splits:
                    split.tune()
                solve = system.solver(stack, [split.weights for split in splits])


def _box_terms(box: ElasticBox) -> list[Block]:
    if box.has_l1 or box.has_bounds:
        return [Block(box)]
    return [Block(Quadratic(box.l2, np.zeros((1, 1))))] if box.has_l2 else []


def _report(stack: Stack, splits: list[Split], x: Array) -> tuple[Candidate, float]:
    """x meets the constraints and has zeros only in the limit, so the answer is taken from the z that copy it."""
    problem, coef = stack.problem, x[:-1].copy()
    copies = [split for split in splits if not split.in_x_step and split.term.picks_rows]
    zero = np.zeros(coef.shape, dtype=bool)
    for split in sorted(copies, key=lambda split: split.term.function.is_constraint):
        operator = split.term.operator
        rows = operator.picked if isinstance(operator, Selection) else np.arange(len(coef))
        coef[rows] = split.z
        np.logical_or.at(zero, rows, split.z == 0)
    coef[zero] = 0.0
    duals = [None if split.in_x_step else split.u for split in splits[: len(problem.terms)]]
    imbalance = stack.residual(x, stack.adjoint([split.dual() for split in splits]))
    mismatch = norm(np.array([split.mismatch() for split in splits])) / stack.size(x)
    return Candidate(problem.box.clip(coef), x[-1], duals), max(imbalance, mismatch)

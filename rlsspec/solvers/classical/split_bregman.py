"""Goldstein and Osher's split Bregman method, for a squared loss with l1-type penalties.

Each iteration solves a least squares problem for x, shrinks d = A·x + b, and adds A·x − d to the Bregman variable b.
That is ADMM without relaxation, with d for z and b for u/ρ.
"""

from rlsspec.problem.problem import Problem
from rlsspec.solvers.classical.admm import Admm
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.quadratic import Quadratic


class SplitBregman(Admm):
    relaxation = 1.0

    def refusal(self, problem: Problem) -> str | None:
        if not isinstance(problem.loss, Quadratic):
            return f"needs a squared loss; {problem.loss_label} is not one"
        for block in problem.blocks:
            if not isinstance(block.function, ElasticBox | GroupNorm | Quadratic):
                return f"needs penalties that are sums of absolute values, norms or squares, unlike {block.label}"
        return None

    def suits(self, problem: Problem) -> bool:
        return False

"""The general route: with K = ΦΦᵀ, a kernel model is a linear model with a ridge, which CVXPY takes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.linalg.definite import eigen_basis
from rlsspec.linalg.graph_root import GraphOnKernel
from rlsspec.linalg.operator import Operator
from rlsspec.problem.layout import centred_design
from rlsspec.problem.problem import Family, Problem
from rlsspec.solvers.conic import solver as conic
from rlsspec.solvers.kernel.newton import KernelNewton
from rlsspec.solvers.kernel.parts import KernelParts, row_weights
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.kernel_norm import KernelNorm

_MOST_ROWS = 6000
_MOST_ROWS_UNASKED, _MOST_ROWS_AFTER_NEWTON = 2500, 400


def why_no_factor_form(problem: Problem) -> str | None:
    if (rows := problem.design.shape[0]) > _MOST_ROWS:
        return (
            f"would factor a dense {rows:,} × {rows:,} kernel matrix, and takes at most {_MOST_ROWS:,} rows "
            "unless the model has a `rank`"
        )
    return conic.why_no_cvxpy_form(_less_the_ridge(problem))


def _less_the_ridge(problem: Problem) -> Problem:
    return replace(problem, blocks=tuple(b for b in problem.blocks if not isinstance(b.function, KernelNorm)))


class FactorForm:
    """The same family in z, where w = lift·z and the intercept is less by mean·z."""

    def __init__(self, family: Family) -> None:
        fixed = family.fixed
        self._factor, self.lift = eigen_basis(KernelParts.of(fixed).design.block(slice(None)))
        design, mean = centred_design(self._factor, row_weights(fixed), fixed.intercept)
        self.mean = np.zeros(design.shape[1]) if mean is None else mean
        linear = replace(fixed, design=design, blocks=()).plus(map(self._block, fixed.blocks))
        self.family = Family(linear, tuple(map(self._block, family.varying)), family.strengths)

    def _block(self, block: Block) -> Block:
        if isinstance(block.function, KernelNorm):
            return replace(block, function=ElasticBox(l2=np.full((1, 1), block.function.weight)))
        if isinstance(block.operator, GraphOnKernel):
            operator = Operator(block.operator.root.after(self._factor))
            function = replace(block.function, center=np.zeros((operator.rows, 1)))  # type: ignore[type-var]
            return replace(block, function=function, operator=operator)
        return block

    def lifted(self, problem: Problem, candidate: Candidate, verdict: Verdict) -> list[Candidate]:
        """w from z; then w from the duals, which is 0 off the support vectors and the same for every solver."""
        parts, intercept = KernelParts.of(problem), candidate.intercept - self.mean @ candidate.coef
        if not verdict.duals:
            return [Candidate(self.lift @ candidate.coef, intercept, converged=candidate.converged)]
        given = iter(verdict.duals)
        duals = [None if isinstance(term.function, KernelNorm) else next(given) for term in problem.terms]
        duals = [u if term.on_predictions else None for term, u in zip(problem.terms, duals, strict=True)]
        coefs = [self.lift @ candidate.coef]
        if parts.ridge > 0:
            pull = sum((u for u in duals if u is not None), parts.graph_gradient(self._factor @ candidate.coef))
            coefs.append(np.where(np.abs(pull) > 1e-13 * np.abs(pull).max(), -pull / parts.ridge, 0.0))
        return [Candidate(coef, intercept, duals, candidate.converged) for coef in coefs]


class _Relay(Referee):
    """Judges the factor form, and passes each answer on to be judged against the true kernel."""

    def __init__(self, outer: Referee) -> None:
        self._outer, self._form = outer, FactorForm(outer.family)
        super().__init__(self._form.family, outer.tolerance, outer.max_iterations)
        self.solver, self.certified = outer.solver, list(outer.certified)

    def submit_all(
        self,
        indices: Sequence[int],
        candidates: Sequence[Candidate],
        problems: Sequence[Problem] | None = None,
        iteration: int = 0,
    ) -> list[Verdict]:
        verdicts = super().submit_all(indices, candidates, problems, iteration)
        for index, candidate, verdict in zip(indices, candidates, verdicts, strict=True):
            for lifted in self._form.lifted(self._outer.problem(index), candidate, verdict):
                self._outer.submit(index, lifted, iteration)
        return verdicts


class KernelFactor(Solver):
    through_cvxpy = True
    linear: ClassVar[Solver] = conic.AnyBackEnd()

    def refusal(self, problem: Problem) -> str | None:
        return why_no_factor_form(problem) or self.linear.refusal(_less_the_ridge(problem))

    def suits(self, problem: Problem) -> bool:
        # What Newton's method leaves uncertified is limited by round-off, so a long wait would gain nothing.
        most = _MOST_ROWS_AFTER_NEWTON if KernelNewton().refusal(problem) is None else _MOST_ROWS_UNASKED
        return self.linear.suits(problem) and problem.design.shape[0] <= most

    def run(self, referee: Referee) -> None:
        self.linear.run(_Relay(referee))


class Clarabel(KernelFactor):
    linear = conic.Clarabel()


class Osqp(KernelFactor):
    linear = conic.Osqp()


class Ecos(KernelFactor):
    linear = conic.Ecos()


class Scs(KernelFactor):
    linear = conic.Scs()

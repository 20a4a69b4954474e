from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.errors import InfeasibleError, NoMinimiserError
from rlsspec.problem.problem import Problem
from rlsspec.problem.scales import zero_objective
from rlsspec.solvers.conic.back_ends import CLARABEL, ECOS, ONE_AT_A_TIME, OSQP, SCS, BackEnd
from rlsspec.solvers.polish import polish
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver, SolverFailure

if TYPE_CHECKING:
    from rlsspec.solvers.conic.program import Program


def why_no_cvxpy_form(problem: Problem) -> str | None:
    for term in problem.terms:
        if not term.function.can("cvxpy"):
            return f"needs convex terms with a CVXPY form, unlike {term.label}"
    return None


class AnyBackEnd(Solver):
    name = "cvxpy"
    takes_compressed = True
    back_ends: ClassVar[tuple[BackEnd, ...]] = (CLARABEL, ECOS, SCS)

    def refusal(self, problem: Problem) -> str | None:
        if not any(back_end.installed for back_end in self.back_ends):
            return f"is not installed (pip install {self.back_ends[0].name})"
        return why_no_cvxpy_form(problem)

    def run(self, referee: Referee) -> None:
        with ONE_AT_A_TIME:
            self._run(referee)

    def _run(self, referee: Referee) -> None:
        from rlsspec.solvers.conic.program import Program

        program = Program(referee.family)
        semidefinite = any(term.function.semidefinite for term in referee.first.terms)
        usable = [b for b in self.back_ends if b.installed and not (semidefinite and b is ECOS)]
        statuses = []
        for index in referee.pending:
            for back_end in usable:
                if not _settled(referee, index):
                    statuses.append(_solve(program, back_end, referee, index))
            if (
                (answer := referee.answers[index]) is not None
                and not _settled(referee, index)
                and not referee.max_iterations
            ):
                # The sizes guessed beforehand were far out, so take them from the answer.
                sizes = np.abs(answer.coef).max(axis=1, keepdims=True)
                rescaled = Program(referee.family, units=np.clip(sizes, 1e-6 * program.units, 1e6 * program.units))
                _solve(rescaled, usable[0], referee, index)
        if failures := [status for status in statuses if status.startswith("failed")]:
            raise SolverFailure(failures[0])


def _settled(referee: Referee, index: int) -> bool:
    answer = referee.answers[index]
    if referee.certified[index] or answer is None:
        return referee.certified[index]
    return answer.converged and not all(term.function.can("conjugate") for term in referee.first.terms)


def _solve(program: "Program", back_end: BackEnd, referee: Referee, index: int) -> str:
    problem = referee.problem(index)
    earlier = referee.answers[index] or referee.answers[index - 1]
    at_zero = abs(zero_objective(problem))  # a user's penalty may make it negative or infinite
    scale = natural = at_zero if 0 < at_zero < np.inf else 1.0
    status = ""
    for accuracy in back_end.accuracies:
        check_clock()
        if earlier is not None:
            # A back end's tolerances are absolute below 1, so the objective is brought near 1.
            scale = max(abs(earlier.verdict.objective), 1e-10 * natural)
        program.select(index, scale)
        status = back_end.solve(program.problem, accuracy, referee.max_iterations)
        if (
            status == "infeasible"
            and earlier is None
            and referee.submit(index, Candidate(problem.start(), np.zeros(problem.targets))).violation > 0
            and (labels := [b.label for b in problem.blocks if b.function.is_constraint])
        ):
            together = " and ".join([*labels, *(["the bounds"] if problem.box.has_bounds else [])])
            raise InfeasibleError(
                f"the constraints are infeasible: no coefficients meet {together}. Loosen or remove one."
            )
        if status == "unbounded" and not all(term.function.can("conjugate") for term in problem.terms):
            raise NoMinimiserError(
                "the objective is unbounded below. Add a ridge or bounds, or check the terms' signs."
            )
        if status in ("optimal", "optimal_inaccurate", "user_limit"):
            candidate = program.candidate(converged=status == "optimal")
            polish(referee, index, candidate, referee.submit(index, candidate))
            earlier = referee.answers[index]
            if _settled(referee, index) or referee.max_iterations:
                break
        elif not status.startswith("failed"):
            status = f"failed, calling the problem {status.replace('_', ' ')}"
    return status


class _OneBackEnd(AnyBackEnd):
    def suits(self, problem: Problem) -> bool:
        return False


class Clarabel(_OneBackEnd):
    name, back_ends = "clarabel", (CLARABEL,)


class Osqp(_OneBackEnd):
    name, back_ends = "osqp", (OSQP,)

    def refusal(self, problem: Problem) -> str | None:
        for term in problem.terms:
            if not term.function.piecewise_quadratic:
                return f"needs terms that are linear or quadratic in pieces, unlike {term.label}"
        return super().refusal(problem)


class Ecos(_OneBackEnd):
    name, back_ends = "ecos", (ECOS,)

    def refusal(self, problem: Problem) -> str | None:
        for term in problem.terms:
            if term.function.semidefinite:
                return f"has no semidefinite cone, which {term.label} needs"
        return super().refusal(problem)


class Scs(_OneBackEnd):
    name, back_ends = "scs", (SCS,)

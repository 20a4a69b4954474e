from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.clock import check_clock
from rlsspec.errors import NoMinimiserError
from rlsspec.linalg.arrays import Array
from rlsspec.problem.problem import Problem, infeasible
from rlsspec.problem.scales import least_units, zero_objective
from rlsspec.solvers.conic.back_ends import CLARABEL, ECOS, ONE_AT_A_TIME, OSQP, SCS, BackEnd
from rlsspec.solvers.polish import polish
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver, SolverFailure

if TYPE_CHECKING:
    from rlsspec.solvers.conic.program import Program

_MOST_ENTRIES = 300_000_000


def why_no_cvxpy_form(problem: Problem) -> str | None:
    for term in problem.terms:
        if not term.function.can("cvxpy"):
            return f"needs convex terms with a CVXPY form, unlike {term.label}"
    return None


class AnyBackEnd(Solver):
    takes_compressed = through_cvxpy = True
    back_ends: ClassVar[tuple[BackEnd, ...]] = (CLARABEL, ECOS, SCS)

    def refusal(self, problem: Problem) -> str | None:
        if not any(back_end.installed for back_end in self.back_ends):
            needs = ", which needs a C compiler" if self.back_ends[0] is ECOS else ""
            return f"is not installed (pip install {self.back_ends[0].name}{needs})"
        for block in problem.blocks:
            if block.function.cvxpy_entries(problem.coef_shape) > _MOST_ENTRIES:
                return f"would expand {block.label} past its limit of {_MOST_ENTRIES:,} numbers"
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
                    statuses.append(_solve(program, back_end, referee, index, last_resort=back_end is not usable[0]))
                if back_end is usable[0] and not referee.max_iterations:
                    for units in _other_units(program.units, referee, index):
                        _solve(Program(referee.family, units=units), back_end, referee, index)
        if failures := [status for status in statuses if status.startswith("failed")]:
            raise SolverFailure(failures[0])


def _other_units(guessed: Array, referee: Referee, index: int) -> Iterator[Array]:
    """While the problem is not settled, other sizes for its coefficients, in case those guessed were far out."""
    for from_answer in (True, False, True):
        if _settled(referee, index):
            return
        if from_answer and (answer := referee.answers[index]) is not None:
            sizes = np.abs(answer.coef).max(axis=1, keepdims=True)
            yield np.where(sizes > 0, np.maximum(sizes, 1e-6 * min(guessed.min(), sizes.max())), guessed)
        elif not from_answer:  # a term that links them may hold all to the most delicate
            for block in referee.first.blocks:
                least = least_units(referee.first, block)
                least = np.where(least > 0, least, guessed)
                if (guessed > 100 * least).any() and not _settled(referee, index):
                    yield least


def _settled(referee: Referee, index: int) -> bool:
    answer = referee.answers[index]
    if referee.certified[index] or answer is None:
        return referee.certified[index]
    return answer.converged and not referee.first.has_conjugates


def _solve(program: Program, back_end: BackEnd, referee: Referee, index: int, last_resort: bool = False) -> str:
    problem = referee.problem(index)
    earlier = referee.answers[index] or referee.answers[index - 1]
    at_zero = abs(zero_objective(problem))  # a user's penalty may make it negative or infinite
    scale = natural = at_zero if 0 < at_zero < np.inf else 1.0
    status, origin = "", Candidate(problem.start(), np.zeros(problem.targets))
    for accuracy in back_end.accuracies:
        check_clock()
        if earlier is not None:
            # A back end's tolerances are absolute below 1, so the objective is brought near 1.
            scale = max(abs(earlier.verdict.objective), 1e-10 * natural)
        program.select(index, scale)
        status = back_end.solve(program.problem, accuracy, referee.max_iterations)
        if (
            status == "infeasible"
            and (earlier is None or (not earlier.converged and earlier.verdict.violation > referee.tolerance))
            and referee.submit(index, origin).violation > 0
            and any(block.function.is_constraint for block in problem.blocks)
        ):
            raise infeasible(problem)
        if status == "unbounded" and not problem.has_conjugates:
            raise NoMinimiserError(
                "the objective is unbounded below. Add a ridge or bounds, or check the terms' signs."
            )
        if status in ("optimal", "optimal_inaccurate", "user_limit"):
            candidate = program.candidate(converged=status == "optimal")
            polish(referee, index, candidate, verdict := referee.submit(index, candidate))
            if earlier is None and verdict.objective > 10 * natural and not _settled(referee, index):
                referee.submit(index, origin)  # an answer that bad scaling has spoilt can be worse than none
            earlier = referee.answers[index]
            if _settled(referee, index) or referee.max_iterations:
                break
        elif not status.startswith("failed"):
            status = f"failed, calling the problem {status.replace('_', ' ')}"
        if last_resort and status != "optimal":
            break
    return status


class _OneBackEnd(AnyBackEnd):
    def suits(self, problem: Problem) -> bool:
        return False


class Clarabel(_OneBackEnd):
    back_ends = (CLARABEL,)


class Osqp(_OneBackEnd):
    back_ends = (OSQP,)

    def refusal(self, problem: Problem) -> str | None:
        for term in problem.terms:
            if not term.function.piecewise_quadratic:
                return f"needs terms that are linear or quadratic in pieces, unlike {term.label}"
        return super().refusal(problem)


class Ecos(_OneBackEnd):
    back_ends = (ECOS,)

    def refusal(self, problem: Problem) -> str | None:
        for term in problem.terms:
            if term.function.semidefinite:
                return f"has no semidefinite cone, which {term.label} needs"
        return super().refusal(problem)


class Scs(_OneBackEnd):
    back_ends = (SCS,)

"""Running solvers in turn until every problem of a family is certified, and naming each answer's status."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlsspec.certificate.verdict import DEFAULT_TOLERANCE, Candidate
from rlsspec.clock import OutOfTime, limited_to, unlimited
from rlsspec.errors import SolverError
from rlsspec.problem.compression import compressed
from rlsspec.problem.problem import Family
from rlsspec.solvers.choice import solvers_for
from rlsspec.solvers.referee import Answer, Referee
from rlsspec.solvers.solver import SolverFailure

Status = Literal["optimal", "converged", "stopped", "local"]
OUT_OF_TIME = "the time limit was reached"


@dataclass(frozen=True)
class Settings:
    solver: str = "auto"
    tolerance: float | None = None
    time_limit: float | None = None
    max_iterations: int | None = None


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    status: Status
    tolerance: float
    why_stopped: str | None = None


def solve(family: Family, settings: Settings) -> list[Outcome]:
    tolerance = settings.tolerance or DEFAULT_TOLERANCE
    referee = Referee(family, tolerance, settings.max_iterations, settings.solver == "auto")
    solvers = solvers_for(referee.first, settings.solver)
    solver = next(solvers)
    why_stopped, failures = "the arithmetic or the iteration limit allowed no more", []
    try:
        with limited_to(settings.time_limit), np.errstate(all="ignore"):  # a step that overflows is judged, and lost
            if solver.takes_compressed and (small := compressed(family)) is not family:
                referee = Referee(small, tolerance, settings.max_iterations, referee.automatic)
            while True:
                referee.solver, referee.tolerance = solver.name, settings.tolerance or solver.default_tolerance
                try:
                    solver.run(referee)
                except SolverFailure as failure:
                    failures.append(f"{solver.name} {failure}")
                except MemoryError:
                    failures.append(f"{solver.name} ran out of memory")
                if all(referee.certified) or all(
                    _status(referee, index, solver.heuristic) != "stopped" for index in referee.pending
                ):
                    break
                if (solver_after := next(solvers, None)) is None:
                    break
                solver = solver_after
    except OutOfTime as cause:
        why_stopped, failures = str(cause) or OUT_OF_TIME, []
    referee.recall()
    if failures:
        if not any(referee.answers):
            raise SolverError(
                f"no answer was found: {'; '.join(failures)}. Try another solver, or smaller or rescaled data."
            )
        why_stopped = "; ".join(failures)
    if not all(referee.answers):
        with unlimited():
            _fill_unreached(referee)
    outcomes = []
    for index, answer in enumerate(referee.answers):
        if answer is None:
            raise SolverError("the objective is not finite at any point tried. Rescale the data, or check the offset.")
        status = _status(referee, index, solver.heuristic)
        outcomes.append(Outcome(answer, status, referee.tolerance, why_stopped if status == "stopped" else None))
    return outcomes


def _status(referee: Referee, index: int, heuristic: bool) -> Status:
    answer = referee.answers[index]
    if referee.certified[index]:
        return "optimal"
    if answer is None or not answer.converged or answer.verdict.violation > referee.tolerance:
        return "stopped"
    if heuristic or (not referee.first.convex and answer.verdict.bound.evidence == "none"):
        return "local"
    return "stopped" if referee.first.has_conjugates or not referee.first.convex else "converged"


def _fill_unreached(referee: Referee) -> None:
    """Give each problem that no solver reached the last answer before it, with its true gap."""
    unreached = [index for index, answer in enumerate(referee.answers) if answer is None]
    problem = referee.first
    last = next((answer for answer in reversed(referee.answers[: unreached[0]]) if answer), None)
    candidate = Candidate(last.coef, last.intercept) if last else Candidate(problem.start(), np.zeros(problem.targets))
    for start in range(0, len(unreached), referee.batch_size):
        batch = unreached[start : start + referee.batch_size]
        referee.submit_all(batch, [candidate] * len(batch))

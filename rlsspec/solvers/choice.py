"""Which solver takes a problem."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from rlsspec.errors import SolverError, suggestion
from rlsspec.problem.problem import Problem
from rlsspec.solvers.solver import Solver
from rlsspec.spec.routes import KERNEL_WITH_RIDGE, LINEAR, SOLVER_NAMES, STREAMED, Route


@cache
def _load(route: Route) -> Solver:
    module, kind = route[1].split(":")
    solver: Solver = getattr(import_module(f"rlsspec.solvers.{module}"), kind)()
    solver.name = route[0]
    return solver


def _routes_for(problem: Problem) -> tuple[Route, ...]:
    return STREAMED if problem.design.is_streamed else KERNEL_WITH_RIDGE if problem.design.is_kernel else LINEAR


def named(problem: Problem, name: str) -> list[Solver]:
    """The routes of this name for the problem's kind of design, whether or not they accept it. `auto` names none."""
    return [_load(route) for route in _routes_for(problem) if route[0] == name]


def _refusal(problem: Problem, name: str) -> str | None:
    if solvers := named(problem, name):
        reasons = [solver.refusal(problem) for solver in sorted(solvers, key=lambda s: not s.speaks_for(problem))]
        return reasons[0] if all(reasons) else None
    if problem.design.is_streamed:
        return f"needs the rows in memory for {problem.loss_label}"
    if problem.design.is_kernel:
        return "does not take a kernel model with a ridge"
    return "is for kernel models with a ridge"


def refusals(problem: Problem) -> dict[str, str | None]:
    """For each solver's name, why it refuses, or None if one of its routes accepts. In `auto`'s order."""
    return {name: _refusal(problem, name) for name in dict.fromkeys([*dict(_routes_for(problem)), *SOLVER_NAMES[1:]])}


def solvers_for(problem: Problem, name: str) -> Iterator[Solver]:
    """The routes to try, in order. Raises, with the reasons, if there is none."""
    found = False
    for solver in map(_load, _routes_for(problem)) if name == "auto" else named(problem, name):
        if solver.refusal(problem) is None and (name != "auto" or solver.suits(problem)):
            found = True
            yield solver
    if found:
        return
    reasons = refusals(problem)
    if name == "auto":
        listed = "".join(f"\n  {other} {reason or 'would, if named'}." for other, reason in reasons.items())
        raise SolverError(f"no solver takes this spec:{listed}")
    if name not in reasons:
        raise SolverError(f"unknown solver {name!r}. {suggestion(name, ['auto', *reasons])}")
    others = ["auto", *(other for other, reason in reasons.items() if reason is None)][:3]
    raise SolverError(f"{name} {reasons[name]}. Try {' or '.join(map(repr, others))}.")

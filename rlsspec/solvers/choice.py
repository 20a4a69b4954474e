"""Which solver takes a problem."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from rlsspec.errors import SolverError, suggestion
from rlsspec.problem.problem import Problem
from rlsspec.solvers.solver import Solver
from rlsspec.spec.solver_settings import SOLVER_NAMES

# Fastest first: `auto` goes down this list, and so does a name that several routes share.
_ROUTES = (
    "closed_form.solver:ClosedForm",
    "coordinate.solver:CoordinateDescent",
    "total_variation.chain:ChainDenoising",
    "total_variation.grid:GridDenoising",
    "total_variation.banded:BandedNewton",
    "total_variation.graph:GraphDenoising",
    "total_variation.sparse:SparseNewton",
    "total_variation.fused:FusedLasso",
    "piecewise.solver:PiecewiseLinear",
    "square_root:SquareRoot",
    "subsets.branch_and_bound:BranchAndBound",
    "subsets.mixed_integer:MixedInteger",
    "subsets.mixed_integer:Scip",
    "subsets.greedy:Forward",
    "subsets.greedy:Backward",
    "residual:NormBall",
    "residual:BasisPursuit",
    "classical.fista:Fista",
    "conic.solver:AnyBackEnd",
    "kernel.dual_qp:LinearDualQp",
    "conic.solver:Clarabel",
    "conic.solver:Osqp",
    "conic.solver:Ecos",
    "conic.solver:Scs",
    "classical.admm:Admm",
    "classical.split_bregman:SplitBregman",
    "classical.ista:Ista",
    "classical.lars:Lars",
    "classical.saga:Saga",
    "classical.svrg:Svrg",
    "classical.lbfgsb:Lbfgsb",
    "classical.subgradient:Subgradient",
)
_KERNEL_ROUTES = (
    "kernel.closed_form:KernelClosedForm",
    "kernel.dual:KernelDual",
    "kernel.newton:KernelNewton",
    "kernel.dual_qp:DualQp",
    "kernel.factor:KernelFactor",
    "kernel.factor:Clarabel",
    "kernel.factor:Osqp",
    "kernel.factor:Ecos",
    "kernel.factor:Scs",
)
_STREAMED_ROUTES = ("streamed.newton:StreamedNewton", "streamed.consensus:ConsensusAdmm")


@cache
def _load(route: str) -> Solver:
    module, name = route.split(":")
    solver: Solver = getattr(import_module(f"rlsspec.solvers.{module}"), name)()
    return solver


def _routes_for(problem: Problem) -> Iterator[Solver]:
    design = problem.design
    return map(_load, _STREAMED_ROUTES if design.is_streamed else _KERNEL_ROUTES if design.is_kernel else _ROUTES)


def refusals(problem: Problem) -> dict[str, str | None]:
    """For each solver's name, why it refuses, or None if one of its routes accepts."""
    reasons: dict[str, str | None] = {}
    for solver in _routes_for(problem):
        if reasons.get(solver.name, "") is not None:
            reason = solver.refusal(problem)
            # Of the routes that share a name the first speaks, but a convex spec is not for the mixed-integer one.
            overrides = solver.name == "cvxpy" and problem.convex
            reasons[solver.name] = reason if overrides else reason and reasons.get(solver.name, reason)
    absent = (
        "does not take a kernel model with a ridge" if problem.design.is_kernel else "is for kernel models with a ridge"
    )
    if problem.design.is_streamed:
        absent = f"needs the rows in memory for {problem.loss_label}"
    return reasons | {name: absent for name in SOLVER_NAMES[1:] if name not in reasons}


def solvers_for(problem: Problem, name: str) -> Iterator[Solver]:
    """The routes to try, in order. Raises, with the reasons, if there is none."""
    found = False
    for solver in _routes_for(problem):
        if (
            name in ("auto", solver.name)
            and solver.refusal(problem) is None
            and (name != "auto" or solver.suits(problem))
        ):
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

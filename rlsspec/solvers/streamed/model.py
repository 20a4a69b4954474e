"""A quadratic model of the loss with the problem's own penalties, solved in memory."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.linalg.arrays import AnyMatrix, Array, Expression, norm
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.problem.problem import Family, Problem
from rlsspec.problem.streamed.design import StreamedDesign
from rlsspec.problem.streamed.loss import StreamedLoss
from rlsspec.progress import listening
from rlsspec.solvers.choice import solvers_for
from rlsspec.solvers.coordinate.solver import CoordinateDescent
from rlsspec.solvers.coordinate.working_set import WorkingSetMethod
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import SolverFailure
from rlsspec.terms.functions.function import Conic, Function
from rlsspec.terms.functions.quadratic import Quadratic

_TOLERANCE, _GOOD_ENOUGH = 1e-11, 1e-9


@dataclass(frozen=True, eq=False)
class CoupledQuadratic(Function):
    """‖root·z − center‖²/2, for z flattened by rows and an invertible root: each target has its own curvature."""

    root: Array
    center: Array

    piecewise_quadratic = True

    @cached_property
    def _hessian(self) -> Array:
        return self.root.T @ self.root

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.root)

    @cached_property
    def _largest_curvature(self) -> Array:
        return np.linalg.eigvalsh(self._hessian)[-1:, None]

    def value(self, z: Array) -> float:
        return norm(self.root @ z.ravel() - self.center) ** 2 / 2

    def gradient(self, z: Array) -> Array:
        return ((self.root @ z.ravel() - self.center) @ self.root).reshape(z.shape)

    def curvature(self, z: Array) -> Array:
        return self._largest_curvature

    def hessian(self, z: Array) -> AnyMatrix:
        from scipy import sparse

        return sparse.csr_array(self._hessian)

    def conjugate(self, u: Array) -> float:
        residual = u.ravel() @ self._inverse
        return float(residual @ (self.center + residual / 2))

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        import cvxpy as cp

        scale = float(np.abs(self.root).max()) * unit.item()
        residual = self.root * (unit.item() / scale) @ cp.vec(z, order="C") - self.center / scale
        return Conic(cp.sum_squares(residual), scale**2 / 2)


class _DualKeeper(Referee):
    """Remembers the duals behind the best bound."""

    duals: Sequence[Array] = ()
    _bound = -np.inf

    def _record(self, index: int, candidate: Candidate, verdict: Verdict, iteration: int) -> None:
        super()._record(index, candidate, verdict, iteration)
        if verdict.duals and verdict.bound.value >= self._bound:
            self._bound, self.duals = verdict.bound.value, verdict.duals


def _solved(problem: Problem, start: Array) -> tuple[Array, Sequence[Array]]:
    referee = _DualKeeper(Family(problem), _TOLERANCE, automatic=True)
    if isinstance(problem.loss, CoupledQuadratic) and not problem.convex and not CoordinateDescent().refusal(problem):
        # From a cold start a whole path would be walked, at hundreds of sweeps for each of its points.
        with listening(None):
            WorkingSetMethod(referee, problem, start.copy()).run([0], problem)
        if (answer := referee.answers[0]) is not None:
            return answer.coef, referee.duals
    for solver in solvers_for(problem, "auto"):
        with suppress(SolverFailure), listening(None):
            solver.run(referee)
        answer = referee.answers[0]
        if answer is not None and (answer.verdict.certifies(_GOOD_ENOUGH) or (answer.converged and not problem.convex)):
            break
    if (answer := referee.answers[0]) is None:
        raise SolverFailure("found no step, as no solver could minimise the loss's quadratic model")
    return answer.coef, referee.duals


def minimise_model(problem: Problem, start: Array, theta: Array, gradient: Array, hessian: Array) -> Candidate:
    """Of gradientᵀd + dᵀ·hessian·d/2 with d = θ − theta, plus the penalties. The Hessian is positive definite.

    `start` are the coefficients so far.
    """
    from scipy.linalg import solve_triangular

    design, targets = problem.design, problem.targets
    assert isinstance(design, StreamedDesign)
    root = np.linalg.cholesky(hessian).T
    center = root @ theta.ravel() - solve_triangular(root, gradient.ravel(), trans="T")
    # The intercepts come first in θ, so they alone can meet the first rows of the triangle.
    lead = targets * problem.intercept
    mixing, rest, aim = design.mixing, root[lead:, lead:], center[lead:]
    if not len(mixing):  # every column is constant
        mixing, rest, aim = np.zeros((1, design.shape[1])), np.eye(targets), np.zeros(targets)
    shared = rest[::targets, ::targets]
    loss: Function
    if np.array_equal(rest, np.kron(shared, np.eye(targets))):
        loss, unit = Quadratic(np.ones((1, 1)), aim.reshape(-1, targets)), norm(aim) / len(aim) ** 0.5 or 1.0
    else:
        loss, unit, shared = CoupledQuadratic(rest, aim), problem.unit, np.eye(len(mixing))
    model = replace(problem, design=MatrixDesign(shared @ mixing), loss=loss, intercept=False, unit=unit)
    coef, duals = _solved(model, start)
    intercept, slopes = np.zeros(targets), np.zeros_like(theta)
    if lead:
        left = center[:lead] - root[:lead, lead:] @ (design.mixing @ coef).ravel()
        intercept = solve_triangular(root[:lead, :lead], left)
    if duals and len(design.mixing):
        slopes[int(problem.intercept) :] = shared.T @ duals[0]
    return Candidate(coef, intercept, (design.basis @ slopes / len(slopes), *duals[1:]))


def predictions(problem: Problem, candidate: Candidate) -> Array:
    """On the stand-in rows."""
    return problem.design.apply(candidate.coef) + candidate.intercept


def streamed_loss(problem: Problem) -> StreamedLoss:
    assert isinstance(problem.loss, StreamedLoss)
    return problem.loss

"""Polishing for any convex problem: Newton's method on the kinks that the answer sits on."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from rlsspec.certificate.repair import dual_residual
from rlsspec.certificate.verdict import Candidate, Verdict
from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, dense, reciprocal
from rlsspec.linalg.subspace import ROUND_OFF
from rlsspec.problem.problem import Problem
from rlsspec.problem.scales import argument_unit, coefficient_units, zero_objective
from rlsspec.solvers.polish.local_model import LocalModel, local_model
from rlsspec.solvers.polish.snapping import Kinks
from rlsspec.solvers.referee import Referee
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block

_MOST_STEPS = 12
_LOOKS_LIKE_ZERO = 1e-7
_MOST_DENSE_WORK = 2e10
_MOST_SPARSE_UNKNOWNS = 300_000
_DAMPING = 1e-9  # keeps the step short along directions in which the optimum is not unique


def _jacobians(problem: Problem, terms: Sequence[Block], free: Indices) -> tuple[list[AnyMatrix], Array, Indices]:
    """Each term's argument, flattened by rows, as a linear map of the free entries and the uncentred intercept.

    Also the design's shift on the columns in play, and those columns.
    """
    width = problem.targets
    columns, place = np.unique(free // width, return_inverse=True)
    entries = place * width + free % width
    design, shift = problem.design.explicit(columns)
    jacobians = []
    for term in terms:
        if term.on_predictions:
            matrix = design
        else:
            whole = (
                sparse.eye_array(problem.design.shape[1], format="csc")
                if term.operator is None
                else term.operator.matrix
            )
            matrix = whole[:, columns]
        level = np.full((matrix.shape[0], int(problem.intercept)), float(term.on_predictions))
        wanted = np.concatenate([entries, len(columns) * width + np.arange(width * problem.intercept)])
        if isinstance(matrix, np.ndarray):
            jacobians.append(np.kron(np.hstack([matrix, level]), np.eye(width))[:, wanted])
        else:
            jacobians.append(
                sparse.kron(sparse.hstack([matrix, sparse.csr_array(level)]), sparse.eye_array(width), "csc")[:, wanted]
            )
    return jacobians, shift, columns


def _solve(parts: list[AnyMatrix], damping: Array, target: Array) -> Array:
    if len(target) > 500 and not any(isinstance(part, np.ndarray) for part in parts):
        system = sparse.csc_array(sum(parts) + sparse.diags_array(damping))
        return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True}).solve(target)
    system = sum(map(dense, parts)) + np.diag(damping)
    scale = np.sqrt(np.abs(system.diagonal()))
    return np.linalg.solve(system / scale / scale[:, None], target / scale) / scale


def _affordable(problem: Problem, unknowns: int) -> bool:
    rows = problem.design.shape[0] * problem.targets
    if problem.design.is_identity:
        return unknowns <= _MOST_SPARSE_UNKNOWNS
    return (unknowns if problem.design.is_sparse else max(rows, unknowns)) * unknowns**2 <= _MOST_DENSE_WORK and (
        problem.design.is_sparse or rows * unknowns * problem.targets <= 5e7
    )


class _Newton:
    def __init__(self, problem: Problem, candidate: Candidate, verdict: Verdict) -> None:
        assert verdict.gradient is not None
        self.problem, self.terms = problem, (*problem.terms, Block(problem.box))
        self.coef, self.intercept, self.duals = candidate.coef, candidate.intercept, [*verdict.duals, -verdict.gradient]
        self.units = coefficient_units(problem)
        self._sizes = [argument_unit(problem, t, self.units, isinstance(t.function, ElasticBox)) for t in self.terms]
        # A step is an argument's size over its dual's, and a dual's size is the objective per unit of argument.
        objective = max(abs(verdict.objective), 1e-12 * abs(zero_objective(problem))) or 1.0
        rows = problem.design.shape[0]
        self._steps = [
            size**2 * (rows if term.on_predictions or problem.design.is_identity else 1) / objective
            for term, size in zip(self.terms, self._sizes, strict=True)
        ]

    def _points(self) -> list[Array]:
        predictions = self.problem.design.apply(self.coef) + self.intercept
        return [term.apply(self.coef, predictions) for term in self.terms]

    def models(self) -> list[LocalModel | None]:
        parts = zip(self.terms, self._points(), self.duals, self._steps, self._sizes, strict=True)
        return [local_model(term.function, *rest) for term, *rest in parts]

    def step(self, models: list[LocalModel], kinks: Kinks) -> float:
        """Move to the minimiser of the models, and return how far that was."""
        problem, free = self.problem, np.flatnonzero(~kinks.fixed)
        before, self.coef = self.coef, kinks.pinned(self.coef)
        jacobians, shift, columns = _jacobians(problem, self.terms, free)
        slopes = [
            m.slope.ravel() + m.hessian @ (z - m.point).ravel() for m, z in zip(models, self._points(), strict=True)
        ]
        images = [model.hessian @ jacobian for model, jacobian in zip(models, jacobians, strict=True)]
        softness = np.broadcast_to(self._steps[-1], self.coef.shape).ravel()[free]
        softness = np.append(
            softness, [self._steps[0].item() / problem.design.shape[0]] * problem.targets * problem.intercept
        )
        move = _solve(
            [jacobian.T @ image for jacobian, image in zip(jacobians, images, strict=True)],
            _DAMPING / softness,
            -np.sum([jacobian.T @ slope for jacobian, slope in zip(jacobians, slopes, strict=True)], axis=0),
        )
        change = np.zeros(self.coef.shape)
        change.ravel()[free] = move[: len(free)]
        self.coef = self.coef + change
        if problem.intercept:
            self.intercept = self.intercept + move[len(free) :] + shift @ change[columns]
        self.duals = [
            (s + image @ move).reshape(u.shape) for s, image, u in zip(slopes, images, self.duals, strict=True)
        ]
        return max(
            float(np.abs((self.coef - before) / self.units).max()), np.abs(move[len(free) :]).sum() / problem.unit
        )

    def settle_fixed(self, models: list[LocalModel], kinks: Kinks) -> None:
        """Share what the other terms leave over on the fixed coefficients among the kinks that hold them."""
        if not kinks.fixed.any():
            return
        left = dual_residual(self.problem, self.duals)
        holders = np.zeros(self.coef.shape)
        for term, model in zip(self.terms, models, strict=True):
            if not term.on_predictions:
                holders += model.held if term.operator is None else (term.operator.matrix**2).T @ model.held
        share = np.where(kinks.fixed.reshape(left.shape), left * reciprocal(holders), 0.0)
        for position, (term, u, model) in enumerate(zip(self.terms, self.duals, models, strict=True)):
            if not term.on_predictions:
                self.duals[position] = u - model.held * term.apply(share, share)


def polish_by_newton(referee: Referee, index: int, candidate: Candidate, verdict: Verdict) -> None:
    problem = referee.problem(index)
    newton = _Newton(problem, candidate, verdict)

    def submit(kinks: Kinks, smallest: float = ROUND_OFF) -> Verdict:
        coef = kinks.snapped(newton.coef)
        coef = problem.box.clip(np.where(np.abs(coef) < smallest * newton.units, 0.0, coef))
        return referee.submit(index, Candidate(coef, newton.intercept, newton.duals[:-1], candidate.converged))

    last_move = np.inf
    with np.errstate(all="ignore"):
        for count in range(_MOST_STEPS):
            models = newton.models()
            kinks = Kinks(newton.terms, models, newton.coef)
            complete = [model for model in models if model is not None and model.hessian is not None]
            if count == 0:
                submit(kinks)  # in case the steps go astray, or cannot be taken
            # With no prox to show the kinks, or with noise that breaks a constraint, the tiny ones may be zeros.
            if any(model is None for model in models) or (count == 1 and verdict.violation > referee.tolerance):
                submit(kinks, _LOOKS_LIKE_ZERO)
            if (
                len(complete) < len(models)
                or not _affordable(problem, int((~kinks.fixed).sum()))
                or seconds_left() <= 0
            ):
                return
            try:
                move = newton.step(complete, kinks)
            except np.linalg.LinAlgError, RuntimeError:  # a singular system
                return
            after = submit(kinks)
            if after.gradient is None or not move < 1e3:
                return
            newton.settle_fixed(complete, kinks)
            if count and (move < 1e-13 or (move > last_move / 2 and referee.certified[index])):
                return
            last_move = move

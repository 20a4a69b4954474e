"""A problem as a function of one matrix x: the coefficients, with the intercept as a last row."""

from collections.abc import Iterable, Sequence

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, column_norms, norm
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.function import Block, Function


def typical_curvature(loss: Function, shape: tuple[int, int], unit: float) -> float:
    """The change of slope per change of prediction, over moves of the natural size. A kinked loss has one too."""
    move = np.full(shape, 1.5 * unit)
    move[::2] *= -1
    with np.errstate(all="ignore"):
        rise = norm(loss.subgradient(move) - loss.subgradient(-move)) / norm(2 * move)
    return rise if np.isfinite(rise) else 0.0


class Stack:
    """The linear maps from x to some terms' arguments, and the natural sizes that steps are measured against."""

    def __init__(self, problem: Problem, terms: Iterable[Block]) -> None:
        self.problem, self.terms = problem, tuple(terms)
        rows = problem.design.shape[0]
        squares = np.append(np.asarray(problem.design.norms) ** 2, rows)[:, None]
        live = squares[:-1][squares[:-1] > 0]
        self.squares = np.where(squares > 0, squares, live.min() if live.size else rows)  # of the columns of [X 1]
        self.curvature = typical_curvature(problem.loss, (rows, problem.targets), problem.unit) or self._flat_loss()
        self.stiffness = self.curvature * self.squares  # about the diagonal of the loss's Hessian

    def _flat_loss(self) -> float:
        """A curvature that gives predictions of the natural size about the cost that the penalties put on them."""
        problem, rows = self.problem, self.problem.design.shape[0]
        signs = np.random.default_rng(0).standard_normal(problem.coef_shape)
        coef = signs * problem.unit * np.sqrt(rows / self.squares[:-1] / len(signs))
        cost = problem.objective(coef, np.zeros(problem.targets))
        return (cost if 0 < cost < np.inf else 1.0) / (rows * problem.unit**2)

    def apply(self, x: Array) -> list[Array]:
        coef = x[:-1]
        predictions = self.problem.design.apply(coef) + x[-1]
        return [term.apply(coef, predictions) for term in self.terms]

    def adjoint(self, duals: Sequence[Array]) -> Array:
        """Σ Aᵀu, over as many terms as there are duals, the loss first. Without an intercept the last row is 0."""
        problem, on_rows = self.problem, duals[0]
        total = np.zeros((len(self.squares), on_rows.shape[1]))
        for term, u in zip(self.terms[1:], duals[1:], strict=False):
            if term.on_predictions:
                on_rows = on_rows + u
            else:
                total[:-1] += term.adjoint(u)
        total[:-1] += problem.design.adjoint(on_rows)
        if problem.intercept:
            total[-1] = on_rows.sum(axis=0)
        return total

    def gram_diagonal(self, term: Block) -> Array:
        """The diagonal of the term's AᵀA."""
        if term.on_predictions:
            return self.squares
        diagonal = np.zeros_like(self.squares)
        diagonal[:-1, 0] = 1.0 if term.operator is None else column_norms(term.operator.matrix) ** 2
        return diagonal

    def size(self, x: Array) -> float:
        """The norm of x by the loss's stiffness, but no less than that of a natural fit."""
        natural = self.problem.unit * (self.curvature * self.problem.design.shape[0]) ** 0.5
        return natural + norm(np.sqrt(self.stiffness) * x)

    def residual(self, x: Array, slope: Array) -> float:
        """How far the step that this slope calls for would move x, relative to its size."""
        return norm(slope / np.sqrt(self.stiffness)) / self.size(x)


def candidate_at(x: Array, duals: Sequence[Array | None] = ()) -> Candidate:
    return Candidate(x[:-1], x[-1], duals)

"""The linear system of ADMM's x-step, factorised once for each set of weights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import AnyMatrix, Array, dense
from rlsspec.linalg.graph_differences import definite_factor
from rlsspec.linalg.subspace import cholesky_solve
from rlsspec.solvers.classical.stack import Stack

Solve = Callable[[Array], Array]

_DAMPING = 1e-10  # makes the matrix definite; it shortens steps, and moves no fixed point
_LARGEST_DENSE, _MOST_DENSE_ENTRIES = 3000, 30_000_000


class NormalSystem:
    """Solves (Σ Aᵀ·diag(weights)·A)·d = r over a stack's terms. One object serves a whole path."""

    def __init__(self) -> None:
        self._weights: Sequence[Array] = ()
        self._solve: Solve | None = None
        self._gram: tuple[Array, Array] | None = None

    def solver(self, stack: Stack, weights: Sequence[Array]) -> Solve:
        same = len(weights) == len(self._weights) and all(map(np.array_equal, weights, self._weights, strict=True))
        if self._solve is None or not same:
            self._weights, self._solve = weights, self._factorised(stack, weights)
        return self._solve

    def _factorised(self, stack: Stack, weights: Sequence[Array]) -> Solve:
        from scipy import sparse

        design = stack.problem.design
        rows, columns = design.shape
        on_rows = np.zeros((1, 1))
        penalties: AnyMatrix = sparse.csc_array((columns, columns))
        for term, weight in zip(stack.terms, weights, strict=True):
            if term.on_predictions:
                on_rows = on_rows + weight
            else:
                matrix = sparse.eye_array(columns) if term.operator is None else term.operator.matrix
                by_row = sparse.diags_array(np.broadcast_to(weight, (matrix.shape[0], 1))[:, 0])
                penalties = penalties + sparse.csc_array(matrix.T @ (by_row @ matrix))
        penalties = sparse.block_diag([penalties, sparse.csc_array((1, 1))], format="csc")
        diagonal = penalties.diagonal() + on_rows.mean() * stack.squares[:, 0]
        penalties = penalties + sparse.diags_array(_DAMPING * (diagonal + 1e-6 * stack.stiffness[:, 0]))
        if design.is_identity:
            on_diagonal = np.append(np.broadcast_to(on_rows[:, 0], rows), 1.0)
            solve: Solve = definite_factor(penalties + sparse.diags_array(on_diagonal)).solve
            return solve
        if columns <= min(_LARGEST_DENSE, max(2 * rows, 300)):
            factor = np.linalg.cholesky(self._design_gram(stack, on_rows) + dense(penalties)).T
            return lambda r: cholesky_solve(factor, r)
        if rows <= _LARGEST_DENSE and rows * columns <= _MOST_DENSE_ENTRIES:
            return _woodbury_solver(stack, on_rows, penalties)
        return _iterative_solver(stack, on_rows, penalties, diagonal + _DAMPING * stack.stiffness[:, 0])

    def _design_gram(self, stack: Stack, weights: Array) -> Array:
        """[X 1]ᵀ·diag(weights)·[X 1]. Weights that change only in scale cost no new product."""
        design, scale = stack.problem.design, weights.max() or 1.0
        weights = weights / scale
        if self._gram is None or not np.array_equal(self._gram[0], weights):
            each_row = weights * np.ones((design.shape[0], 1))
            cross = design.adjoint(each_row) * stack.problem.intercept
            self._gram = weights, np.block([[design.gram(weights), cross], [cross.T, each_row.sum(keepdims=True)]])
        return scale * self._gram[1]


def _woodbury_solver(stack: Stack, weights: Array, penalties: AnyMatrix) -> Solve:
    """For a wide design: (S + BᵀB)⁻¹ = S⁻¹ − S⁻¹Bᵀ(I + BS⁻¹Bᵀ)⁻¹BS⁻¹, whose middle matrix has a row for each of X's."""
    design = stack.problem.design
    ones = np.full((design.shape[0], 1), float(stack.problem.intercept))
    wide = np.sqrt(weights) * np.hstack([design.columns(), ones])
    solve_penalties: Solve = definite_factor(penalties).solve
    tall = solve_penalties(wide.T)
    factor = np.linalg.cholesky(np.eye(len(wide)) + wide @ tall).T

    def solve(r: Array) -> Array:
        return solve_penalties(r - wide.T @ cholesky_solve(factor, tall.T @ r))

    def refined(r: Array) -> Array:
        # An unpenalised column leaves S nearly singular, and the formula then loses digits.
        d = solve(r)
        return d + solve(r - penalties @ d - wide.T @ (wide @ d))

    return refined


def _iterative_solver(stack: Stack, weights: Array, penalties: AnyMatrix, diagonal: Array) -> Solve:
    """For a design too large to factorise. The right side shrinks as ADMM converges, so a loose tolerance does."""
    from scipy.sparse.linalg import LinearOperator, cg

    scale = 1 / np.sqrt(diagonal)[:, None]

    def product(vector: Array) -> Array:
        check_clock()
        d = scale * vector.reshape(-1, 1)
        return scale * (stack.adjoint([weights * stack.apply(d)[0]]) + penalties @ d)

    matrix: Any = LinearOperator(penalties.shape, product, dtype=float)
    return lambda r: scale * np.column_stack([cg(matrix, column, rtol=1e-2, maxiter=50)[0] for column in (scale * r).T])

"""A sum of squares in the entries of w, flattened by rows: as a triangular factor, and as rows of its Hessian."""

from functools import cached_property

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, Indices, column_chunks, dense
from rlsspec.linalg.subspace import ScaledSvd
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import penalty_hessian, quadratic_blocks, smooth_gradient, squared_loss

_WHOLE_FLOPS = 3e7  # below this, the whole Hessian costs less than fetching it in parts
_MOST_CACHED = 50_000_000  # entries
_FIRST_ROWS = 64


def by_entry(problem: Problem, values: Array) -> Array:
    return np.broadcast_to(values, problem.coef_shape).astype(float).ravel()


def upper_factor(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def triangle(problem: Problem, picked: Indices | None = None) -> tuple[Array, Array]:
    """R and z with ‖Rw − z‖²/2 equal to the loss, the blocks and the ridge, on the picked columns."""
    loss, targets = squared_loss(problem), problem.targets
    parts = [(problem.design.columns(picked), loss), *quadratic_blocks(problem, picked)]
    stack = [
        np.sqrt(f.weights) * np.hstack([dense(matrix), np.broadcast_to(f.center, (matrix.shape[0], targets))])
        for matrix, f in parts
    ]
    if problem.box.has_l2:
        ridge = np.broadcast_to(problem.box.l2[:, 0], problem.coef_shape[0])[slice(None) if picked is None else picked]
        stack.append((np.sqrt(ridge)[:, None] * np.eye(len(ridge), len(ridge) + targets))[ridge > 0])
    factor = upper_factor(np.vstack(stack))
    return factor[:, :-targets], factor[:, -targets:]


def least_squares_on(problem: Problem, allowed: Array) -> Array:
    """The best coefficients on these entries, were there no lasso and no bounds."""
    allowed, coef = allowed.reshape(problem.coef_shape), np.zeros(problem.coef_shape)
    if len(picked := np.flatnonzero(allowed.any(axis=1))):
        factor, z = triangle(problem, picked)
        for target, kept in enumerate(allowed[picked].T):
            if kept.any():
                coef[picked[kept], target] = ScaledSvd(factor[:, kept]).solve(z[:, [target]])[:, 0]
    return coef


class Squares:
    """The loss and the blocks as constant − pull·w + wᵀGw/2. Row j of G is `rows[slots[j]]`, once fetched."""

    def __init__(self, problem: Problem) -> None:
        self.problem, zero = problem, np.zeros(problem.coef_shape)
        design, self._weights = problem.design, squared_loss(problem).weights
        self.size = size = zero.size
        self.constant = problem.value(zero, np.zeros((design.shape[0], problem.targets)))
        self.pull = -smooth_gradient(problem, zero).ravel()
        self.ridge = by_entry(problem, problem.box.l2)
        self.capacity = min(size, max(_FIRST_ROWS, _MOST_CACHED // size))
        self.rows, self.slots, self._filled = np.empty((self.capacity, size)), np.full(size, -1), 0
        if self.capacity == size and (design.has_gram or design.shape[0] * size**2 <= _WHOLE_FLOPS):
            self.whole()

    @cached_property
    def _block_hessian(self) -> Array:
        return np.asarray(penalty_hessian(self.problem))

    @cached_property
    def diagonal(self) -> Array:
        """To the accuracy of the columns' norms."""
        design = self.problem.design
        diagonal = np.asarray(design.norms) ** 2 * self._weights.mean()
        if design.is_identity:
            diagonal = np.broadcast_to(self._weights[:, 0], len(diagonal))
        if self.problem.blocks:
            diagonal = diagonal + self._block_hessian.diagonal()
        return np.repeat(diagonal, self.problem.targets)

    def whole(self) -> Array:
        """All of G, for a size within the capacity."""
        if not np.array_equal(self.slots, np.arange(self.size)):
            gram, targets = self.problem.design.gram(self._weights) + self._block_hessian, self.problem.targets
            self.rows = np.ascontiguousarray(gram) if targets == 1 else np.kron(gram, np.eye(targets))
            self.slots, self._filled = np.arange(self.size), self.size
        return self.rows

    def fetch(self, entries: Indices) -> None:
        """Have these rows ready, as many as fit. When the cache is full, the others are forgotten."""
        entries = entries[: self.capacity]
        if self._filled + np.count_nonzero(self.slots[entries] < 0) > self.capacity:
            self.slots[:], self._filled = -1, 0
        design, targets = self.problem.design, self.problem.targets
        for chunk in column_chunks(entries[self.slots[entries] < 0], max(design.shape)):
            check_clock()
            columns, places = chunk // targets, self._filled + np.arange(len(chunk))
            products = design.adjoint(self._weights * design.columns(columns)).T
            self.rows[places] = 0.0
            self.rows.reshape(self.capacity, -1, targets)[places, :, chunk % targets] = (
                products + self._block_hessian[columns] if self.problem.blocks else products
            )
            self.slots[chunk], self._filled = places, self._filled + len(chunk)

    def ridged_rows(self, entries: Indices) -> Array:
        """Rows of G with the ridge added."""
        rows = np.empty((len(entries), self.size))
        for start in range(0, len(entries), self.capacity):
            part = entries[start : start + self.capacity]
            if (self.slots[part] < 0).any():
                self.fetch(part)
            rows[start : start + len(part)] = self.rows[self.slots[part]]
        rows[np.arange(len(entries)), entries] += self.ridge[entries]
        return rows

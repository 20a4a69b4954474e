"""A piecewise linear loss under a ridge, as one dual for each target on a shared matrix G."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, dense
from rlsspec.linalg.definite import eigen_basis
from rlsspec.linalg.distances import squared_lengths
from rlsspec.linalg.kernel_design import cache_bytes
from rlsspec.problem.problem import Problem
from rlsspec.solvers.kernel.dual_point import Dual, DualPoint
from rlsspec.solvers.kernel.dual_rows import FEW_ROWS, Rows
from rlsspec.solvers.kernel.folding import Folded
from rlsspec.solvers.kernel.parts import KernelParts, row_weights, why_not_plain
from rlsspec.terms.functions.row_loss import RowLoss

_STRETCHES = (1e-14, 1e-12, 1e-10)


def why_no_dual(problem: Problem) -> str | None:
    if not isinstance(problem.loss, RowLoss) or problem.loss.pieces is None:
        return f"needs a hinge, quantile, absolute or epsilon_insensitive loss; {problem.loss_label} is not one"
    if problem.design.is_kernel:
        return why_not_plain(problem)
    if problem.blocks or problem.box.has_l1 or problem.box.has_bounds:
        return f"takes only a ridge, unlike {problem.blocks[0].label if problem.blocks else problem.box_label}"
    ridge = np.atleast_2d(problem.box.l2)
    return None if ridge.all() and (ridge == ridge[:, :1]).all() else "needs a ridge above 0 on every column"


class DualForm(ABC):
    """Matrices of duals here have a row for each labelled row and a column for each target."""

    ridge: float
    rows: Rows
    largest: float  # no entry of G is above it
    shift: Array | None = None  # the columns' means, where G was built without taking them out

    def __init__(self, problem: Problem) -> None:
        self.problem, self.labelled = problem, np.flatnonzero(row_weights(problem))

    @abstractmethod
    def factor(self) -> AnyMatrix:
        """H with G = HHᵀ."""

    @abstractmethod
    def coef(self, a: Array) -> Array: ...

    @abstractmethod
    def lift(self) -> AnyMatrix:
        """`coef`, as a matrix."""

    @cached_property
    def duals(self) -> list[Dual]:
        problem, loss = self.problem, self.problem.loss
        assert isinstance(loss, RowLoss) and loss.pieces is not None
        pieces, shape = loss.pieces, (problem.design.shape[0], problem.targets)
        parts = pieces.kink, -pieces.high / self.ridge, -pieces.low / self.ridge
        columns = (np.ascontiguousarray(np.broadcast_to(part, shape)[self.labelled].T) + 0.0 for part in parts)
        return [
            Dual(self.rows, kink, lower, upper, float(pieces.epsilon), problem.intercept, self.largest)
            for kink, lower, upper in zip(*columns, strict=True)
        ]

    def candidates(self, points: Sequence[DualPoint]) -> Iterator[Candidate]:
        """The points' own answer. Then, for a nearly hard margin, the same stretched to clear it by round-off."""
        a = np.column_stack([point.a for point in points])
        coef, intercept = self.coef(a), np.array([point.intercept(*point.slopes()) for point in points])
        intercept = intercept if self.shift is None else intercept + self.shift @ coef
        dual = np.zeros((self.problem.design.shape[0], len(points)))
        dual[self.labelled] = -self.ridge * a
        for stretch in (0.0, *_STRETCHES):
            yield Candidate(coef * (1 + stretch), intercept * (1 + stretch), [dual], converged=True)


class KernelForm(DualForm):
    """G is K on the labelled rows, with any graph terms folded in."""

    def __init__(self, problem: Problem, earlier: DualForm | None = None) -> None:
        super().__init__(problem)
        self.parts = parts = KernelParts.of(problem)
        self.ridge, self.largest = parts.ridge, float(parts.design.diagonal[self.labelled].max())
        self._folded = Folded(parts) if parts.graphs else None
        if self._folded is not None:
            matrix = self._folded.matrix()
            self.rows, self.largest = Rows.of_matrix(matrix), float(matrix.diagonal().max())
        else:
            self.rows = self._kernel_rows() if earlier is None else earlier.rows

    def _kernel_rows(self) -> Rows:
        design, labelled, count = self.parts.design, self.labelled, len(self.labelled)
        capacity = cache_bytes() // (8 * count)
        if design.is_stored or count <= min(FEW_ROWS, capacity):
            return Rows.of_matrix(design.matrix if count == design.size else design.block(labelled, labelled))
        # These must not refer to the design, or a cycle would keep the rows in memory after the fit.
        kernel, points, centres = design.kernel, design.points[labelled], design.centres[labelled]
        fill = kernel.against(centres)
        kept = Rows(
            count,
            capacity,
            lambda rows, out: fill(points[rows], out),
            lambda rows: kernel.block(points[rows], centres[rows]),
        )
        if count == design.size:
            design.from_kept_rows = kept.times
        return kept

    def factor(self) -> Array:
        return eigen_basis(self.rows.block(np.arange(self.rows.size)))[0]

    def coef(self, a: Array) -> Array:
        return self.lift() @ a if self._folded is None else self._folded.lift(-self.ridge * a)

    def lift(self) -> AnyMatrix:
        from scipy import sparse

        if self._folded is not None:
            return self.coef(np.eye(self.rows.size))
        return sparse.eye_array(self.parts.design.size, format="csc")[:, self.labelled]


class LinearForm(DualForm):
    """G is XXᵀ, with each column scaled by its share of the ridge."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        matrix, self.shift = problem.design.explicit()
        ridges = np.broadcast_to(problem.box.l2, problem.coef_shape)[:, 0]
        self.ridge = float(ridges.max())
        self._scales = np.sqrt(self.ridge / ridges)
        scaled = matrix * self._scales
        self._factor = factor = (scaled if isinstance(scaled, np.ndarray) else scaled.tocsr())[self.labelled]
        count, self.largest = len(self.labelled), float(squared_lengths(factor).max())

        def fill(rows: Indices, out: Array) -> None:
            out[...] = dense(factor[rows] @ factor.T)

        self.rows = Rows(count, cache_bytes() // (8 * count), fill, lambda rows: dense(factor[rows] @ factor[rows].T))

    def factor(self) -> AnyMatrix:
        return self._factor

    def coef(self, a: Array) -> Array:
        return self._scales[:, None] * (self._factor.T @ a)

    def lift(self) -> AnyMatrix:
        return (self._factor * self._scales).T


def dual_form(problem: Problem, earlier: DualForm | None = None) -> DualForm:
    """`earlier` is the form of another problem of the same family, whose rows of G may serve again."""
    return KernelForm(problem, earlier) if problem.design.is_kernel else LinearForm(problem)

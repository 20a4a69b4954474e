"""Kernel models, as the penalties on f see them."""

from collections.abc import Iterator

import numpy as np

from rlsspec.data.dataset import Dataset
from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, column_chunks, dense, norm
from rlsspec.linalg.definite import checked_kernel, orthonormal_basis
from rlsspec.linalg.graph_root import GraphOnKernel, GraphRoot
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.linalg.kernel_function import DIFFERENTIABLE
from rlsspec.linalg.operator import Operator
from rlsspec.problem.spaces import RowSpace
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.kernel_norm import KernelNorm
from rlsspec.terms.space import sum_of_squares

# Along a smaller eigenvalue w would be so large that the objective at `coef` missed the reported one by over 1e-8.
_RESOLVED = 1e-14
_RESOLVED_UNDAMPED = 1e-9  # the same, with no ridge to keep w small
_LOST_SLOPE = 1e-11  # the share of a matrix of slopes that round-off may put outside the directions kept


class ExactSpace(RowSpace):
    """The solvers' coefficients are w, behind a `KernelDesign`."""

    def __init__(self, data: Dataset, design: KernelDesign) -> None:
        super().__init__(data)
        self._design = design

    def inputs(self) -> AnyMatrix:
        if self._design.kernel.name == "precomputed":
            raise SpecError("a precomputed kernel has no inputs to find neighbours by. Give `graph`.")
        return self._design.points

    def on_outputs(self, root: GraphRoot) -> Operator:
        return GraphOnKernel(root, self._design)

    def gradient_norm(self) -> Block:
        raise NotImplementedError  # it is no function of K·w, so `CentreSpace` takes it

    def kernel_norm(self, weight: float) -> Block:
        return Block(KernelNorm(self._design, 2 * weight))


class CentreSpace(ExactSpace):
    """The span of the chosen rows' kernels. The solvers' coefficients are w, or if `orthonormal` z with w = lift·z."""

    def __init__(self, data: Dataset, design: KernelDesign, chosen: Indices, orthonormal: bool) -> None:
        super().__init__(data, design)
        self._chosen, self._orthonormal, self._whole = chosen, orthonormal, len(chosen) == design.size
        self._eigen: tuple[Array, Array] | None = None

    def _decomposed(self) -> tuple[Array, Array]:
        if self._eigen is None:
            corner = self._design.block(self._chosen, self._chosen)
            is_checked = self._whole or self._design.kernel.is_known_definite
            self._eigen = orthonormal_basis(corner if is_checked else checked_kernel(corner)[0], _RESOLVED)
        return self._eigen

    @property
    def factor(self) -> Array:
        return self._decomposed()[0]

    @property
    def lift(self) -> Array:
        return self._decomposed()[1]

    def is_ill_conditioned(self) -> bool:
        """Whether K has tiny eigenvalues besides the zeros that repeated rows and the kernel's own rank explain."""
        design = self._design
        corner = design.block(self._chosen, self._chosen)
        values = np.linalg.eigvalsh(corner)
        clear = np.count_nonzero(values >= _RESOLVED_UNDAMPED * values[-1])
        return bool(
            clear < min(design.kernel.dimension(design.points.shape[1]), len({row.tobytes() for row in corner}))
        )

    def outputs(self, rows: Indices | None = None) -> Array:
        """The matrix that takes the solvers' coefficients to f on these rows."""
        design, picked = self._design, slice(None) if rows is None else rows
        if not self._orthonormal:
            return design.block(picked, self._chosen)
        if self._whole:
            return self.factor[picked]
        return design.kernel.times(design.points[picked], design.centres[self._chosen], self.lift)

    def on_outputs(self, root: GraphRoot) -> Operator:
        return Operator(root.after(self.outputs()))

    def kernel_norm(self, weight: float) -> Block:
        if self._orthonormal:
            return Block(ElasticBox(l2=np.full((1, 1), 2 * weight)))
        return sum_of_squares(Operator(self.factor.T), weight)

    def gradient_norm(self) -> Block:
        if (name := self._design.kernel.name) not in DIFFERENTIABLE:
            raise SpecError(
                f"the {name} kernel has no known derivative at the training rows. "
                f"Use laplacian, or one of the kernels {', '.join(DIFFERENTIABLE)}."
            )
        inputs = self._design.points.shape[1]
        return self.mean_square(self._slopes(), inputs, len(self._chosen), "Set a lower `rank` in the model")

    def _slopes(self) -> Iterator[Array]:
        design = self._design
        centres = dense(design.centres[self._chosen])
        for rows in column_chunks(np.arange(self.size), len(centres)):
            for slope in design.kernel.slopes(dense(design.points[rows]), centres):
                kept = slope @ self.lift if self._orthonormal else slope
                # Repeated rows and a kernel of low rank leave directions out too, but f has no slope along those.
                is_reduced = kept.shape != slope.shape and not self.unresolved
                if is_reduced and norm(slope - kept @ self.factor.T) > _LOST_SLOPE * norm(slope):
                    self.unresolved = "gradient_norm depends on directions of K that are lost in round-off"
                yield kept

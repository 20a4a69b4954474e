"""Kernel ridge and LapRLS as the smoothers that they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlsspec.fitting.selection.spectrum import Spectrum, from_kernel, orthonormal
from rlsspec.linalg.arrays import EPS, Array, Indices
from rlsspec.linalg.definite import eigen_basis
from rlsspec.linalg.graph_root import GraphOnKernel
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.operator import Operator
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.kernel_norm import KernelNorm
from rlsspec.terms.functions.quadratic import Quadratic


def ridge_spectrum(norm: KernelNorm, rows: Indices, root: Array, b: Array, intercept: bool) -> Spectrum:
    """With the ridge as the only penalty, from K's own eigenvectors."""
    gram = norm.design.block(rows, rows) * (root / norm.weight)
    gram *= root.T
    noise = 4 * EPS * gram.trace()
    spectrum = from_kernel(gram, orthonormal(root[:, : int(intercept)]), b)
    null = np.count_nonzero(spectrum.values <= noise)
    return replace(spectrum, values=spectrum.values[null:], left=spectrum.left[:, null:])


def as_linear(problem: Problem, varying: Sequence[Block]) -> tuple[Problem, list[Block]]:
    """With K = ΦΦᵀ the design is Φ, the kernel's norm a plain ridge, and a graph term a Tikhonov one."""
    assert isinstance(problem.design, KernelDesign)
    features = eigen_basis(problem.design.block(slice(None)))[0]

    def translated(block: Block) -> Block:
        if isinstance(block.function, KernelNorm):
            return Block(ElasticBox(l2=np.full((1, 1), block.function.weight)))
        assert isinstance(block.operator, GraphOnKernel) and isinstance(block.function, Quadratic)
        matrix = block.operator.root.after(features)
        return Block(Quadratic(block.function.weights, np.zeros((len(matrix), 1))), Operator(matrix))

    linear = replace(problem, design=MatrixDesign(features), blocks=()).plus(map(translated, problem.blocks))
    return linear, [translated(block) for block in varying]

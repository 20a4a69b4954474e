"""Inverses of AᵀA + P, for a weighted design A and a prior precision P, held as square roots."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.fitting.inference.solved import check_dense_size
from rlsspec.linalg.arrays import Array, Indices, column_chunks, dense
from rlsspec.linalg.design import Design
from rlsspec.linalg.subspace import ScaledSvd, trusted_cholesky
from rlsspec.problem.problem import Problem

_LARGEST_CONDITION = 1e8


class Covariance(ABC):
    freedom: float  # the trace of A(AᵀA + P)⁻¹Aᵀ

    @abstractmethod
    def root(self, rows: Array) -> Array:
        """An R with R·Rᵀ = rows·(AᵀA + P)⁻¹·rowsᵀ, so that no variance comes out negative."""

    @abstractmethod
    def diagonal(self) -> Array: ...


@dataclass
class _Full(Covariance):
    factor: Array
    freedom: float

    def root(self, rows: Array) -> Array:
        return rows @ self.factor

    def diagonal(self) -> Array:
        return np.square(self.factor).sum(axis=1)


class _LowRank(Covariance):
    """For a wide A and a positive diagonal P: the prior, shrunk along the few directions that the data sees."""

    def __init__(self, matrix: Array, precision: Array) -> None:
        self._prior = precision**-0.5
        self._directions, values, _ = np.linalg.svd((matrix * self._prior).T, full_matrices=False)
        self._learnt = values**2 / (1 + values**2)
        self._shrink = 1 - (1 + values**2) ** -0.5
        self.freedom = float(self._learnt.sum())

    def root(self, rows: Array) -> Array:
        rows = rows * self._prior
        return rows - (rows @ self._directions * self._shrink) @ self._directions.T

    def diagonal(self) -> Array:
        left = 1 - np.square(self._directions) @ self._learnt
        variances = left * self._prior**2
        for cancelled in column_chunks(np.flatnonzero(left < 1e-6), len(left)):
            variances[cancelled] = np.square(self.root(1.0 * (cancelled[:, None] == np.arange(len(left))))).sum(axis=1)
        return variances


def covariance_of(problem: Problem, design: Design, weights: Array, live: Indices) -> Covariance:
    """The inverse Hessian in the `live` coefficients, of a weighted design and the problem's quadratic penalties."""
    rows, count, zero = design.shape[0], len(live), np.zeros((1, 1))
    diagonal, roots = problem.box.l2 * np.ones((design.shape[1], 1)), []
    for block in problem.blocks:
        if block.operator is None:
            diagonal = diagonal + block.function.curvature(zero)
        else:
            roots.append((np.sqrt(block.function.curvature(zero)) * dense(block.operator.matrix))[:, live])
    precision = diagonal[live, 0]
    if rows < count and not roots and precision.all():
        check_dense_size(rows, count, "the posterior")
        return _LowRank(np.sqrt(weights) * design.columns(live), precision)

    check_dense_size(count, count, "the posterior")
    gram = design.gram(weights)[np.ix_(live, live)]
    hessian = gram + np.diag(precision) + sum(root.T @ root for root in roots)
    if (upper := trusted_cholesky(hessian, _LARGEST_CONDITION)) is not None:
        from scipy.linalg import lapack

        factor = lapack.dtrtri(upper)[0]
        return _Full(factor, float(np.vdot(factor, gram @ factor)))
    check_dense_size(rows + count, count, "the posterior")
    svd = ScaledSvd(np.vstack([np.sqrt(weights) * design.columns(live), np.diag(np.sqrt(precision)), *roots]))
    if len(svd.values) < count:
        raise SpecError("the posterior is improper: neither the data nor a penalty holds some direction. Add a ridge.")
    return _Full(svd.right / svd.values / svd.norms[:, None], float(np.square(svd.left[:rows]).sum()))

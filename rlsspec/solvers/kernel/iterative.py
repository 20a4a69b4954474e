"""Solving (S·K + ridge)·w = g by conjugate gradients, preconditioned by a factor with K ≈ ΦΦᵀ.

With w = S·x the system is (K·S + ridge)·x = e, which is self-adjoint in the inner product of S. So is the
preconditioner, the same with ΦΦᵀ for K, and S needs no square root.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import EPS, Array, reciprocal
from rlsspec.linalg.graph_root import GraphRoot
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.linalg.low_rank import partial_factor, pivoted_cholesky
from rlsspec.linalg.threads import serial_blas
from rlsspec.solvers.kernel.curvature import Curvature

Core = Callable[[Array], Array]  # the inverse of ridge + ΦᵀSΦ
_TRIAL_STEPS = 12  # after these, the rate so far is taken to foretell the rest


@dataclass
class Factor:
    """Φ, and what is the same for every system that uses it."""

    columns: Array
    asked: int  # the rank that was asked for; Φ has fewer columns if they explain all of K
    grams: dict[GraphRoot, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, design: KernelDesign, rank: int, first: Array | None = None) -> Factor:
        """The design keeps its best factor, for the other targets, Newton steps and lambdas."""
        kept: Factor | None = design.memo.get("factor")
        if kept is None or (kept.asked < rank and not kept.is_whole):
            if 2 * rank >= design.size and design.fits:
                lower, order = pivoted_cholesky(design.matrix, 16 * EPS * design.diagonal.max())
                kept = cls(lower[np.argsort(order)], max(rank, design.size))
            else:
                kept = cls(np.ascontiguousarray(partial_factor(design, rank, first=first)[0]), rank)
            design.memo["factor"] = kept
        return kept

    @property
    def is_whole(self) -> bool:
        return self.columns.shape[1] < self.asked or self.asked >= len(self.columns)

    def graph_gram(self, root: GraphRoot) -> Array:
        if root not in self.grams:
            self.grams[root] = root.gram(self.columns)
        return self.grams[root]


def _spectrum(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values, 0.0)[:, None], vectors


def _whitening(gram: Array, ridge: float) -> Array:
    """W with WᵀW the inverse of gram + ridge."""
    from scipy.linalg import lapack

    try:
        factor = np.linalg.cholesky(gram + ridge * np.eye(len(gram)))
        with serial_blas(len(gram) ** 3 / 3):
            return lapack.dtrtri(factor, lower=True)[0]
    except np.linalg.LinAlgError:  # round-off in the Gram matrix exceeds the ridge
        values, vectors = _spectrum(gram)
        return vectors.T / np.sqrt(values + ridge)


def core_inverse(factor: Factor, curvature: Curvature, ridge: float | Array) -> Core:
    """Where the ridge or one graph's weight differs by column, one basis makes all those systems diagonal."""
    if not factor.columns.size:
        return lambda c: c
    gram, linked = curvature.loss_gram(factor.columns), curvature.linked
    for root, weight in curvature.graphs:
        for k in range(linked):
            gram[k::linked, k::linked] += np.min(weight) * factor.graph_gram(root)
    if np.ptp(ridge):
        values, vectors = _spectrum(gram)
        return lambda c: vectors @ (vectors.T @ c / (values + ridge))
    whiten = _whitening(gram, float(np.min(ridge)))
    for root, weight in curvature.graphs:
        if np.ptp(weight):
            rates, rotation = _spectrum(whiten @ factor.graph_gram(root) @ whiten.T)
            basis, stiffness = whiten.T @ rotation, 1 + rates * (weight - np.min(weight))
            return lambda c: basis @ (basis.T @ c / stiffness)
    return lambda c: (whiten.T @ (whiten @ c.reshape(len(whiten), -1))).reshape(c.shape)


@dataclass(frozen=True, eq=False)
class ConjugateGradients:
    design: KernelDesign
    curvature: Curvature
    ridge: float | Array
    factor: Array
    core: Core

    def _explained(self, g: Array) -> Array:
        return self.factor @ self.core((g.T @ self.factor).T)

    def solve(self, g: Array, enough: Array, steps: int, patient: bool) -> tuple[Array, int, bool]:
        """w, the steps taken, and whether they sufficed. `enough` is each system's squared residual to reach."""
        apply, inner = self.curvature.apply, self.curvature.inner
        outputs = self._explained(g)
        w = (g - apply(outputs)) / self.ridge
        error = outputs - self.design.multiply(w)
        direction, size, first = np.zeros_like(g), np.zeros_like(enough), np.inf
        for step in range(steps):
            residual = apply(error)
            excess = inner(residual, residual) / enough
            if not step:  # the recurrence resolves no more than this; a further pass can
                enough, excess = enough * np.maximum(1e-26 * excess, 1.0), np.minimum(excess, 1e26)
                first = excess.max()
            smoothed = error - self._explained(residual)
            previous, size = size, np.where(excess > 1, np.maximum(inner(smoothed, residual), 0.0), 0.0)
            if not size.any():
                return w, step, True
            hopeless = step >= _TRIAL_STEPS and np.log(first / excess.max()) * 1.2 * steps < np.log(first) * step
            if (hopeless and not patient) or seconds_left() <= 0:
                return w, step, False
            direction = smoothed + size * reciprocal(previous) * direction
            pushed = apply(direction)
            image = self.design.multiply(pushed) + self.ridge * direction
            length = size * reciprocal(np.maximum(inner(pushed, image), 0.0))
            w += length * pushed
            error -= length * image
        return w, steps, False

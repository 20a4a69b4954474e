"""The Hessian S of the loss and the graph terms in the outputs f, with the intercept eliminated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import Array, Indices, column_chunks, reciprocal
from rlsspec.linalg.graph_root import GraphRoot


@dataclass(frozen=True, eq=False)
class Curvature:
    """S = H − H1(1ᵀH1)⁺1ᵀH + Σ weight·L, with the middle term only if there is an intercept. H is diagonal."""

    rows: Array  # H, as one column
    graphs: tuple[tuple[GraphRoot, float | Array], ...] = ()  # along a path, a weight for each column of f
    intercept: bool = False

    @property
    def linked(self) -> int:
        """How many columns of f form one system."""
        return 1

    @cached_property
    def active(self) -> Indices:
        return np.flatnonzero(self.rows.any(axis=1))

    def of_loss(self, f: Array) -> Array:
        """H·f."""
        return self.rows * f

    def level(self, pull: Array) -> Array:
        """The intercept b with 1ᵀH(1b) = 1ᵀpull."""
        return pull.sum(axis=0) * reciprocal(self.rows.sum(axis=0)) * self.intercept

    def less_level(self, pull: Array) -> Array:
        """What the best intercept leaves of a pull on the outputs."""
        return pull - self.of_loss(self.level(pull)[None, :]) if self.intercept else pull

    def apply(self, f: Array) -> Array:
        result = self.less_level(self.of_loss(f))
        for root, weight in self.graphs:
            result += weight * root.squared(f)
        return result

    def inner(self, a: Array, b: Array) -> Array:
        """One number for each system."""
        return np.einsum("ij,ij->j", a, b)

    def loss_gram(self, factor: Array) -> Array:
        """factorᵀ·S·factor without the graphs. Linked columns' coefficients are flattened by rows."""
        weights, part = self.rows[self.active], factor[self.active]
        if self.intercept and len(part):
            part -= weights.T @ part / weights.sum()
        part *= np.sqrt(weights)
        return part.T @ part


@dataclass(frozen=True, eq=False)
class SoftmaxCurvature(Curvature):
    """`rows` are weight·q, with q the probabilities, and each row's H is weight·(diag(q) − qqᵀ)."""

    @property
    def linked(self) -> int:
        return int(self.rows.shape[1])

    @cached_property
    def _shares(self) -> Array:
        return self.rows * reciprocal(self.rows.sum(axis=1, keepdims=True))

    def of_loss(self, f: Array) -> Array:
        return self.rows * (f - (self._shares * f).sum(axis=1, keepdims=True))

    @cached_property
    def _level_inverse(self) -> Array:
        links = self.rows.T @ self._shares
        return np.linalg.pinv(np.diag(links.sum(axis=1)) - links, rtol=1e-13, hermitian=True)

    def level(self, pull: Array) -> Array:
        return self._level_inverse @ pull.sum(axis=0) * self.intercept

    def inner(self, a: Array, b: Array) -> Array:
        return np.array([np.vdot(a, b)])

    def loss_gram(self, factor: Array) -> Array:
        classes, basis = self.linked, np.column_stack([factor, np.ones(len(factor))])
        gram = np.zeros((basis.shape[1] * classes,) * 2)
        for rows in column_chunks(self.active, len(gram)):
            roots = np.sqrt(self.rows[rows] * self._shares[rows])
            spread = (basis[rows, :, None] * roots[:, None, :]).reshape(len(rows), -1)
            gram -= spread.T @ spread
        for k in range(classes):
            gram[k::classes, k::classes] = basis.T @ (self.rows[:, [k]] * (1 - self._shares[:, [k]]) * basis)
        cross, gram = gram[:-classes, -classes:], gram[:-classes, :-classes]
        return gram - cross @ self._level_inverse @ cross.T if self.intercept else gram

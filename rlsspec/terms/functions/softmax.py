"""The multinomial loss bound to its data. It links the entries of a row, and so does its dual."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, inner, reciprocal
from rlsspec.terms.functions.row_loss import RowLoss

_LARGEST_HESSIAN = 8000
_ROW_ROUND_OFF = 1e-13


def softmax(f: Array) -> Array:
    powers = np.exp(f - f.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Softmax(RowLoss):
    """A dual is weights·(q − the row's class), for probabilities q: so its rows sum to 0."""

    elementwise: ClassVar[bool] = False

    @cached_property
    def _own_class(self) -> Array:
        return self.y > 0

    def probabilities(self, z: Array) -> Array:
        return softmax(self.outputs(z))

    def conjugate(self, u: Array) -> float:
        slopes = np.clip(u * self._inverse_weights, *self._unweighted_range)
        total = inner(self.weights, self.loss.conjugate(self.y, self._summing_to_zero(slopes, np.ones((1, 1)))))
        return total if self.offset is None else total - inner(self.offset, u)

    def _summing_to_zero(self, u: Array, weights: Array) -> Array:
        others = np.where(self._own_class, 0.0, np.maximum(u, 0.0))
        total = others.sum(axis=1, keepdims=True)
        kept = np.minimum(total, weights)
        return np.where(
            self._own_class, -kept, others * np.divide(kept, total, out=np.ones_like(total), where=kept < total)
        )

    def clip_dual(self, u: Array) -> Array:
        return self._summing_to_zero(u, self.weights)

    def dual_limit(self, u: Array) -> float:
        if not (np.abs(u.sum(axis=1)) <= _ROW_ROUND_OFF * np.abs(u).sum(axis=1)).all():
            return 0.0
        return super().dual_limit(u)

    def _masses(self, u: Array) -> Array:
        """weights·q."""
        return np.maximum(u + self.weights * self._own_class, 0.0)

    def dual_room(self, u: Array) -> Array:
        # The same for a whole row, so that moving each class's column alike keeps the rows' sums.
        return self._masses(u).min(axis=1, keepdims=True)

    def balancing_step(self, u: Array, basis: Array, excess: Array) -> Array:
        """A change d to u with basisᵀd = −excess, whose rows sum to 0: a Newton step in the directions of `basis`.

        Each probability moves in proportion to itself, so tiny ones keep their sign.
        """
        (rows, size), classes = basis.shape, u.shape[1]
        if not 0 < classes * size <= _LARGEST_HESSIAN:
            return np.zeros_like(u)
        masses = self._masses(u)
        q = masses * self._inverse_weights
        rest = np.where(self._own_class, np.maximum(-u, 0.0) * self._inverse_weights, 1 - q)
        hessian = np.zeros((classes * size, classes * size))
        step = max(1, 2_000_000 // len(hessian))
        for start in range(0, rows, step):
            part = slice(start, start + step)
            spread = (np.sqrt(masses[part] * q[part])[:, :, None] * basis[part, None, :]).reshape(-1, len(hessian))
            hessian -= spread.T @ spread
        for k in range(classes):
            block = slice(k * size, (k + 1) * size)
            hessian[block, block] = basis.T @ ((masses[:, [k]] * rest[:, [k]]) * basis)
        scale = reciprocal(np.sqrt(np.abs(np.diag(hessian))))
        if not np.isfinite(hessian.sum() + excess.sum()):
            return np.zeros_like(u)
        solution = scale * np.linalg.lstsq(hessian * scale * scale[:, None], scale * excess.T.ravel(), rcond=1e-13)[0]
        shift = basis @ solution.reshape(classes, size).T
        shift -= (shift * self._own_class).sum(axis=1, keepdims=True)
        change = np.where(self._own_class, 0.0, masses * ((q * shift).sum(axis=1, keepdims=True) - shift))
        return change - self._own_class * change.sum(axis=1, keepdims=True)

    @cached_property
    def absorbing_rows(self) -> Array:
        return np.zeros((1, 1), dtype=bool)

"""What follows from a loss being linear in pieces."""

from typing import ClassVar

import numpy as np

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.functions.pieces import Pieces
from rlsspec.terms.loss import Loss


class PiecewiseLoss(Loss):
    """A subclass gives only `pieces`."""

    piecewise_quadratic: ClassVar[bool] = True

    def pieces(self, y: Array) -> Pieces:
        raise NotImplementedError

    def cvxpy(self, y: Array, f: Expression) -> Expression:
        return self.scaled_cvxpy(y, f, 1.0)[0]

    def scaled_cvxpy(self, y: Array, f: Expression, unit: float) -> tuple[Expression, float]:
        import cvxpy as cp

        pieces = self.pieces(y)
        low, high = (np.broadcast_to(slope, y.shape) for slope in (pieces.low, pieces.high))
        left = cp.multiply(low, f - (pieces.kink - pieces.epsilon) / unit)
        right = cp.multiply(high, f - (pieces.kink + pieces.epsilon) / unit)
        return cp.maximum(left, right, 0) if pieces.epsilon else cp.maximum(left, right), unit

    def value(self, y: Array, f: Array) -> Array:
        return self.pieces(y).value(f)

    def subgradient(self, y: Array, f: Array) -> Array:
        return self.pieces(y).subgradient(f)

    def prox(self, y: Array, v: Array, t: float | Array) -> Array:
        return self.pieces(y).prox(v, t)

    def conjugate(self, y: Array, u: Array) -> Array:
        return self.pieces(y).conjugate(u)

    def dual_range(self, y: Array) -> tuple[Array, Array]:
        pieces = self.pieces(y)
        return pieces.low, pieces.high

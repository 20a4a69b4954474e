"""Differences of any order between consecutive coefficients."""

from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.linalg.operator import Operator


def pair_sums(w: Array, order: int) -> Array:
    """Differences along the first axis with every sign made positive."""
    for _ in range(order):
        w = w[1:] + w[:-1]
    return w


def spread_back(u: Array, order: int, combine: np.ufunc = np.subtract) -> Array:
    """The transpose of differences along the first axis or, with `np.add`, of `pair_sums`."""
    for _ in range(order):
        wider = np.empty((len(u) + 1, *u.shape[1:]))
        combine(u[:-1], u[1:], out=wider[1:-1])
        wider[0], wider[-1] = combine(0.0, u[0]), u[-1]
        u = wider
    return u


def running_sums(r: Array, order: int) -> Array:
    """The u whose `spread_back` is r in all but the last `order` entries, which hold whatever no u can give."""
    for _ in range(order):
        r = -np.cumsum(r[:-1], axis=0)
    return r


def polynomials(size: int, count: int) -> Array:
    return np.polynomial.legendre.legvander(np.linspace(-1.0, 1.0, size), min(count, size) - 1)


def at_least_typical(u: Array) -> Array:
    size = np.abs(u)
    return np.maximum(size, size.mean(axis=0), out=size)


class Differences(Operator):
    """The first order is w[i + 1] − w[i]. There are more coefficients than the order."""

    def __init__(self, size: int, order: int = 1) -> None:
        self.size, self.order = size, order

    @cached_property
    def matrix(self) -> AnyMatrix:
        from scipy import sparse

        stencil = spread_back(np.ones(1), self.order)
        return sparse.diags_array(stencil, offsets=range(len(stencil)), shape=(self.rows, self.size), format="csr")

    @property
    def rows(self) -> int:
        return self.size - self.order

    def apply(self, w: Array) -> Array:
        return np.diff(w, self.order, axis=0)

    def adjoint(self, u: Array) -> Array:
        return spread_back(u, self.order)

    def magnitude(self, w: Array) -> Array:
        return pair_sums(np.abs(w), self.order)

    def adjoint_magnitude(self, u: Array) -> Array:
        return spread_back(at_least_typical(u), self.order, np.add)

    @property
    def invertible(self) -> bool:
        return True

    @cached_property
    def null_space(self) -> AnyMatrix:
        return polynomials(self.size, self.order)

    def solve_adjoint(self, r: Array) -> Array:
        return running_sums(r, self.order)

"""First differences, behind which a uniform l1 norm and an ordering both have an exact prox."""

from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, Indices, reciprocal
from rlsspec.linalg.differences import Differences, running_sums
from rlsspec.linalg.operator import Operator, Selection
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Function

RISING, FALLING = ElasticBox(lower=np.zeros((1, 1))), ElasticBox(upper=np.zeros((1, 1)))


def is_l1(function: Function) -> bool:
    return isinstance(function, ElasticBox) and function.has_l1 and not (function.has_l2 or function.has_bounds)


def has_exact_step(function: Function) -> bool:
    if function is RISING or function is FALLING:
        return True
    return isinstance(function, ElasticBox) and is_l1(function) and function.l1.size == 1


def exact_step(function: Function, y: Array, weights: Array) -> tuple[Array, Array]:
    """The minimiser of Σ weights·(w − y)²/2 + function(differences of w), and its duals. Weights are positive."""
    from rlsspec.linalg.chain_kernel import pool_violators, total_variation

    assert isinstance(function, ElasticBox)
    lines, line_weights = (np.require(a.T, float, "C") for a in (y, weights))
    w, u = np.empty(lines.shape), np.empty((len(lines), len(y) - 1))
    if function.has_bounds:
        pool_violators(lines, line_weights, 1.0 if function is RISING else -1.0, w, u)
    else:
        total_variation(lines, line_weights, float(function.l1.item()), w, u)
    return w.T, u.T


class Chain(Differences):
    def __init__(self, size: int) -> None:
        super().__init__(size, 1)

    def has_prox(self, function: Function) -> bool:
        return has_exact_step(function)

    def prox(self, function: Function, v: Array, step: float) -> Array:
        return exact_step(function, v, np.full((1, 1), 1 / step))[0]


class ScaledChain(Operator):
    """First differences of w[picked] / scale, with nothing picked twice. A scale of 0 stands for a value fixed at 0."""

    def __init__(self, picked: Indices, scale: Array, size: int) -> None:
        self.picked, self.scale, self.size = picked, scale, size
        selection = Selection(picked, size).matrix * reciprocal(scale)
        super().__init__((Differences(len(picked)).matrix @ selection).tocsr())

    @property
    def invertible(self) -> bool:
        return bool(self.scale.all())

    @cached_property
    def null_space(self) -> AnyMatrix:
        from scipy import sparse

        columns, values = np.arange(self.size), np.ones(self.size)
        columns[self.picked], values[self.picked] = -1, self.scale[:, 0]
        return sparse.csr_array((values, (np.arange(self.size), np.unique(columns, return_inverse=True)[1])))

    def solve_adjoint(self, r: Array) -> Array:
        return running_sums(r[self.picked] * self.scale, 1)

    def has_prox(self, function: Function) -> bool:
        return self.invertible and has_exact_step(function)

    def prox(self, function: Function, v: Array, step: float) -> Array:
        result = v.copy()
        result[self.picked] = self.scale * exact_step(function, v[self.picked] / self.scale, self.scale**2 / step)[0]
        return result

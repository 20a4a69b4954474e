"""The sorted l1 norm."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rlsspec.linalg.arrays import Array, Expression, Indices
from rlsspec.terms.functions.function import Conic
from rlsspec.terms.functions.norm import Norm


@dataclass(frozen=True, eq=False)
class SortedNorm(Norm):
    """Σ weights_j·(j-th largest abs(z)): over all of z if there is a weight for each entry, else in each column."""

    weights: Array  # (count, 1): non-increasing, the first positive

    piecewise_quadratic = True

    def _ranked(self, z: Array) -> tuple[Array, Indices]:
        """The sizes, largest first, in a column for each set that is sorted on its own; and each one's place in z."""
        sizes = np.abs(z).reshape(len(self.weights), -1)
        order = (-sizes).argsort(axis=0) * sizes.shape[1] + np.arange(sizes.shape[1])
        return sizes.take(order), order

    @staticmethod
    def _unranked(ranked: Array, order: Indices, z: Array) -> Array:
        sizes = np.empty(z.size)
        sizes[order] = ranked
        return np.sign(z) * sizes.reshape(z.shape)

    def value(self, z: Array) -> float:
        return float((self.weights * self._ranked(z)[0]).sum())

    def dual_norm(self, u: Array) -> float:
        return float((self._ranked(u)[0].cumsum(axis=0) / self.weights.cumsum(axis=0)).max())

    def with_strength(self, strength: float) -> SortedNorm:
        return SortedNorm(strength * self.weights)

    def prox(self, v: Array, step: float) -> Array:
        from scipy.optimize import isotonic_regression

        sizes, order = self._ranked(v)
        pooled = [isotonic_regression(column, increasing=False).x for column in (sizes - step * self.weights).T]
        return self._unranked(np.maximum(np.column_stack(pooled), 0.0), order, v)

    def subgradient(self, z: Array) -> Array:
        return self._unranked(self.weights, self._ranked(z)[1], z)

    def expression(self, z: Expression) -> Expression:
        """The norm as one CVXPY expression, of a size that is the entries times the distinct weights."""
        import cvxpy as cp

        sizes = cp.abs(cp.reshape(z, (len(self.weights), -1), order="C"))
        return sum(cp.dotsort(sizes[:, column], self.weights[:, 0]) for column in range(sizes.shape[1]))

    def cvxpy(self, z: Expression, unit: Array) -> Conic:
        count, largest = len(self.weights), float(self.weights[0, 0])
        relative = self.weights / largest
        if len(np.unique(relative)) <= max(np.log2(count) ** 2 / 2, 8):
            return Conic(SortedNorm(relative).expression(z), largest * unit.item())
        ranked, constraints = _relaxed_sort(z, count)
        return Conic((relative.T @ ranked).sum(), largest * unit.item(), constraints)

    def cvxpy_entries(self, shape: tuple[int, int]) -> float:
        count = len(self.weights)
        return float(50 * count * min(np.log2(count) ** 2, len(np.unique(self.weights))))


def _comparators(count: int) -> Iterator[tuple[Indices, Indices]]:
    """The layers of Batcher's merge exchange, a sorting network of about count·log₂²(count)/4 pairs."""
    wires, half = np.arange(count), 1 << (count - 1).bit_length() - 1
    bit = half
    while bit:
        span, wanted, distance = half, 0, bit
        while distance:
            first = wires[(wires & bit == wanted) & (wires + distance < count)]
            yield first, first + distance
            distance, span, wanted = span - bit, span // 2, bit
        bit //= 2


def _relaxed_sort(z: Expression, count: int) -> tuple[Expression, tuple[Expression, ...]]:
    """abs(z) passed through a sorting network whose comparators keep their sum, but may overstate the larger output.

    That only moves mass towards larger weights, so the least weighted sum of the outputs is the true sort's.
    """
    import cvxpy as cp

    carried, inputs, used = np.arange(count), [], count  # which variable each wire holds now
    for first, second in _comparators(count):
        inputs.append((carried[first], carried[second]))
        carried[first] = used + 2 * np.arange(len(first))
        carried[second] = carried[first] + 1
        used += 2 * len(first)
    entries = cp.reshape(z, (count, -1), order="C")
    values = cp.Variable((used, entries.shape[1]))
    a, b = (values[np.concatenate(side)] for side in zip(*inputs, strict=True))
    larger, smaller = values[count::2], values[count + 1 :: 2]
    sizes = values[:count]
    return values[carried], (sizes >= entries, sizes >= -entries, larger >= a, larger >= b, larger + smaller == a + b)

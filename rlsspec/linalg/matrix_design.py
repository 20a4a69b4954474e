"""A stored matrix, dense or sparse, centred and scaled without being copied."""

from functools import cached_property
from threading import get_ident

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import (
    EPS,
    AnyMatrix,
    Array,
    Indices,
    column_chunks,
    column_norms,
    matrix_times,
    nonzero_rows,
    reciprocal,
)
from rlsspec.linalg.design import Design, cross_product
from rlsspec.linalg.gathered import GatheredColumns
from rlsspec.linalg.moments import Moments

_GRAM_FLOPS_A_STEP = 1e10  # between looks at the clock
_MOST_BLUR = 1e-9
_MOST_PRECISE_ENTRIES = 20_000
_MOST_CENTRED_ENTRIES_KEPT = 16_000_000


class MatrixDesign(Design):
    """(X − mean)·diag(factor). A constant column's factor is 0; under `standardize` the others' are 1/spread."""

    def __init__(self, X: AnyMatrix, moments: Moments | None = None, standardize: bool = False) -> None:
        rows, columns = self.shape = X.shape
        moments = moments or Moments(np.zeros(columns), column_norms(X) / rows**0.5, np.empty(0, dtype=np.intp))
        self.is_sparse = not isinstance(X, np.ndarray)
        self._X, self._far, self._spread = X, moments.far, moments.spread
        self._mean = moments.mean if moments.mean.any() else None
        self._given_mean, self._remainder = moments.mean, moments.remainder
        self._factor: Array | None = None
        if standardize:
            self._factor = reciprocal(moments.spread)
        elif len(self._far) and not moments.spread[self._far].all():
            self._factor = (moments.spread > 0).astype(float)
        self.norms = rows**0.5 * (moments.spread if self._factor is None else moments.spread * self._factor)
        if self.is_sparse and len(self._far):
            self._centre_far_sparse_columns(moments.mean)

    def _centre_far_sparse_columns(self, mean: Array) -> None:
        # Such columns have next to no zeros, so this fills in next to nothing.
        from scipy import sparse

        far_mean = np.zeros_like(mean)
        far_mean[self._far] = mean[self._far]
        ones = sparse.csc_array(np.ones((self.shape[0], 1)))
        self._X = sparse.csc_array(self._X - ones @ sparse.csc_array(far_mean[None, :]))
        self._mean, self._far = mean - far_mean + self._remainder, self._far[:0]

    @cached_property
    def _transpose(self) -> AnyMatrix:
        return self._X.T

    @property
    def blur(self) -> Array:
        return np.minimum(EPS / 2 * np.abs(self._given_mean) * reciprocal(self._spread), _MOST_BLUR)

    @property
    def given_spread(self) -> Array:
        return self._spread

    @cached_property
    def _kept_far_columns(self) -> list[tuple[Indices, Array | None]]:
        keep = len(self._far) * self.shape[0] <= _MOST_CENTRED_ENTRIES_KEPT
        return [(chunk, self.columns(chunk) if keep else None) for chunk in column_chunks(self._far, self.shape[0])]

    @cached_property
    def _room(self) -> int:
        """How many columns may be copied out for products with a sparse w."""
        rows, columns = self.shape
        return columns // 4 if self.is_sparse else min(columns // 4, _MOST_CENTRED_ENTRIES_KEPT // rows)

    def _apply_to_few(self, w: Array, used: Indices) -> Array:
        if self.is_sparse:
            matrix, shift = self.explicit(used)
            return matrix @ w[used] - shift @ w[used]
        # A design may serve several threads, so each has its own copies.
        if (key := ("gathered", get_ident())) not in self.memo:
            self.memo[key] = GatheredColumns(self.shape, self._room)
        result: Array = self.memo[key].times(w, used, self.columns)
        return result

    def apply(self, w: Array) -> Array:
        if self._X.size > 100_000 and len(used := nonzero_rows(w)) * (1 if w.shape[1] > 1 else 3) <= self._room:
            return self._apply_to_few(w, used)
        near = w if self._factor is None else w * self._factor[:, None]
        if len(self._far):
            near = near.copy()
            near[self._far] = 0
        result = matrix_times(self._X, near)
        if self._mean is not None:
            result -= self._mean @ near
        if len(self._far):
            for chunk, block in self._kept_far_columns:
                result += (self.columns(chunk) if block is None else block) @ w[chunk]
        return result

    def adjoint(self, u: Array) -> Array:
        result = matrix_times(self._transpose, u).T
        if self._mean is not None:
            for k, total in enumerate(np.add.reduce(u).tolist()):
                result[k] -= total * self._mean
        if self._factor is not None:
            result *= self._factor
        if len(self._far):
            for chunk, block in self._kept_far_columns:
                result[:, chunk] = u.T @ (self.columns(chunk) if block is None else block)
        return result.T

    def precise_adjoint(self, u: Array) -> Array:
        if self.is_sparse or self._X.size * u.shape[1] > _MOST_PRECISE_ENTRIES:
            return self.adjoint(u)
        block = self._centre_and_scale(self._X.astype(np.longdouble), slice(None))
        return (block.T @ u).astype(float)

    def explicit(self, picked: Indices | None = None) -> tuple[AnyMatrix, Array]:
        which = slice(None) if picked is None else picked
        if picked is None:
            matrix = self._X.copy() if self.is_sparse else self._X.copy(order="K")
        else:
            matrix = (
                self._X.take(picked, axis=1)
                if not self.is_sparse and self._X.flags.c_contiguous
                else self._X[:, picked]
            )
        shift = np.zeros(matrix.shape[1]) if self._mean is None else self._mean[which]
        if not self.is_sparse:
            return self._centre_and_scale(matrix, which), np.zeros_like(shift)
        if self._factor is not None:
            matrix.data *= np.repeat(self._factor[which], np.diff(matrix.indptr))
            shift = shift * self._factor[which]
        return matrix, shift

    def _centre_and_scale(self, block: Array, which: slice | Indices) -> Array:
        if self._mean is not None:
            block -= self._mean[which]
        if self._remainder is not None:
            block -= self._remainder[which]
        if self._factor is not None:
            block *= self._factor[which]
        return block

    def unit_columns(self) -> Array | None:
        if self.is_sparse:
            return None
        rows, columns = self.shape
        single, step = np.empty((rows, columns + 1), np.float32), max(1, 40_000 // columns)
        factors = reciprocal(self.norms) * (1.0 if self._factor is None else self._factor)
        single[:, -1] = rows**-0.5
        for start in range(0, rows, step):
            block = self._X[start : start + step] - self._given_mean
            block *= factors
            single[start : start + step, :-1] = block
        return single

    def gram(self, weights: Array, picked: Indices | None = None) -> Array:
        if self.is_sparse or picked is not None:
            return super().gram(weights, picked)
        rows, columns = self.shape
        mean = self._mean
        centre_first = mean is not None and (
            weights.size > 1 or self._X.size < 10_000 or bool((np.abs(mean) > 2 * self._spread).any())
        )
        step = max(512, int(_GRAM_FLOPS_A_STEP / columns**2))
        if centre_first or weights.size > 1:
            step = min(step, max(2048, 500_000 // columns))
        gram = np.zeros((columns, columns))
        for start in range(0, rows, step):
            check_clock()
            block = self._X[start : start + step]
            block_weights = weights if weights.size == 1 else weights[start : start + step]
            gram += cross_product((block - mean if centre_first else block, np.zeros(0)), None, block_weights)
        if self._remainder is not None:
            total_weight = weights.sum() * rows / len(weights)
            gram -= total_weight * np.outer(self._remainder, self._remainder)
        if mean is not None and not centre_first:
            totals = np.ones(rows) @ self._X
            gram -= weights.item() * (np.outer(mean, totals - rows * mean) + np.outer(totals, mean))
        return gram if self._factor is None else gram * self._factor * self._factor[:, None]


class FactorDesign(MatrixDesign):
    """A small matrix that stands in for a tall one with the same Gram matrix."""

    has_gram = True

    def __init__(self, factor: Array, gram: Array) -> None:
        super().__init__(factor)
        self._gram = gram

    def gram(self, weights: Array, picked: Indices | None = None) -> Array:
        if weights.size > 1:
            return super().gram(weights, picked)
        return weights.item() * (self._gram if picked is None else self._gram[np.ix_(picked, picked)])

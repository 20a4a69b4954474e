"""A kernel, evaluated between two sets of rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array, dense
from rlsspec.linalg.distances import squared_distances, squared_lengths
from rlsspec.linalg.threads import on_threads

_ENTRIES_A_TILE = 250_000  # a product is still in the cache when its exponential is taken
_ENTRIES_A_THREAD = 250_000
_LARGEST_EXPONENT = 100.0  # one product then gives a Gaussian's exponent to about 1e-13
DIFFERENTIABLE = ("linear", "polynomial", "gaussian")

Filler = Callable[[AnyMatrix, Array], object]  # writes K(A, centres) into an array


@dataclass(frozen=True)
class KernelFunction:
    """Rows are dense or CSR. Under `precomputed` a row holds the kernel's values, and a centre picks a column."""

    name: str  # one of the built-in kernels, or "callable"
    gamma: float = 1.0
    coef0: float = 1.0
    degree: int = 2
    function: Callable[[Any, Any], Any] | None = None

    @property
    def of_distance(self) -> bool:
        return self.name in ("gaussian", "exponential")

    @property
    def is_known_definite(self) -> bool:
        return self.name not in ("precomputed", "callable") and self.coef0 >= 0

    def dimension(self, inputs: int) -> float:
        """Of the space of functions that it spans, at most."""
        if self.name == "polynomial":
            return math.comb(inputs + self.degree - (self.coef0 == 0), self.degree)
        return inputs if self.name == "linear" else math.inf

    def block(self, A: AnyMatrix, centres: AnyMatrix, out: Array | None = None) -> Array:
        out = np.empty((A.shape[0], centres.shape[0])) if out is None else out
        self._by_tiles(A, centres, out, None)
        return out

    def against(self, centres: AnyMatrix) -> Filler:
        """`block` for many calls on the same centres, which are prepared only once."""
        fill = self._filler(centres)
        return lambda A, out: self._by_tiles(A, centres, out, None, fill)

    def times(self, A: AnyMatrix, centres: AnyMatrix, w: Array) -> Array:
        """K(A, centres)·w, without ever holding that matrix."""
        if self.name == "linear":
            return A @ (centres.T @ w)
        result = np.zeros((A.shape[0], w.shape[1]))
        self._by_tiles(A, centres, result, w)
        return result

    def _by_tiles(
        self, A: AnyMatrix, centres: AnyMatrix, out: Array, w: Array | None, prepared: Filler | None = None
    ) -> None:
        """Write K(A, centres) into `out`, or its product with w, a few rows at a time."""
        count, width = A.shape[0], centres.shape[0]
        if not count or not width:
            return
        step, fill = max(_ENTRIES_A_TILE // width, min(max(A.shape[1], 16), 256)), prepared or self._filler(centres)
        starts = iter(range(0, count, step))  # shared by the threads

        def work() -> None:
            scratch = np.empty((0 if w is None else min(step, count), width))
            for start in starts:
                rows = slice(start, min(start + step, count))
                tile = out[rows] if w is None else scratch[: rows.stop - start]
                with np.errstate(over="ignore"):
                    fill(A[rows], tile)
                if w is not None:
                    out[rows] = tile @ w

        threads = 1 if self.name == "callable" else min(count * width // _ENTRIES_A_THREAD, 64)
        on_threads([work] * max(threads, 1), threads)

    def diagonal(self, A: AnyMatrix, centres: AnyMatrix) -> Array:
        """K between each row and the centre in the same place, which is that row."""
        if self.of_distance:
            return np.ones(A.shape[0])
        if self.name in ("linear", "polynomial"):
            with np.errstate(over="ignore"):
                return self._of_products(squared_lengths(A))
        runs = [slice(start, start + 64) for start in range(0, A.shape[0], 64)]
        return np.concatenate([self.block(A[run], centres[run]).diagonal() for run in runs])

    def slopes(self, A: Array, centres: Array) -> Iterator[Array]:
        """For each input in turn, the derivative of K(a, centre) in that entry of a."""
        if self.name == "gaussian":
            values = -2 * self.gamma * self.block(A, centres)
            return (values * (a[:, None] - c) for a, c in zip(A.T, centres.T, strict=True))
        values = np.ones((len(A), 1))
        if self.name == "polynomial":
            values = self.degree * self.gamma * (self.gamma * (A @ centres.T) + self.coef0) ** (self.degree - 1)
        return (values * c for c in centres.T)

    def _of_products(self, products: Array) -> Array:
        if self.name == "linear":
            return products
        base = self.gamma * products + self.coef0
        power = base.copy()
        for _ in range(self.degree - 1):  # pow is some twenty times slower than a product
            power *= base
        return power

    def _filler(self, centres: AnyMatrix) -> Filler:
        if self.name == "precomputed":
            return lambda A, out: np.copyto(out, dense(A[:, centres]))
        if self.name == "callable":
            return lambda A, out: np.copyto(out, self._called(A, centres))
        if self.of_distance:
            return self._distance_filler(centres)
        return lambda A, out: np.copyto(out, self._of_products(dense(A @ centres.T)))

    def _distance_filler(self, centres: AnyMatrix) -> Filler:
        is_dense = isinstance(centres, np.ndarray)
        middle = centres.mean(axis=0) if is_dense else None
        near = centres - middle if is_dense else centres
        lengths = squared_lengths(near)
        right = None
        if is_dense and self.name == "gaussian" and self.gamma * lengths.max() <= _LARGEST_EXPONENT:
            right = np.vstack([2 * self.gamma * near.T, -self.gamma * lengths, np.full(len(near), -self.gamma)])

        def fill(A: AnyMatrix, out: Array) -> None:
            A = dense(A) - middle if is_dense else type(centres)(A)
            if right is not None:
                np.matmul(np.column_stack([A, np.ones(len(A)), squared_lengths(A)]), right, out=out)
            else:
                distances = squared_distances(A, near, lengths)
                np.multiply(distances if self.name == "gaussian" else np.sqrt(distances), -self.gamma, out=out)
            np.exp(out, out=out)

        return fill

    def _called(self, A: AnyMatrix, centres: AnyMatrix) -> Array:
        assert self.function is not None
        shape = A.shape[0], centres.shape[0]
        usage = "It must take two matrices of rows, A and B, and return their kernel, of shape (len(A), len(B))."
        try:
            values = self.function(A.copy(), centres.copy())
            values = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
            values = values if np.iscomplexobj(values) else values.astype(float, copy=False)
        except Exception as error:
            raise SpecError(f"model: the kernel function raised {error!r}. {usage}") from error
        if values.shape != shape:
            raise SpecError(f"model: the kernel function returned shape {values.shape}, not {shape}. {usage}")
        if np.iscomplexobj(values):
            raise SpecError("model: the kernel function returned complex numbers. Return their real part.")
        if not np.isfinite(values).all():
            raise DataError("model: the kernel function returned NaN or infinity. Mend it, or rescale the data.")
        return values

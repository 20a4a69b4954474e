"""Means and centred cross-products of some rows, which can be merged and taken apart without the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import AnyMatrix, Array, dense

_ENTRIES_A_STEP = 2_000_000
_LEAST_SHARE_LEFT = 1e-2  # of a sum of squares, for a subtraction to keep nearly all its digits


@dataclass(frozen=True, eq=False)
class CrossMoments:
    """Of the columns of [X y]. The mean is kept in two parts, so that a column of timestamps loses nothing."""

    count: int  # rows of positive weight
    weight: float
    origin: Array  # an actual row, so that a constant column has a shift and products of exactly 0
    shift: Array
    products: Array  # Σ weight·(row − mean)(row − mean)ᵀ

    @classmethod
    def of(cls, X: AnyMatrix, y: Array, weights: Array | None = None) -> Self:
        """y has one column for each target, with any offset taken out."""
        rows, width = X.shape[0], X.shape[1] + y.shape[1]
        kept = np.arange(rows) if weights is None else np.flatnonzero(weights)
        X, step = X if isinstance(X, np.ndarray) else X.tocsr(), max(1024, _ENTRIES_A_STEP // width)
        total = None
        for start in range(0, len(kept), step):
            check_clock()
            chunk = slice(start, start + step) if len(kept) == rows else kept[start : start + step]
            part = cls._of_block(np.hstack([dense(X[chunk]), y[chunk]]), None if weights is None else weights[chunk])
            total = part if total is None else cls.merged([total, part])
        return total or cls(0, 0.0, np.zeros(width), np.zeros(width), np.zeros((width, width)))

    @classmethod
    def _of_block(cls, block: Array, weights: Array | None) -> Self:
        each = np.ones(len(block)) if weights is None else weights
        origin = block[each.argmax()].copy()
        block -= origin
        shift = each @ block / each.sum()
        block -= shift
        if weights is not None:
            block *= np.sqrt(weights)[:, None]
        return cls(len(block), float(each.sum()), origin, shift, block.T @ block)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        filled = [part for part in parts if part.count]
        if len(filled) < 2:
            return (filled or parts)[0]
        origin, weights = filled[0].origin, np.array([part.weight for part in filled])
        shifts = np.array([part.mean_less(origin) for part in filled])
        shift = weights @ shifts / weights.sum()
        between = (shifts - shift) * np.sqrt(weights)[:, None]
        products = between.T @ between
        for part in filled:
            products += part.products
        return cls(sum(part.count for part in filled), float(weights.sum()), origin, shift, products)

    def without(self, part: Self) -> Self | None:
        """The moments of the other rows, or None if too few digits would be left: then merge those rows' parts."""
        weight = self.weight - part.weight
        if weight < _LEAST_SHARE_LEFT * self.weight:
            return None
        apart = part.mean_less(self.origin) - self.shift
        pull = apart * (part.weight * self.weight / weight) ** 0.5
        products = np.outer(pull, -pull)
        products += self.products
        products -= part.products
        if (products.diagonal() < _LEAST_SHARE_LEFT * self.products.diagonal()).any():
            return None
        shift = self.shift - apart * (part.weight / weight)
        return type(self)(self.count - part.count, weight, self.origin, shift, products)

    @property
    def mean(self) -> Array:
        return self.origin + self.shift

    def mean_less(self, point: Array) -> Array:
        return (self.origin - point) + self.shift

    def gram(self, centred: bool) -> Array:
        """The weighted cross-products about the mean, or else about 0. It must not be modified."""
        if centred:
            return self.products
        pull = self.mean * self.weight**0.5
        gram = np.outer(pull, pull)
        gram += self.products
        return gram

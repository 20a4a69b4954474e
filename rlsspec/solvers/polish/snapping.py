"""Making exact the kinks that single coefficients, or pairs of them, sit on."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rlsspec.linalg.arrays import Array
from rlsspec.solvers.polish.local_model import LocalModel
from rlsspec.terms.functions.function import Block


class Kinks:
    """The coefficients that are fixed at a value, and the pairs that are tied to be equal, flattened by rows."""

    def __init__(self, terms: Sequence[Block], models: Sequence[LocalModel | None], coef: Array) -> None:
        self.fixed, self._values = np.zeros(coef.size, dtype=bool), np.zeros(coef.size)
        self._ties: list[Array] = []
        for term, model in zip(terms, models, strict=True):
            if model is not None and not term.on_predictions and model.held.any():
                self._add(term, model, coef.shape[1])

    def _add(self, term: Block, model: LocalModel, targets: int) -> None:
        rows, target = np.nonzero(model.held)
        values = model.point[rows, target]
        if term.operator is None:
            self._fix(rows * targets + target, values)
            return
        matrix = sparse.csr_array(term.operator.matrix)
        first, length = matrix.indptr[rows], np.diff(matrix.indptr)[rows]
        single = length == 1
        self._fix(matrix.indices[first[single]] * targets + target[single], values[single] / matrix.data[first[single]])
        pair = (length == 2) & (values == 0)
        pair[pair] = matrix.data[first[pair]] == -matrix.data[first[pair] + 1]
        self._ties.append(matrix.indices[first[pair] + np.array([[0], [1]])] * targets + target[pair])

    def _fix(self, entries: Array, values: Array) -> None:
        self.fixed[entries], self._values[entries] = True, values

    def pinned(self, coef: Array) -> Array:
        return np.where(self.fixed, self._values, coef.ravel()).reshape(coef.shape)

    def snapped(self, coef: Array) -> Array:
        if not self._ties:
            return self.pinned(coef)
        ends = np.hstack(self._ties)
        links = sparse.csr_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(coef.size, coef.size))
        _, piece = connected_components(links, directed=False)
        level = np.bincount(piece, coef.ravel()) / np.bincount(piece)
        level[piece[self.fixed]] = self._values[self.fixed]
        return self.pinned(level[piece].reshape(coef.shape))

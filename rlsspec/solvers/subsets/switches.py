"""A problem's counts as switches: an entry of w may be non-zero only while all its switches are on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem, infeasible
from rlsspec.terms.functions.count import Count, LimitedCount, PricedCount
from rlsspec.terms.functions.custom_penalty import CustomPenalty
from rlsspec.terms.functions.function import Block


def count_blocks(problem: Problem) -> list[Block]:
    return [block for block in problem.blocks if isinstance(block.function, Count)]


def without_counts(problem: Problem) -> Problem:
    return replace(problem, blocks=tuple(block for block in problem.blocks if not isinstance(block.function, Count)))


def why_not_subsets(problem: Problem) -> str | None:
    if not count_blocks(problem):
        return "needs an l0 penalty or a cardinality constraint"
    for term in without_counts(problem).terms:
        if not term.function.convex:
            return f"needs every term but l0 and cardinality to be convex, unlike {term.label}"
    return None


def never_negative(problem: Problem) -> bool:
    """No loss or built-in term is. A user's own penalty might be."""
    return not any(isinstance(block.function, CustomPenalty) for block in problem.blocks)


def _layer(block: Block, shape: tuple[int, int]) -> Indices:
    assert isinstance(block.function, Count)
    labels = np.full(shape, -1)
    labels[block.rows] = block.function.labels
    return labels.ravel()


def counted_alike(problem: Problem) -> bool:
    return len({_layer(block, problem.coef_shape).tobytes() for block in count_blocks(problem)}) == 1


class Switches:
    """For several problems that differ only in their prices and limits. Entries are those of w flattened by rows.

    Counts that group the entries alike share a layer of switches.
    """

    def __init__(self, problems: Sequence[Problem]) -> None:
        first = problems[0]
        layers: list[Indices] = []
        places = []
        for block in count_blocks(first):
            layer = _layer(block, first.coef_shape)
            places.append(next((at for at, known in enumerate(layers) if (known == layer).all()), len(layers)))
            layers += [layer] * (places[-1] == len(layers))
        sizes = [int(layer.max()) + 1 for layer in layers]
        starts = np.cumsum([0, *sizes])
        self.count = int(starts[-1])
        self.labels = np.array([np.where(a < 0, -1, a + start) for a, start in zip(layers, starts, strict=False)])
        self.layer = np.repeat(np.arange(len(layers)), sizes)  # of each switch
        self.sizes = np.bincount(self.labels[self.labels >= 0])
        self.prices, self.limits = np.zeros((len(problems), self.count)), np.tile(sizes, (len(problems), 1))
        self.forced = self.used(first.start())  # by bounds that keep an entry from 0
        for at, problem in enumerate(problems):
            for place, block in zip(places, count_blocks(problem), strict=True):
                if isinstance(block.function, PricedCount):
                    self.prices[at, self.layer == place] += block.function.prices
                elif isinstance(block.function, LimitedCount):
                    self.limits[at, place] = min(self.limits[at, place], block.function.limit)
            if (self.room(at, self.forced) < 0).any():
                raise infeasible(problem)

    @property
    def single(self) -> bool:
        """Whether no entry has two switches, and no switch two entries."""
        return len(self.labels) == 1 and bool(self.sizes.max() == 1)

    def used(self, coef: Array) -> Array:
        labels = self.labels[:, coef.ravel() != 0]
        return np.bincount(labels[labels >= 0], minlength=self.count) > 0

    def on_entries(self, values: Array, uncounted: float) -> Array:
        """Each switch's value on its entries, with one row for each layer."""
        return np.append(values, np.array(uncounted, dtype=values.dtype))[self.labels]

    def totals(self, values: Array) -> Array:
        """The sum over each switch's entries."""
        shifted = self.labels.ravel() + 1
        return np.bincount(shifted, np.tile(values.ravel(), len(self.labels)), self.count + 1)[1:]

    def allowed(self, on: Array) -> Array:
        return np.asarray(self.on_entries(on, True).all(axis=0))

    def room(self, at: int | slice, on: Array) -> Indices:
        """How many more may be on, in each layer."""
        return self.limits[at] - np.bincount(self.layer[on], minlength=len(self.labels))

    def costs(self, on: Array) -> Array:
        """What each problem charges for these switches; inf past a limit."""
        return np.where((self.room(slice(None), on) >= 0).all(axis=1), self.prices @ on, np.inf)

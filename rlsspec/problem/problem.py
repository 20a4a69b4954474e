"""The numerical problem that solvers and the certificate share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlsspec.errors import InfeasibleError
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.design import Design
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block, Function


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise loss(design·w + b) + box(w) + Σ blocks, over a (p, targets) matrix w and, if `intercept`, a row b.

    With an intercept the design's columns are centred by the sample weights.
    """

    design: Design
    loss: Function
    targets: int
    intercept: bool
    box: ElasticBox  # every lasso, ridge and bound, merged
    blocks: tuple[Block, ...] = ()
    unit: float = 1.0  # the natural size of a prediction
    loss_label: str = "the loss"
    box_label: str = ""

    @property
    def coef_shape(self) -> tuple[int, int]:
        return self.design.shape[1], self.targets

    @cached_property
    def terms(self) -> tuple[Block, ...]:
        """The loss, then the blocks: the order of a candidate's duals."""
        return (Block(self.loss, on_predictions=True, label=self.loss_label), *self.blocks)

    @property
    def convex(self) -> bool:
        return all(term.function.convex for term in self.terms)

    @property
    def has_conjugates(self) -> bool:
        return all(term.function.can("conjugate") for term in self.terms)

    @property
    def has_certificate(self) -> bool:
        """Whether a dual bound can exist."""
        return all(term.function.convex and term.function.can("conjugate") for term in self.terms)

    @property
    def loss_at_zero(self) -> float:
        key = ("loss at zero", self.loss)
        if key not in self.design.memo:
            self.design.memo[key] = abs(self.loss.value(np.zeros((self.design.shape[0], self.targets))))
        return float(self.design.memo[key])

    def plus(self, blocks: Iterable[Block]) -> Problem:
        box, labels, others = self.box, [self.box_label], list(self.blocks)
        for block in blocks:
            if isinstance(block.function, ElasticBox) and joins_box(block):
                box += block.function
                labels.append(block.label)
            else:
                others.append(block)
        box_label = " and ".join(dict.fromkeys(filter(None, labels)))
        return Problem(
            self.design,
            self.loss,
            self.targets,
            self.intercept,
            box,
            tuple(others),
            self.unit,
            self.loss_label,
            box_label,
        )

    def start(self) -> Array:
        """The coefficients nearest 0 that the bounds allow."""
        return self.box.clip(np.zeros(self.coef_shape))

    def objective(self, coef: Array, intercept: Array) -> float:
        return self.value(coef, self.design.apply(coef) + intercept)

    def value(self, coef: Array, predictions: Array) -> float:
        return self.box.value(coef) + sum(term.function.value(term.apply(coef, predictions)) for term in self.terms)


def infeasible(problem: Problem) -> InfeasibleError:
    labels = [block.label for block in problem.blocks if block.function.is_constraint]
    together = " and ".join([*labels, *(["the bounds"] if problem.box.has_bounds else [])])
    return InfeasibleError(f"the constraints are infeasible: no coefficients meet {together}. Loosen or remove one.")


def joins_box(block: Block) -> bool:
    return isinstance(block.function, ElasticBox) and block.operator is None and not block.on_predictions


def at_strength(blocks: Iterable[Block], strength: float) -> list[Block]:
    return [Block(b.function.with_strength(strength), b.operator, b.on_predictions, b.label) for b in blocks]


@dataclass(frozen=True, eq=False)
class Family:
    """Problems that differ only in the strength of some blocks: a path, or with nothing varying a single fit.

    They all have the same terms in the same order. The strengths come in the order to solve them in.
    """

    fixed: Problem
    varying: tuple[Block, ...] = ()  # at strength 1
    strengths: tuple[float, ...] = (1.0,)

    def __len__(self) -> int:
        return len(self.strengths)

    def __getitem__(self, index: int) -> Problem:
        strength = self.strengths[index]
        return self.fixed.plus(at_strength(self.varying, strength)) if self.varying else self.fixed

    def with_data(self, design: Design, loss: Function, intercept: bool) -> Family:
        return replace(self, fixed=replace(self.fixed, design=design, loss=loss, intercept=intercept))

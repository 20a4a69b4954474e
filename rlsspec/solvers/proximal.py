"""The prox of all a problem's non-smooth terms together.

The prox of a sum is not the composition of the proxes, except for a few known pairs: anything and a uniform ridge,
a convex scalar penalty and bounds, l1 and disjoint groups, l1 with equal factors and total variation.
"""

from dataclasses import replace

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.operator import Selection
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.scalar_prox import ScalarProx


def is_smooth(term: Block) -> bool:
    return term.function.can("gradient") and not term.function.is_constraint


def _is_uniform(values: Array) -> bool:
    return bool(values.min() == values.max())


def _is_scalar(block: Block) -> bool:
    return block.picks_rows and (block.function.elementwise or block.function.scalar is not None)


def _is_groups(block: Block) -> bool:
    return block.picks_rows and isinstance(block.function, GroupNorm)


def _is_total_variation(block: Block) -> bool:
    """Whether it is an l1 norm of differences between pairs of coefficients."""
    function = block.function
    if block.operator is None or not isinstance(function, ElasticBox) or function.has_l2 or function.has_bounds:
        return False
    matrix = block.operator.matrix
    return bool(((matrix != 0).sum(axis=1) == 2).all() and not matrix.sum(axis=1).any())


def _only_pins_zeros(box: ElasticBox) -> bool:
    """Whether the bounds do no more than hold some coefficients at 0, as they do those of constant columns."""
    return bool(((box.lower == -box.upper) & np.isin(box.upper, (0.0, np.inf))).all())


def why_no_joint_prox(problem: Problem) -> str | None:
    """None if `JointProx` takes the problem; else the reason, as it would follow a solver's name."""
    box, rough = problem.box, [block for block in problem.blocks if not is_smooth(block)]
    for block in rough:
        if not block.has_prox:
            return f"needs a prox for each term that is not smooth; {block.label} has none in the coefficients"
    if not rough:
        return None
    block = rough[0]
    takes_l1 = not box.has_l1 or _is_groups(block) or (_is_uniform(box.l1) and _is_total_variation(block))
    takes_bounds = (
        not box.has_bounds
        or (_is_scalar(block) and block.function.convex)
        or (_only_pins_zeros(box) and (_is_scalar(block) or _is_groups(block)))
    )
    if len(rough) == 1 and takes_l1 and takes_bounds:
        return None
    other = rough[1].label if len(rough) > 1 else problem.box_label or "a constant column's coefficient of 0"
    return f"needs one prox for all the terms that are not smooth; none is known for {block.label} with {other}"


def _by_entry(scalar: ScalarProx, v: Array, steps: Array) -> Array:
    from rlsspec.terms.custom.entry_kernel import prox_of_entries

    each_step, parameters = np.full(v.shape, steps * scalar.weights).ravel(), np.array([*scalar.parameters, 0.0])
    return prox_of_entries(scalar.compiled, v.flatten(), each_step, parameters).reshape(v.shape)


class JointProx:
    """The prox of the box and of the one block that is not smooth, for a problem that `why_no_joint_prox` passes.

    A ridge with unequal factors does not merge with a block. It is left out, for the caller to treat as smooth.
    """

    def __init__(self, problem: Problem) -> None:
        self.index = next((i for i, term in enumerate(problem.terms) if i and not is_smooth(term)), None)
        self._block = None if self.index is None else problem.terms[self.index]
        box = self._box = problem.box
        self.ridge_left_out = None if self._block is None or _is_uniform(box.l2) else box.l2
        self._ridge = 0.0 if self.ridge_left_out is not None else float(box.l2.max())
        self._without_ridge = ElasticBox(l1=box.l1, lower=box.lower, upper=box.upper)
        self._box_first = self._block is not None and _is_groups(self._block)
        self._scalar = self._block.function.scalar if self._block and self._block.operator is None else None
        self._last_step: tuple[Array, Array, Array] | None = None

    def metric(self, wanted: Array) -> Array:
        """The column nearest `wanted`, one positive number a row, whose inverse can serve as the steps."""
        block = self._block
        if block is None or self._scalar is not None:
            return wanted
        if not isinstance(block.function, GroupNorm) or not self._box_first:
            return np.full_like(wanted, wanted.max())
        metric, groups = wanted.copy(), block.function
        rows = block.rows
        metric[rows] = groups.by_row(np.maximum.reduceat(wanted[rows], groups.starts[:-1]))
        return metric

    def __call__(self, v: Array, steps: Array) -> Array:
        """argmin over w of Σ (w − v)²/(2·steps) + the terms, where 1/steps is a multiple of a `metric`."""
        block = self._block
        if block is None:
            return self._box.prox(v, steps)
        if self._ridge:
            shrink = 1 / (1 + steps * self._ridge)
            v, steps = v * shrink, steps * shrink
        if isinstance(block.function, GroupNorm) and self._box_first:
            v, groups = self._without_ridge.prox(v, steps), block.function
            by_group = block.apply(steps, steps)[groups.starts[:-1]]
            result = replace(block, function=replace(groups, weights=groups.weights * by_group)).prox(v, 1.0)
            self._last_step = v, result, steps
            return result
        result = block.prox(v, float(steps[0, 0])) if self._scalar is None else _by_entry(self._scalar, v, steps)
        self._last_step = v, result, steps
        return self._without_ridge.prox(result, steps)

    def duals(self) -> list[Array | None]:
        """Guesses in the order of `Problem.terms`: what the last prox step took off v is the block's Aᵀu."""
        if self._block is None or self.index is None or self._last_step is None:
            return []
        before, after, step = self._last_step
        dual, operator = (before - after) / step, self._block.operator
        if operator is not None:
            if not (isinstance(operator, Selection) or operator.invertible):
                return []
            dual = operator.solve_adjoint(dual)
        return [*[None] * self.index, dual]

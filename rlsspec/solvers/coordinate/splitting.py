"""How a problem's penalties split by coefficient or by group."""

from functools import cached_property

import numpy as np

from rlsspec.linalg.arrays import EPS, Array, Indices, norm, reciprocal
from rlsspec.linalg.operator import Selection
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate.scalar import scalar_of, scalar_slope, scalar_steps
from rlsspec.terms.functions.function import Block
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.quadratic import Quadratic

_LARGEST_GROUP = 3000  # each has its Gram matrix decomposed


def _splits(block: Block, targets: int) -> bool:
    operator, function = block.operator, block.function
    if block.on_predictions or not (
        operator is None or (isinstance(operator, Selection) and operator.counts.max() <= 1)
    ):
        return False
    if isinstance(function, GroupNorm):
        return targets == 1 or not function.each_target
    return function.scalar is not None


def why_not_separable(problem: Problem) -> str | None:
    """None for the box with sums of squares, or with one penalty on disjoint groups, or with one scalar penalty."""
    rough = [block for block in problem.blocks if block.on_predictions or not isinstance(block.function, Quadratic)]
    for block in rough:
        if not _splits(block, problem.targets):
            return f"needs penalties that split by coefficient or group, unlike {block.label}"
    if not rough:
        return None
    block, box = rough[0], problem.box
    if other := next((other for other in problem.blocks if other is not block), None):
        return f"cannot take {block.label} together with {other.label}"
    grouped = isinstance(block.function, GroupNorm)
    if isinstance(block.function, GroupNorm) and block.function.sizes.max(initial=0) > _LARGEST_GROUP:
        return f"takes groups of at most {_LARGEST_GROUP:,} columns, unlike {block.label}"
    if box.has_l1 and not grouped:
        return f"cannot take {block.label} together with {problem.box_label}"
    if box.has_bounds and (grouped or not block.function.convex):
        inside = box.rows(np.arange(problem.coef_shape[0])[block.rows])
        if any((np.isfinite(limit) & (limit != 0)).any() for limit in (inside.lower, inside.upper)):
            return f"takes no bound but 0 on the columns of {block.label}"
    return None


class Splitting:
    """What a family's problems share: which columns go together, and the kind of penalty besides the box."""

    def __init__(self, problem: Problem) -> None:
        self._count, self.rest = problem.coef_shape[0], problem.start()
        block = next((block for block in problem.blocks if not isinstance(block.function, Quadratic)), None)
        self.grouped = block is not None and isinstance(block.function, GroupNorm)
        self.scalar = block is not None and not self.grouped
        self.plain = block is None
        self._picked = slice(None) if block is None else block.rows
        self.labels = np.full(self._count, -1)  # each column's group
        if block is not None and isinstance(block.function, GroupNorm):
            self.labels[self._picked] = block.function.by_row(np.arange(len(block.function.sizes)))
        self._first, self._zero = problem, np.zeros((problem.design.shape[0], problem.targets))

    @cached_property
    def null_slope(self) -> float:
        """The length of the loss's gradient at predictions of 0."""
        return norm(self._first.loss.gradient(self._zero))

    @cached_property
    def curvatures(self) -> Array:
        """The loss's typical second derivative in each coefficient, as one column."""
        problem = self._first
        typical = float(row_curvature(problem, self._zero).mean()) or 1 / (len(self._zero) * problem.unit)
        return np.maximum(typical * problem.design.norms[:, None] ** 2, 1e-100)

    def whole(self, columns: Indices) -> Indices:
        """These columns and the rest of their groups, with each group in one run."""
        if not self.grouped:
            return columns
        labels = self.labels[columns]
        members = np.flatnonzero(np.isin(self.labels, labels[labels >= 0]))
        return np.concatenate([columns[labels < 0], members[np.argsort(self.labels[members], kind="stable")]])

    def radii(self, problem: Problem, columns: Indices) -> Array:
        """The weight on the norm of each column's group, or 0."""
        if not self.grouped:
            return np.zeros(len(columns))
        return np.append(_group_norm(problem).weights, 0.0)[self.labels[columns]]

    def scalar_weights(self, problem: Problem) -> Array:
        weights = np.zeros((self._count, 1))
        weights[self._picked] = scalar_of(problem).weights
        return weights

    def scalar_step(self, problem: Problem, coef: Array, gradient: Array, stiffness: float = 1.0) -> Array:
        """How far a step on each coefficient alone would move it, in the gradient's units."""
        curvatures = stiffness * self.curvatures
        total = curvatures + problem.box.l2
        best = scalar_steps(problem, curvatures * coef - gradient, total, self.scalar_weights(problem))
        return np.maximum(np.abs(problem.box.clip(best) - coef) - 2 * EPS * np.abs(coef), 0.0) * total

    def stationarity(self, problem: Problem, coef: Array, gradient: Array) -> Array:
        """For each column, how far minus this gradient is from the penalties' subgradients."""
        if self.scalar:
            # A short step sees only the slope of a concave penalty, and not a distant better point.
            return self.scalar_step(problem, coef, gradient, 1.0 if problem.convex else 100.0).max(axis=1)
        held, step = np.zeros(self._count, dtype=bool), reciprocal(self.curvatures)
        if self.grouped:
            function, picked, pushed = _group_norm(problem), coef[self._picked], gradient.copy()
            held[self._picked] = function.by_row(function.norms(picked)[:, 0] == 0)
            pushed[self._picked] += function.subgradient(picked)
        else:
            pushed = gradient
        moves = np.abs(problem.box.prox(coef - step * pushed, step) - coef) * (self.curvatures + problem.box.l2)
        return np.where(held, np.maximum(self.excess(problem, gradient, 1.0), 0.0), moves.max(axis=1))

    def scalar_dual(self, problem: Problem, coef: Array, gradient: Array) -> Array:
        """The subgradient of the scalar penalty that best cancels this gradient."""
        guess = -gradient - problem.box.l2 * coef
        return scalar_slope(problem, coef, guess, self.curvatures, self.scalar_weights(problem))[self._picked]

    def excess(self, problem: Problem, gradient: Array, share: float) -> Array:
        """For each column at rest, by how much this gradient passes a share of what it takes to move it."""
        if self.scalar:
            return self.scalar_step(problem, self.rest, gradient / share).max(axis=1)
        over = problem.box.pull(self.rest, gradient) - share * problem.box.l1
        excess = over[:, 0] if over.shape[1] == 1 else over.max(axis=1)
        if self.grouped:
            function = _group_norm(problem)
            by_group = function.norms(np.maximum(over[self._picked], 0.0)) - share * function.weights
            excess[self._picked] = function.by_row(by_group[:, 0])
        return excess


def _group_norm(problem: Problem) -> GroupNorm:
    function = problem.blocks[0].function
    assert isinstance(function, GroupNorm)
    return function


def row_curvature(problem: Problem, predictions: Array) -> Array:
    """The loss's own curvature, or failing that a difference of its gradients."""
    loss = problem.loss
    if loss.can("curvature"):
        return loss.curvature(predictions)
    step = 1e-5 * (problem.unit + np.abs(predictions))
    return (loss.gradient(predictions + step) - loss.gradient(predictions - step)) / (2 * step)

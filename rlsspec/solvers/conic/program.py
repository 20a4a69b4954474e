"""A family of problems as one CVXPY problem, in variables scaled to be near 1."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import AnyMatrix, Array, Expression, column_norms
from rlsspec.problem.problem import Family, Problem, at_strength, joins_box
from rlsspec.terms.functions.function import Block, Conic


def zero_objective(problem: Problem) -> float:
    return problem.objective(problem.start(), np.zeros(problem.targets))


def _coefficient_units(problem: Problem) -> Array:
    """The size of a coefficient that matters: one that moves the predictions, unless its penalty forbids that."""
    design, box = problem.design, problem.box
    spread = np.asarray(design.norms)[:, None] / (1.0 if design.is_identity else design.shape[0] ** 0.5)
    typical = float(np.median(spread[spread > 0])) if spread.any() else 1.0
    units = problem.unit / np.where(spread > 0, spread, typical)
    if 0 < (budget := 10 * zero_objective(problem)) < np.inf:
        with np.errstate(divide="ignore"):
            units = np.minimum(units, np.minimum(budget / box.l1, np.sqrt(budget / box.l2)))
    return np.maximum(units, np.abs(problem.start()).max(axis=1, keepdims=True))


def _rescaled(matrix: AnyMatrix, factors: Array) -> AnyMatrix:
    scaled = matrix * factors
    return scaled if isinstance(scaled, np.ndarray) else scaled.tocsr()


@dataclass(frozen=True)
class _Part:
    form: Conic
    varies: bool
    unit: Array
    link: Expression | None  # `A·w == z`, whose dual is the term's; the box needs none


class Program:
    """With `reusable`, each term's weight is a Parameter, so a path compiles once and the objective can be rescaled."""

    def __init__(self, family: Family, reusable: bool = True, units: Array | None = None) -> None:
        self._family, problem = family, family[len(family) // 2]
        self._unit, self.units = problem.unit, _coefficient_units(problem) if units is None else units
        self.scaled_coef = cp.Variable(problem.coef_shape, name="w")
        self._level = (
            cp.Variable((1, problem.targets), name="b") if problem.intercept else np.zeros((1, problem.targets))
        )
        matrix, shift = problem.design.explicit()
        self._outputs = _rescaled(matrix, self.units.T / self._unit) @ self.scaled_coef
        if problem.intercept:
            self._outputs = self._outputs + np.ones((matrix.shape[0], 1)) @ self._level
        self.coef = cp.multiply(self.units * np.ones(problem.coef_shape), self.scaled_coef)
        # A sparse design stays uncentred, and the intercept makes up for it.
        self.intercept = cp.vec(self._unit * self._level + shift[None, :] @ self.coef, order="C")

        varying = family.varying if reusable else at_strength(family.varying, family.strengths[0])
        self._parts = [self._compile(block, False) for block in (*family.fixed.terms, Block(family.fixed.box))]
        self._parts += [self._compile(block, reusable) for block in varying]
        self._weights = [cp.Parameter(nonneg=True) if reusable else part.form.weight for part in self._parts]
        objective = sum(weight * part.form.expression for weight, part in zip(self._weights, self._parts, strict=True))
        constraints = [part.link for part in self._parts if part.link is not None]
        constraints += [constraint for part in self._parts for constraint in part.form.constraints]
        self.problem = cp.Problem(cp.Minimize(objective), constraints)
        self._scale = 1.0

    def _compile(self, block: Block, varies: bool) -> _Part:
        function = block.function
        if joins_box(block):
            return _Part(function.cvxpy(self.scaled_coef, self.units), varies, self.units, None)
        if block.on_predictions:
            image, unit = self._outputs, np.full((1, 1), self._unit)
        else:
            matrix = None if block.operator is None else _rescaled(block.operator.matrix, self.units.T)
            unit = self.units if matrix is None else column_norms(matrix.T)[:, None]
            typical = float(np.exp(np.log(unit[unit > 0]).mean())) if unit.any() else 1.0
            unit = np.where(unit > 0, unit, typical) if function.elementwise else np.full((1, 1), typical)
            if matrix is None:
                image = cp.multiply(self.units / unit * np.ones(self.coef.shape), self.scaled_coef)
            else:
                image = _rescaled(matrix, 1 / unit) @ self.scaled_coef
        z = cp.Variable(image.shape)
        return _Part(function.cvxpy(z, unit), varies, unit, image == z)

    def select(self, index: int, scale: float) -> None:
        """Make `problem` the family's problem at this index, with its objective divided by `scale`."""
        self._scale, strength = scale, self._family.strengths[index]
        for weight, part in zip(self._weights, self._parts, strict=True):
            weight.value = part.form.weight * (strength if part.varies else 1.0) / scale

    def candidate(self, converged: bool) -> Candidate:
        """The last solution, in the problem's coordinates."""
        if self.scaled_coef.value is None:  # no term mentions it
            self.scaled_coef.value = np.zeros(self.scaled_coef.shape)
        duals = [
            None
            if part.link.dual_value is None
            else np.reshape(part.link.dual_value, part.link.shape) * self._scale / part.unit
            for part in self._parts
            if part.link is not None
        ]
        return Candidate(self._family.fixed.box.clip(self.coef.value), self.intercept.value, duals, converged)

"""A family of problems as one CVXPY problem, in variables scaled to be near 1."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, Expression, scaled
from rlsspec.problem.problem import Family, at_strength, joins_box
from rlsspec.problem.scales import argument_unit, coefficient_units
from rlsspec.terms.functions.function import Block, Conic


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
        self.units = coefficient_units(problem) if units is None else units
        # A centre or a constraint may force predictions that dwarf the targets.
        rows = 1 if problem.design.is_identity else problem.design.shape[0]
        self._unit = max(problem.unit, 0.1 * float(np.median(self.units[:, 0] * problem.design.norms)) / rows**0.5)
        self.scaled_coef = cp.Variable(problem.coef_shape, name="w")
        self._level = (
            cp.Variable((1, problem.targets), name="b") if problem.intercept else np.zeros((1, problem.targets))
        )
        matrix, shift = problem.design.explicit()
        self._outputs = scaled(matrix, self.units.T / self._unit) @ self.scaled_coef
        if problem.intercept:
            self._outputs = self._outputs + np.ones((matrix.shape[0], 1)) @ self._level
        self.coef = cp.multiply(self.units * np.ones(problem.coef_shape), self.scaled_coef)
        # A sparse design stays uncentred, and the intercept makes up for it.
        self.intercept = cp.vec(self._unit * self._level + shift[None, :] @ self.coef, order="C")

        varying = family.varying if reusable else at_strength(family.varying, family.strengths[0])
        self._parts = [self._compile(block, False) for block in (*family.fixed.terms, Block(family.fixed.box))]
        self._parts += [self._compile(block, reusable) for block in varying]
        self._weights: list[Expression] = [
            cp.Parameter(nonneg=True) if reusable else part.form.weight for part in self._parts
        ]
        objective = sum(weight * part.form.expression for weight, part in zip(self._weights, self._parts, strict=True))
        constraints = [part.link for part in self._parts if part.link is not None]
        constraints += [constraint for part in self._parts for constraint in part.form.constraints]
        self.problem = cp.Problem(cp.Minimize(objective), constraints)
        self._scale = 1.0

    def _compile(self, block: Block, varies: bool) -> _Part:
        function = block.function
        if joins_box(block):
            return _Part(function.cvxpy(self.scaled_coef, self.units), varies, self.units, None)
        unit = argument_unit(self._family.fixed, block, self.units, function.elementwise)
        if block.on_predictions:
            image, unit = self._outputs, np.full((1, 1), self._unit)
        elif block.operator is None:
            image = cp.multiply(self.units / unit * np.ones(self.coef.shape), self.scaled_coef)
        else:
            image = scaled(scaled(block.operator.matrix, self.units.T), 1 / unit) @ self.scaled_coef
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

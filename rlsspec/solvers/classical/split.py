"""One term's share of ADMM: its copy z of A·x, its dual u, and its penalty ρ."""

import numpy as np

from rlsspec.linalg.arrays import Array, norm
from rlsspec.solvers.classical.stack import Stack
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block, Function
from rlsspec.terms.functions.quadratic import Quadratic

_LEAST_FACTOR, _GREATEST_FACTOR = 1e-6, 1e5


class Split:
    def __init__(self, stack: Stack, term: Block, argument: Array) -> None:
        self.term, self.in_x_step = term, isinstance(term.function, Quadratic)
        self._argument = self.z = argument
        self.u = np.zeros_like(argument)
        self._natural = _natural_penalty(stack, term)
        self._factor = 1.0
        self._convex = stack.problem.convex
        self._tuned_at = self.z, self.u
        self._wandered = 0.0  # the length of z's way since then, for a term that is not convex

    def resume(self, before: Split) -> None:
        """Start where the same term ended in the path's previous problem."""
        self.z, self.u = self._tuned_at = before.z, before.u
        if self._convex:
            self._natural, self._factor = before._natural, before._factor

    @property
    def weights(self) -> Array:
        """Its curvature in the x-step."""
        function = self.term.function
        return function.weights if isinstance(function, Quadratic) else self._factor * self._natural

    def slope(self, argument: Array) -> Array:
        """The gradient of its part of the augmented Lagrangian, in A·x."""
        if self.in_x_step:
            return self.term.function.gradient(argument)
        return self.u + self.weights * (argument - self.z)

    def update(self, argument: Array, relaxation: float) -> None:
        self._argument = argument
        if self.in_x_step:
            return
        function, rho, before = self.term.function, self.weights, self.z
        v = self.z + relaxation * (argument - self.z) + self.u / rho
        if isinstance(function, ElasticBox):
            self.z = function.prox(v, 1 / rho)
        elif function.can("prox"):
            self.z = function.prox(v, 1 / rho.item())
        else:
            self.z = _smooth_prox(function, v, 1 / rho.item(), self.z)
        self.u = rho * (v - self.z)
        if not function.convex:
            self._wandered += norm(np.sqrt(rho) * (self.z - before))

    def dual(self) -> Array:
        return self.slope(self._argument) if self.in_x_step else self.u

    def mismatch(self) -> float:
        """‖A·x − z‖, in the units of `Stack.size`."""
        return 0.0 if self.in_x_step else norm(np.sqrt(self._natural) * (self._argument - self.z))

    def tune(self) -> None:
        """Move ρ towards the value at which z and u have lately travelled equally far."""
        if self.in_x_step:
            return
        root = np.sqrt(self.weights)
        primal, dual = norm(root * (self.z - self._tuned_at[0])), norm((self.u - self._tuned_at[1]) / root)
        self._tuned_at = self.z, self.u
        if self.term.function.convex:
            change = np.clip(dual / primal, 1e-2, 1e2) ** 0.5 if primal else 10.0 if dual else 1.0
        else:  # z goes round in circles until ρ is large enough
            change = 2.0 if self._wandered > 3 * primal + 1e-10 * norm(root * self.z) else 1.0
            self._wandered = 0.0
        if not 0.7 < change < 1.4:  # a small change is not worth a new factorisation
            self._factor = float(np.clip(self._factor * change, _LEAST_FACTOR, _GREATEST_FACTOR))


def _natural_penalty(stack: Stack, term: Block) -> Array:
    """The ρ at which the term is as stiff as the loss: one for each row where the prox allows that."""
    if term.operator is None and isinstance(term.function, ElasticBox) and not term.on_predictions:
        return stack.stiffness[:-1]
    diagonal = stack.gram_diagonal(term)
    ratios = stack.stiffness[diagonal > 0] / diagonal[diagonal > 0]
    return np.full((1, 1), np.exp(np.log(ratios).mean()) if ratios.size else 1.0)


def _smooth_prox(function: Function, v: Array, step: float, z: Array) -> Array:
    """The prox of a function that has only a gradient, by damped Newton steps from the last z."""
    residual = z - v + step * function.gradient(z)
    enough, length = 1e-2 * norm(residual), 1.0
    for _ in range(30):
        trial = z - length * residual / (1 + step * function.curvature(z) if function.can("curvature") else 1.0)
        left = trial - v + step * function.gradient(trial)
        if norm(left) < norm(residual):
            z, residual, length = trial, left, min(2 * length, 1.0)
        else:
            length /= 4
        if norm(residual) <= enough or length < 1e-6:
            break
    return z

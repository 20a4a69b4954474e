"""A kernel problem, taken apart."""

from dataclasses import dataclass

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.linalg.graph_root import GraphOnKernel, GraphRoot
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.problem.problem import Problem
from rlsspec.terms.functions.kernel_norm import KernelNorm
from rlsspec.terms.functions.quadratic import Quadratic


def why_not_plain(problem: Problem) -> str | None:
    for block in problem.blocks:
        if block.on_predictions:
            return f"takes only a ridge and graph terms on a kernel model, unlike {block.label}"
    return None if KernelParts.of(problem).ridge > 0 else "needs a ridge above 0 on a kernel model"


def with_duals_at(problem: Problem, coef: Array, intercept: Array, outputs: Array) -> Candidate:
    """A candidate whose duals are the gradients at these outputs, for a smooth loss.

    Under a faint ridge w is huge, and the bound would magnify the round-off in K·w. Outputs that were updated
    by a last, small step are consistent with each other in spite of it.
    """
    duals: list[Array | None] = [problem.loss.gradient(outputs + intercept)]
    for block in problem.blocks:
        root = block.operator.root if isinstance(block.operator, GraphOnKernel) else None
        duals.append(None if root is None else block.function.gradient(root.apply(outputs)))
    return Candidate(coef, intercept, duals, converged=True)


def row_weights(problem: Problem) -> Array:
    """The loss's weights as a vector, up to a factor; 0 for an unlabelled row."""
    weights = getattr(problem.loss, "weights", np.ones((1, 1)))
    return np.broadcast_to(weights, (problem.design.shape[0], 1))[:, 0]


@dataclass(frozen=True, eq=False)
class KernelParts:
    """loss(Kw + b) + ridge·wᵀKw/2 + Σ weight·‖root·Kw‖²/2 over the graphs."""

    design: KernelDesign
    ridge: float  # twice the spec's lambda
    graphs: tuple[tuple[GraphRoot, float], ...]
    labelled: Indices

    @classmethod
    def of(cls, problem: Problem) -> KernelParts:
        assert isinstance(problem.design, KernelDesign)
        ridge = sum(block.function.weight for block in problem.blocks if isinstance(block.function, KernelNorm))
        graphs = tuple(
            (block.operator.root, block.function.weights.item())
            for block in problem.blocks
            if isinstance(block.operator, GraphOnKernel) and isinstance(block.function, Quadratic)
        )
        return cls(problem.design, ridge, graphs, np.flatnonzero(row_weights(problem)))

    def graph_gradient(self, f: Array) -> Array:
        """Q·f."""
        return sum((weight * root.squared(f) for root, weight in self.graphs), np.zeros_like(f))

    def candidate(self, coef: Array, intercept: Array, dual: Array | None = None) -> Candidate:
        """`dual` is the loss's, on all rows. By default it is the one that makes these coefficients stationary.

        The other terms' duals are their gradients, which the certificate works out by itself.
        """
        if dual is None:
            dual = -self.ridge * coef - (self.graph_gradient(self.design.apply(coef)) if self.graphs else 0.0)
        return Candidate(coef, intercept, [dual], converged=True)

"""What the solvers for a signal under a squared loss share."""

import numpy as np

from rlsspec.certificate.verdict import Candidate
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import squared_loss
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.quadratic import Quadratic


def why_not_denoising(problem: Problem) -> str | None:
    if not problem.design.is_identity or problem.intercept:
        return "needs `model: signal`"
    if not isinstance(problem.loss, Quadratic):
        return f"needs a squared loss; {problem.loss_label} is not one"
    if len(problem.blocks) != 1 or problem.blocks[0].operator is None:
        return "needs exactly one term on differences, such as tv"
    return None


def is_uniform(values: Array) -> bool:
    return values.size == 1 or bool((values == values.flat[0]).all())


def why_bounds_differ(problem: Problem) -> str | None:
    if is_uniform(problem.box.lower) and is_uniform(problem.box.upper):
        return None
    return "needs the same bounds on every coefficient"


def with_ridge(box: ElasticBox, y: Array, weights: Array) -> tuple[Array, Array]:
    """The targets and weights of one sum of squares that stands for the given one and the ridge."""
    if not box.has_l2:
        return y, weights
    total = weights + box.l2
    return y * (weights * reciprocal(total)), total


def weighted_signal(problem: Problem) -> tuple[Array, Array]:
    loss = squared_loss(problem)
    return with_ridge(problem.box, loss.center, loss.weights)


def why_box_cannot_follow(problem: Problem) -> str | None:
    """A map that is the same for all entries and keeps their order leaves the duals of first differences optimal."""
    box = problem.box
    if box.has_l1 and not (is_uniform(box.l1) and is_uniform(weighted_signal(problem)[1])):
        return "takes a lasso only with equal factors, equal weights and no gaps"
    return why_bounds_differ(problem)


def box_applied(box: ElasticBox, w: Array, weights: Array) -> Array:
    """From the answer without the lasso and the bounds to the one with them, where the box can follow."""
    if box.has_l1:
        shift = box.l1.flat[0] / weights.flat[0]
        w = w - np.clip(w, -shift, shift)
    return box.clip(w)


def signal_candidate(w: Array, u: Array, plain_duals: bool = False) -> Candidate:
    """The caller gives w away."""
    return Candidate(w, np.zeros(w.shape[1]), (None, u), handed_over=True, plain_duals=plain_duals)

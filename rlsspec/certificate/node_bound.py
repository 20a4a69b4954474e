"""The dual bound at a node of a search over subsets.

With u the loss's dual, balanced and in its domain, v = −Xᵀu and h the box, every w has an objective of at least
−loss*(u) − Σ h*(v_j), where the sum need only run over the entries that may be non-zero.
"""

import numpy as np

from rlsspec.certificate.balance import balance_intercept, sums_to_zero
from rlsspec.linalg.arrays import Array, column_norms
from rlsspec.problem.problem import Problem


def entry_gains(problem: Problem, coef: Array, intercept: Array) -> tuple[float, Array] | None:
    """−loss*(u), and h*(v) for each entry, which may be inf. None if this point gives no dual that can be verified."""
    loss, box = problem.loss, problem.box
    if problem.blocks or not (loss.can("gradient") and loss.can("conjugate")):
        return None
    with np.errstate(all="ignore"):
        duals = [loss.clip_dual(loss.gradient(problem.design.apply(coef) + intercept))]
        if problem.intercept:
            balance_intercept(problem, duals)
        u = duals[0] * loss.dual_limit(duals[0])
        base = -loss.conjugate(u)
        if not np.isfinite(base) or (problem.intercept and not sums_to_zero(u, column_norms(u))):
            return None
        v = -problem.design.adjoint(u)
        excess = v - np.clip(v, -box.l1, box.l1)
        best = box.clip(np.where(excess == 0, 0.0, excess / box.l2))
        gains = v * best - box.l1 * np.abs(best) - box.l2 * best * best / 2
        return base, np.where(np.isfinite(best), gains, np.inf)

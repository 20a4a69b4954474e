"""Hard thresholding: the best subset of a signal, whose entries do not interact."""

import numpy as np

from rlsspec.solvers.least_squares import squared_loss
from rlsspec.solvers.subsets.search import Search
from rlsspec.solvers.subsets.subset import can_sweep


def threshold(search: Search) -> None:
    """Settle the search outright, if it is of that kind."""
    problem, switches = search.convex, search.switches
    if not (problem.design.is_identity and can_sweep(search)) or problem.blocks or problem.intercept:
        return
    loss, box = squared_loss(problem), problem.box
    weights = np.maximum(loss.weights, 1e-300)
    best = box.prox(np.where(loss.weights > 0, loss.center, 0.0), 1 / weights)
    gains = switches.totals(loss.weights * best * (loss.center - best / 2) - box.l1 * abs(best) - box.l2 * best**2 / 2)
    for at, prices in enumerate(switches.prices):
        surplus = np.where(switches.forced, np.inf, gains - prices)
        on = np.zeros(switches.count, dtype=bool)
        on[np.argsort(-surplus, kind="stable")[: switches.limits[at, 0]]] = True
        allowed = switches.allowed(on & (surplus > 0)).reshape(best.shape)
        search.keep(search.restriction.at(np.where(allowed, best, 0.0), np.zeros(problem.targets)), only=at)
        search.raise_bound(at, search.values[at])

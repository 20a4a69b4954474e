"""What is left of each column once a lasso on the others has explained what it can."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices

_ACCURACY = 1e-6  # of the optimality conditions, relative to the residual
_EXPLAINED = 1e-5  # a residual this small, of a unit column, leaves nothing to tell that column from the others
_ROUNDS, _SWEEPS = 60, 100
_FIRST_ADMITTED = 16


def nodewise_residuals(columns: Array, nodes: Indices, lam: float) -> Array:
    """A row for each node: the residual z of argmin ‖z‖ + lam·‖γ‖₁, or zeros if the others explain it wholly.

    `columns` holds unit columns as its rows. Each round checks all the nodes against all columns with one product.
    """
    from rlsspec.fitting.inference.nodewise_kernel import sweep_nodes

    residuals, coefs = columns[nodes], np.zeros((len(nodes), len(columns)))
    pending = np.arange(len(nodes))
    for round_number in range(_ROUNDS):
        z, coef = residuals[pending], coefs[pending]
        sizes = np.linalg.norm(z, axis=1, keepdims=True)
        pulls = z @ columns.T / np.maximum(sizes, _EXPLAINED)
        pulls[np.arange(len(pending)), nodes[pending]] = 0.0
        faults = np.where(coef != 0, np.abs(pulls - lam * np.sign(coef)), np.abs(pulls) - lam)
        unfinished = (faults.max(axis=1) > 10 * _ACCURACY) & (sizes[:, 0] > _EXPLAINED)
        if not unfinished.any():
            break
        pending, z, coef, faults = pending[unfinished], z[unfinished], coef[unfinished], faults[unfinished]
        admitted = min(_FIRST_ADMITTED * (round_number + 1), len(columns))
        cut = np.partition(faults, -admitted, axis=1)[:, [-admitted]]
        sweep_nodes(columns, z, coef, (coef != 0) | ((faults > 0) & (faults >= cut)), lam, _ACCURACY, _SWEEPS)
        residuals[pending], coefs[pending] = z, coef
    residuals[np.linalg.norm(residuals, axis=1) <= _EXPLAINED] = 0.0
    return residuals

"""Newton's step on the non-zero coefficients, where every penalty is smooth."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.solvers.coordinate.model import gradient_noise
from rlsspec.solvers.coordinate.support import Support

MOST_ENTRIES = 2500


def newton_point(
    hessian: Array,
    gradient: Array,
    here: Array,
    box: Array,
    kinked: Array,
    groups: Indices,
    radii: Array,
    allowed: Array,
) -> Array:
    """The minimiser of the local quadratic, stopping each coefficient or group that would cross its kink at 0.

    `hessian`, which is overwritten, and `gradient` leave out the box and the groups. For each entry, `groups` has a
    label, with equal ones in runs, and `radii` its group's weight or 0.
    """
    gradient, kinked, diagonal = (
        gradient + box[0] * np.sign(here) + box[1] * here,
        kinked.copy(),
        np.einsum("ii->i", hessian),
    )
    diagonal += box[1]
    ends = np.append(np.flatnonzero(np.diff(groups, prepend=-2)), len(groups))
    for k in np.flatnonzero(radii[ends[:-1]]):
        run, radius = slice(ends[k], ends[k + 1]), radii[ends[k]]
        if length := np.linalg.norm(here[run]):
            direction = here[run] / length
            gradient[run] += radius * direction
            hessian[run, run] += radius / length * (np.eye(len(direction)) - np.outer(direction, direction))
            kinked[run.start + np.abs(direction).argmax()] = True
    limits, point = np.zeros((4, len(here))), here.copy()
    limits[2] = np.where(kinked & (here > 0), np.maximum(box[2], 0.0), box[2])
    limits[3] = np.where(kinked & (here < 0), np.minimum(box[3], 0.0), box[3])
    Support(point, limits).minimise(hessian, limits, point, gradient, True, gradient_noise(allowed, diagonal))
    return point

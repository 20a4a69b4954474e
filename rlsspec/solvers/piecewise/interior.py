"""Mehrotra's predictor-corrector method for a sum of hinges. Each iteration factors one weighted Gram matrix."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, reciprocal
from rlsspec.linalg.design import cross_product
from rlsspec.linalg.subspace import cholesky_solve
from rlsspec.solvers.piecewise.hinges import Hinges

_MOST_ITERATIONS = 150
_PATIENCE = 6
_TO_BOUNDARY = 0.9995
_BLOCK_ENTRIES = 200_000  # of the matrix, weighted and multiplied while they are in the cache


class Iterate(NamedTuple):
    """`slack` is (u − low, high − u). `reach` is how far each hinge's argument lies (left, right) of its kink."""

    x: Array
    slack: Array
    reach: Array

    @property
    def gap(self) -> float:
        return float(np.vdot(self.slack, self.reach))

    def moved(self, step: Iterate, length: float) -> Iterate:
        return Iterate(self.x + length * step.x, self.slack + length * step.slack, self.reach + length * step.reach)

    def longest(self, step: Iterate) -> float:
        return -1 / min(float((step.slack / self.slack).min()), float((step.reach / self.reach).min()), -1e-3)

    def duals(self, hinges: Hinges) -> Array:
        below, above = self.slack
        return np.where(below < above, hinges.pieces.low + below, hinges.pieces.high - above)


def _centred(hinges: Hinges, x: Array, product: float) -> Iterate:
    """The point at x where every slack times its reach equals `product`."""
    width, distance = hinges.pieces.high - hinges.pieces.low, hinges.apply(x) - hinges.pieces.kink
    ratio = np.abs(distance) * width / (2 * product)
    near = width / (1 + ratio + np.hypot(1, ratio))
    slack = np.where(distance < 0, [near, width - near], [width - near, near])
    return Iterate(x, slack, product / slack)


def _factored(hinges: Hinges, stiffness: Array) -> Callable[[Array], Array]:
    on_rows, on_coefficients = hinges.totals(stiffness)
    matrix, (rows, columns) = hinges.matrix, hinges.matrix.shape
    hessian = np.diag(hinges.ridge + on_coefficients)
    step = max(_BLOCK_ENTRIES // columns, 4 * columns) if isinstance(matrix, np.ndarray) else rows
    for start in range(0, rows, step):
        block = slice(start, start + step)
        hessian += cross_product((matrix[block], np.zeros(0)), None, on_rows[block, None])
    scale = reciprocal(np.sqrt(hessian.diagonal()))
    hessian *= scale * scale[:, None]
    for damping in (1e-15, 1e-13, 1e-10, 1e-6):  # dependent columns leave it singular
        np.fill_diagonal(hessian, 1 + damping)
        try:
            factor = np.linalg.cholesky(hessian).T
        except np.linalg.LinAlgError:
            continue
        return lambda target: scale * cholesky_solve(factor, scale * target)
    return lambda target: np.full_like(target, np.nan)


def _advanced(hinges: Hinges, point: Iterate, distance: Array, u: Array) -> tuple[Iterate, float]:
    rates = point.reach / point.slack
    stiffness = 1 / (rates[0] + rates[1])
    solve, pull = _factored(hinges, stiffness), hinges.ridge * point.x

    def direction(products: Array) -> Iterate:
        wanted = products / point.slack
        shift = distance + wanted[0] - wanted[1]
        dx = -solve(pull + hinges.adjoint(u + stiffness * shift))
        du = stiffness * (hinges.apply(dx) + shift)
        slack = np.array([du, -du])
        return Iterate(dx, slack, wanted - point.reach - rates * slack)

    affine = direction(np.zeros(1))
    length = min(1.0, point.longest(affine))
    gap = point.gap
    target = (point.moved(affine, length).gap / gap) ** 3 * gap / point.slack.size
    # After a short predictor step, its second-order term is no guide.
    step = direction(target - (1.0 if length > 0.1 else length) * affine.slack * affine.reach)
    length = min(1.0, _TO_BOUNDARY * point.longest(step))
    return point.moved(step, length), length


def interior_point(
    hinges: Hinges, start: Array, product: float, accuracy: float, most_iterations: int | None
) -> tuple[Array, Array, Array]:
    """x, the duals, and each hinge's side: −1 or 1 where x lies left or right of its kink, and 0 where on it."""
    trail = [_centred(hinges, start, product)]
    point, infeasibility, floor = trail[0], 1.0, 1e-15 * trail[0].gap
    with np.errstate(all="ignore"):
        for iteration in range(most_iterations or _MOST_ITERATIONS):
            if iteration and iteration % _PATIENCE == 0 and infeasibility > 0.5:
                # The start was too near the boundary for how far it is from the answer.
                product *= 30
                trail = [_centred(hinges, start, product)]
                point, infeasibility = trail[0], 1.0
            z = hinges.apply(point.x)
            objective = hinges.size(point.x, z)
            if (
                point.gap <= accuracy * max(objective, floor) and infeasibility <= accuracy**0.5
            ) or seconds_left() <= 0:
                break
            after, length = _advanced(hinges, point, z - hinges.pieces.kink, point.duals(hinges))
            if not (0 < after.gap < np.inf and length > 1e-10):
                break
            point, infeasibility = after, infeasibility * (1 - length)
            trail.append(point)
            while len(trail) > 2 and (trail[1].gap > 100 * point.gap or len(trail) > 8):
                del trail[0]
        # Of a slack and its reach, the one bound for 0 has shrunk the more. That test needs no scale.
        at_end = point.slack / trail[0].slack < point.reach / trail[0].reach
    nearer_low = point.slack[0] < point.slack[1]
    return point.x, point.duals(hinges), np.where(nearer_low, -1 * at_end[0], 1 * at_end[1])

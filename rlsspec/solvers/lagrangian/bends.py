"""The Hessian of a function's Moreau envelope, (1 − the prox's derivative)/step, for one target."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from rlsspec.linalg.arrays import Array, Indices, norm, reciprocal
from rlsspec.terms.functions.ball import AbsoluteBall, EuclideanBall
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Function
from rlsspec.terms.functions.group_norm import GroupNorm
from rlsspec.terms.functions.root_of_squares import RootOfSquares

_NOTHING, _NO_LABELS = np.empty(0), np.empty(0, dtype=np.intp)


class Bend(NamedTuple):
    """diag(diagonal) + Σ_g factors[g]·d_g·d_gᵀ, where d_g is `direction` on the entries labelled g."""

    diagonal: Array
    direction: Array = _NOTHING
    labels: Indices = _NO_LABELS
    factors: Array = _NOTHING


def _with_one(diagonal: Array, direction: Array, factor: float) -> Bend:
    return Bend(diagonal, direction, np.zeros(len(diagonal), dtype=np.intp), np.array([factor]))


@singledispatch
def bend(function: Function, v: Array, point: Array, step: Array) -> Bend:
    """At v, whose prox is `point`. A function that acts entry by entry is probed."""
    probe = 1e-7 * (np.abs(v) + np.abs(v).mean()) + 1e-100
    rise = (function.prox(v + probe, step.item()) - point) / probe
    return Bend((np.where(rise < 1 - 1e-7, np.minimum(1 - rise, 1.0), 0.0) / step)[:, 0])


def has_bend(function: Function) -> bool:
    return function.can("prox") and (function.elementwise or bend.dispatch(type(function)) is not bend.dispatch(object))


@bend.register
def _box(function: ElasticBox, v: Array, point: Array, step: Array) -> Bend:
    held = (point == 0) & (function.l1 > 0)
    if function.has_bounds:
        held |= (point == function.lower) | (point == function.upper)
    return Bend(np.where(held, 1 / step, function.l2 / (1 + step * function.l2))[:, 0])


@bend.register
def _groups(function: GroupNorm, v: Array, point: Array, step: Array) -> Bend:
    inverse = reciprocal(function.norms(v))
    shrunk = step * function.weights * inverse
    moves = (shrunk < 1) & (inverse > 0)
    across = np.where(moves, shrunk, 1.0)[:, 0] / step.item()
    labels = function.by_row(np.arange(len(across)))
    return Bend(across[labels], v[:, 0], labels, -across * (moves * inverse**2)[:, 0])


@bend.register
def _root(function: RootOfSquares, v: Array, point: Array, step: Array) -> Bend:
    scale, weights = function.value(point), np.broadcast_to(function.weights, v.shape)
    diagonal, residual = (weights * reciprocal(scale + step * weights))[:, 0], (point - function.center)[:, 0]
    return _with_one(diagonal, diagonal * residual, -1 / (diagonal @ residual**2)) if scale else Bend(diagonal)


@bend.register
def _euclidean_ball(function: EuclideanBall, v: Array, point: Array, step: Array) -> Bend:
    if (length := norm(v)) <= function.radius:
        return Bend(np.zeros(len(v)))
    share, stiffness = function.radius / length, 1 / step.item()
    return _with_one(np.full(len(v), (1 - share) * stiffness), v[:, 0] / length, share * stiffness)


@bend.register
def _absolute_ball(function: AbsoluteBall, v: Array, point: Array, step: Array) -> Bend:
    if function.size(v) <= function.radius:
        return Bend(np.zeros(len(v)))
    signs, stiffness = np.sign(point[:, 0]), 1 / step.item()
    return _with_one((signs == 0) * stiffness, signs, stiffness / max(1, np.count_nonzero(signs)))

"""A function near a solution, as a quadratic that is very stiff across each kink that the solution sits on.

The prox at z + step·u tells which kinks those are, and its derivative gives the curvature.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rlsspec.linalg.arrays import AnyMatrix, Array, reciprocal
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Function
from rlsspec.terms.functions.group_norm import GroupNorm

_STIFFNESS = 1e6  # each Newton step shrinks the distance to a kink by about this factor
_PROBE = 1e-8
_MOST_PROBED_ENTRIES = 400


@dataclass(frozen=True)
class LocalModel:
    """The gradient at z is slope + hessian·(z − point), with z flattened by rows."""

    point: Array
    slope: Array
    held: Array  # the entries that sit on a kink of their own
    hessian: AnyMatrix | None  # None when it would be too large to work out


def _diagonal(values: Array, like: Array) -> AnyMatrix:
    return sparse.diags_array(np.broadcast_to(values, like.shape).ravel(), format="csr")


def _curvature(prox_slope: Array, step: float | Array) -> Array:
    slope = np.clip(prox_slope, 0.0, 1.0)
    return (1 - slope) / (step * np.maximum(slope, 1 / _STIFFNESS))


def _group_hessian(function: GroupNorm, point: Array, step: float) -> AnyMatrix:
    norms = function.norms(point)
    bend = np.where(norms > 0, function.weights * reciprocal(norms), _STIFFNESS / step)
    groups = np.broadcast_to(function.by_row(np.arange(norms.size).reshape(norms.shape)), point.shape).ravel()
    radial = (point * function.by_row(np.sqrt(bend) * reciprocal(norms))).ravel()
    flat = sparse.csr_array((radial, (np.arange(point.size), groups)), shape=(point.size, norms.size))
    return _diagonal(function.by_row(bend), point) - flat @ flat.T


def _probed_hessian(function: Function, v: Array, point: Array, step: float, probe: float) -> Array:
    nudges = probe * np.eye(v.size).reshape(v.size, *v.shape)
    jacobian = np.array([(function.prox(v + nudge, step) - point).ravel() for nudge in nudges]) / probe
    slopes, directions = np.linalg.eigh((jacobian + jacobian.T) / 2)
    return directions * _curvature(slopes, step) @ directions.T


def local_model(function: Function, z: Array, u: Array, step: Array, unit: Array) -> LocalModel | None:
    """`step` and `unit` have one row, or for an ElasticBox one for each of z's."""
    nothing = np.zeros(z.shape, dtype=bool)
    if function.can("gradient") and function.can("curvature"):
        return LocalModel(z, function.gradient(z), nothing, function.hessian(z))
    if not function.can("prox"):
        return None
    v = z + step * u
    if isinstance(function, ElasticBox):
        point = function.prox(v, step)
        held = ((point == 0) & (function.l1 > 0)) | (point == function.lower) | (point == function.upper)
        slope = np.where(held, (v - point) / step, function.subgradient(point))
        return LocalModel(point, slope, held, _diagonal(np.where(held, _STIFFNESS / step, function.l2), z))
    size, probe = step.item(), _PROBE * unit.item()
    point = function.prox(v, size)
    slope = (v - point) / size
    if isinstance(function, GroupNorm):
        held = nothing | function.by_row(function.norms(point) == 0)
        return LocalModel(point, slope, held, _group_hessian(function, point, size))
    if function.elementwise:
        rise = (function.prox(v + probe, size) - function.prox(v - probe, size)) / (2 * probe)
        return LocalModel(point, slope, rise < 1 / _STIFFNESS, _diagonal(_curvature(rise, size), z))
    hessian = _probed_hessian(function, v, point, size, probe) if z.size <= _MOST_PROBED_ENTRIES else None
    return LocalModel(point, slope, (point == 0) & (v != 0), hessian)

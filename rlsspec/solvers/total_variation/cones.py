"""The epigraphs of lam·abs(z) and lam·‖z‖ with their duals u, as an interior point method moves through them.

Each linearises its complementarity as dz = offset + compliance·du. Arrays have one row for each cone.
"""

from abc import ABC, abstractmethod

import numpy as np

from rlsspec.linalg.arrays import Array


class Cones(ABC):
    z: Array
    u: Array

    @property
    @abstractmethod
    def gap(self) -> float:
        """The sum of the complementarity products."""

    @abstractmethod
    def compliance(self) -> Array:
        """Linearises at the current point. Gives a square matrix for each cone."""

    @abstractmethod
    def offset(self, centring: float | None) -> Array:
        """For the predictor or, given the share of the gap to aim at, for the corrector that follows it."""

    @abstractmethod
    def longest(self, du: Array) -> float:
        """Completes the direction for the last offset, and says how far it can be followed."""

    @abstractmethod
    def advance(self, length: float) -> None: ...


class Intervals(Cones):
    """z is parts[0] − parts[1], and the slacks are lam − u and lam + u."""

    _SIDES = np.array([1.0, -1.0])[:, None, None]

    def __init__(self, z: Array, lam: Array, gap: float) -> None:
        self._slacks = np.broadcast_to(lam, (2, *z.shape)).copy()
        self._parts = np.maximum(self._SIDES * z, 0.0) + gap / (2 * len(z) * lam)
        self._read_off()
        self.jumps = np.zeros(z.shape, dtype=bool)

    def _read_off(self) -> None:
        self.z, self.u = self._parts[0] - self._parts[1], (self._slacks[1] - self._slacks[0]) / 2

    @property
    def gap(self) -> float:
        return float(np.vdot(self._parts, self._slacks))

    def compliance(self) -> Array:
        self._ratios = self._parts / self._slacks
        return (self._ratios[0] + self._ratios[1])[:, :, None]

    def offset(self, centring: float | None) -> Array:
        self._aim = -self._parts
        if centring is not None:
            self._aim += (centring * self.gap / self._parts.size - self._d_parts * self._d_slacks) / self._slacks
        return self._aim[0] - self._aim[1]

    def longest(self, du: Array) -> float:
        self._d_slacks = -self._SIDES * du
        self._d_parts = self._aim - self._ratios * self._d_slacks
        return -1 / float(min((self._d_parts / self._parts).min(), (self._d_slacks / self._slacks).min(), -1e-3))

    def advance(self, length: float) -> None:
        # Where z will end away from 0 its slack shrinks faster than it does, whatever the scale of either.
        self.jumps = (self._d_parts / self._parts > self._d_slacks / self._slacks).any(axis=0)
        self._parts += length * self._d_parts
        self._slacks += length * self._d_slacks
        self._read_off()


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)[:, None]


def _reflected(a: Array) -> Array:
    return np.hstack([a[:, :1], -a[:, 1:]])


def _determinants(a: Array) -> Array:
    radius = np.sqrt(_dots(a[:, 1:], a[:, 1:]))
    return (a[:, :1] - radius) * (a[:, :1] + radius)


def _boosted(axis: Array, a: Array) -> Array:
    """The hyperbolic rotation that takes (1, 0) to `axis`."""
    along = _dots(axis[:, 1:], a[:, 1:])
    return np.hstack([axis[:, :1] * a[:, :1] + along, a[:, 1:] + (a[:, :1] + along / (1 + axis[:, :1])) * axis[:, 1:]])


def _steepest_exit(a: Array, da: Array) -> float:
    """1 over how far a can move along da inside the cones."""
    size = np.sqrt(_determinants(a))
    seen = _boosted(_reflected(a / size), da / size)
    return float((np.sqrt(_dots(seen[:, 1:], seen[:, 1:])) - seen[:, :1]).max())


class Balls(Cones):
    """Second-order cones around (t, z) and (lam, −u), with Nesterov and Todd's scaling."""

    def __init__(self, z: Array, lam: Array, gap: float) -> None:
        self._primal = np.hstack([np.sqrt(_dots(z, z)) + gap / (len(z) * lam), z])
        self._dual = np.hstack([np.broadcast_to(lam, (len(z), 1)), np.zeros_like(z)])
        self.z, self.u = z, np.zeros_like(z)

    @property
    def gap(self) -> float:
        return float(np.vdot(self._primal, self._dual))

    def compliance(self) -> Array:
        primal_size, dual_size = np.sqrt(_determinants(self._primal)), np.sqrt(_determinants(self._dual))
        primal, dual = self._primal / primal_size, self._dual / dual_size
        self._axis = (primal + _reflected(dual)) / np.sqrt(2 + 2 * _dots(primal, dual))
        self._stretch, self._volume = np.sqrt(primal_size / dual_size), primal_size * dual_size
        tail = self._axis[:, 1:]
        return self._stretch[:, :, None] ** 2 * (np.eye(tail.shape[1]) + 2 * tail[:, :, None] * tail[:, None, :])

    def _scaled(self, a: Array) -> Array:
        return self._stretch * _boosted(self._axis, a)

    def offset(self, centring: float | None) -> Array:
        self._aim = -self._primal
        if centring is not None:
            middle, b = self._scaled(self._dual), self._scaled(self._d_dual)
            a = -middle - b
            first = centring * self.gap / len(a) - _dots(a, b)
            rest = -(a[:, :1] * b[:, 1:] + b[:, :1] * a[:, 1:])
            head = (middle[:, :1] * first - _dots(middle[:, 1:], rest)) / self._volume
            self._aim += self._scaled(np.hstack([head, (rest - head * middle[:, 1:]) / middle[:, :1]]))
        return self._aim[:, 1:]

    def longest(self, du: Array) -> float:
        self._d_dual = np.hstack([np.zeros((len(du), 1)), -du])
        self._d_primal = self._aim - self._scaled(self._scaled(self._d_dual))
        return 1 / max(_steepest_exit(self._primal, self._d_primal), _steepest_exit(self._dual, self._d_dual), 1e-3)

    def advance(self, length: float) -> None:
        self._primal += length * self._d_primal
        self._dual += length * self._d_dual
        self.z, self.u = self._primal[:, 1:], -self._dual[:, 1:]

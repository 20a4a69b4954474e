"""The loss on all the rows, as a function that the solvers and the certificate can call. A call is a pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rlsspec.data.blocks.dataset import Part, StreamedDataset
from rlsspec.linalg.arrays import AnyMatrix, Array, column_norms, norm
from rlsspec.linalg.subspace import ROUND_OFF
from rlsspec.problem.streamed.design import Whitening
from rlsspec.problem.streamed.rows import Reader
from rlsspec.terms.functions.function import Ability, Function
from rlsspec.terms.functions.row_loss import RowLoss
from rlsspec.terms.functions.softmax import Softmax

_ENTRIES_A_STEP = 2_000_000
_POINTS_KEPT = 4
_CORRECTIONS = 3


@dataclass(frozen=True, eq=False)
class Local:
    """Makes a block's whitened rows and its share of the loss, on a worker."""

    reader: Reader
    whitening: Whitening
    level: Array  # what is taken out of y
    weight: float  # of a row whose sample weight is 1
    held_out: Any

    def __call__(self, part: Part, entries: float = _ENTRIES_A_STEP) -> Iterator[tuple[Array, RowLoss]]:
        X, y, weights, offset = self.reader(part)
        X, loss = X if isinstance(X, np.ndarray) else X.tocsr(), self.reader.spec.loss
        if loss.of_residual:
            y, offset = (y if offset is None else y - offset) - self.level, None
        weights = self.weight * (np.ones(len(y)) if weights is None else weights)
        rows = np.arange(len(y)) if self.held_out is None else np.flatnonzero(part.folds != self.held_out)
        for chunk in np.array_split(rows, 1 + int(len(rows) * X.shape[1] / entries)) if len(rows) else ():
            share = loss.bind(y[chunk], weights[chunk, None], None if offset is None else offset[chunk])
            assert isinstance(share, RowLoss)
            yield self.whitening(X[chunk]), share


class Point(NamedTuple):
    """The loss near some θ."""

    theta: Array
    value: float
    gradient: Array
    hessian: Array  # in θ flattened by rows; empty unless the loss is smooth
    reach: float  # the largest change in a prediction since the point before


class StreamedLoss(Function):
    """Of the predictions z on the stand-in rows."""

    def __init__(self, data: StreamedDataset, local: Local, basis: Array, weight: float) -> None:
        self.weight = weight  # of all the rows
        self.data, self.local, self.loss, self._basis = data, local, local.reader.spec.loss, basis
        self.smooth = self.loss.defines("gradient") and self.loss.defines("curvature")
        self._points: list[Point] = []  # the last one asked for comes last
        self._conjugates: dict[bytes, float] = {}

    def can(self, ability: Ability) -> bool:
        if ability == "subgradient":
            return True
        return ability in ("gradient", "conjugate") and self.loss.defines(ability)

    def theta(self, z: Array) -> Array:
        return self._basis.T @ z / len(z)

    def total(self, work: Callable[[Array, RowLoss], tuple[Any, ...]], merge: Callable[..., Any] | None = None) -> Any:
        """One pass, which by default adds up what `work` gives."""
        merge = merge or _added
        return self.data.reduce(partial(_over_chunks, self.local, work, merge), merge)

    def at(self, z: Array) -> Point:
        theta = self.theta(z)
        point = next((known for known in self._points if np.array_equal(known.theta, theta)), None)
        if point is None:
            step = theta - self._points[-1].theta if self._points else theta
            point = Point(theta, *self.total(partial(_evaluate, theta, step, self.smooth), _merged_points))
        if not self._points or point is not self._points[-1]:
            self._conjugates = {}
        self._points = [*(known for known in self._points[-_POINTS_KEPT:] if known is not point), point]
        return point

    def value(self, z: Array) -> float:
        return self.at(z).value

    def gradient(self, z: Array) -> Array:
        return self._basis @ self.at(z).gradient / len(z)

    def subgradient(self, z: Array) -> Array:
        return self.gradient(z)

    def hessian(self, z: Array) -> AnyMatrix:
        from scipy import sparse

        to_z = np.kron(self._basis / len(z), np.eye(z.shape[1]))
        return sparse.csr_array(to_z @ self.at(z).hessian @ to_z.T)

    @cached_property
    def sizes_at_zero(self) -> tuple[float, float]:
        """The curvature and the size of the slope, summed over all rows and shared among the stand-ins."""
        curvature, slope = self.total(_sizes_at_zero)
        return curvature / len(self._basis), slope / len(self._basis)

    def clip_dual(self, u: Array) -> Array:
        return u - u.mean(axis=1, keepdims=True) if self.loss.one_column_per_class else u

    def conjugate(self, u: Array) -> float:
        """An upper bound, which only lowers the certificate's: inf unless a dual for each row can be verified."""
        if (key := u.tobytes()) not in self._conjugates:
            self._conjugates[key] = self._row_conjugate(self._basis.T @ u)
        return self._conjugates[key] if u.any() else min(self._conjugates[key], 0.0)

    def _row_conjugate(self, wanted: Array) -> float:
        """Σ loss*(u_i), for row duals that lie in its domain and have Wᵀu = `wanted` to round-off.

        They are never stored. A worker makes them as the gradient at the last point, plus the Hessian times a step.
        """
        point = self._points[-1]
        if not (self.smooth and np.isfinite(point.hessian.sum() + wanted.sum())):
            return math.inf
        inverse = np.linalg.pinv(point.hessian, 1e-13, hermitian=True)
        step, miss = np.zeros_like(wanted), wanted - point.gradient
        for _ in range(_CORRECTIONS):
            step = step + (inverse @ miss.ravel()).reshape(miss.shape)
            if np.vdot(step, wanted - point.gradient) > point.value + 1e-10 * self.weight:
                break  # so far from this point that the bound would not be worth a pass
            value, reached, column_squares, dual_squares = self.total(partial(_dual, point.theta, step))
            before, miss = miss, wanted - reached
            if (np.abs(miss) <= ROUND_OFF * np.sqrt(np.outer(column_squares, dual_squares))).all():
                return float(value)
            if not norm(miss) < 0.1 * norm(before):
                break
        return math.inf


def _over_chunks(local: Local, work: Callable[..., Any], merge: Callable[..., Any], part: Part) -> Any:
    result = None
    with np.errstate(all="ignore"):  # a wild point overflows, and is then refused for not being finite
        for W, loss in local(part):
            result = work(W, loss) if result is None else merge([result, work(W, loss)])
    return result


def _added(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    with np.errstate(all="ignore"):
        return tuple(sum(values) for values in zip(*parts, strict=True))


def _merged_points(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return *_added(parts)[:3], max(part[3] for part in parts)


def _evaluate(theta: Array, step: Array, smooth: bool, W: Array, loss: RowLoss) -> tuple[float, Array, Array, float]:
    z = W @ theta
    hessian = _hessian(W, loss, z) if smooth else np.empty(0)
    return loss.value(z), W.T @ loss.subgradient(z), hessian, float(np.abs(W @ step).max())


def _sizes_at_zero(W: Array, loss: RowLoss) -> tuple[float, float]:
    zero = np.zeros(loss.y.shape)
    curvature = float(np.mean(loss.curvature(zero))) if loss.can("curvature") else 0.0
    return len(W) * curvature, len(W) * float(np.abs(loss.subgradient(zero)).mean())


def _hessian(W: Array, loss: RowLoss, z: Array) -> Array:
    size, targets = W.shape[1], z.shape[1]
    hessian = np.zeros((size, targets, size, targets))
    if isinstance(loss, Softmax):
        q = loss.probabilities(z)
        for k in range(targets):
            for other in range(k):
                scaled = W * np.sqrt(loss.weights * q[:, [k]] * q[:, [other]])
                pair = scaled.T @ scaled
                hessian[:, k, :, other] = hessian[:, other, :, k] = -pair
                hessian[:, k, :, k] += pair
                hessian[:, other, :, other] += pair
    else:
        for k, curvature in enumerate(np.broadcast_to(loss.curvature(z), z.shape).T):
            scaled = W * np.sqrt(curvature)[:, None]
            hessian[:, k, :, k] = scaled.T @ scaled
    return hessian.reshape(size * targets, -1)


def _dual(theta: Array, step: Array, W: Array, loss: RowLoss) -> tuple[float, Array, Array, Array]:
    z, change = W @ theta, W @ step
    if isinstance(loss, Softmax):
        q = loss.probabilities(z)
        change = loss.weights * q * (change - (q * change).sum(axis=1, keepdims=True))
    else:
        change *= loss.curvature(z)
    u = loss.clip_dual(loss.gradient(z) + change)
    u *= loss.dual_limit(u)
    return loss.conjugate(u), W.T @ u, column_norms(W) ** 2, column_norms(u) ** 2

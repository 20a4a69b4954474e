"""Accelerated ascent on the duals of a grid, by exact steps along its lines."""

from concurrent.futures import Executor

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.chain_kernel import total_variation
from rlsspec.linalg.grid_differences import GridDifferences


class _Lines:
    """The lines of a grid along one axis, each stored contiguously."""

    def __init__(self, shape: tuple[int, ...], axis: int, helper: Executor | None) -> None:
        self._axis, self._helper = axis, helper
        self._given = np.empty(np.empty(shape).swapaxes(axis, -1).shape)
        self._flat, self._duals = np.empty_like(self._given), np.zeros((*self._given.shape[:-1], shape[axis] - 1))
        self.given, self.flat, self.duals = (a.swapaxes(axis, -1) for a in (self._given, self._flat, self._duals))

    def prepare(self, weights: Array, lam: float) -> None:
        lines = [a.reshape(-1, a.shape[-1]) for a in (self._given, self._flat, self._duals)]
        if weights.size > 1:
            weights = np.ascontiguousarray(weights.swapaxes(self._axis, -1))
        weights, middle = weights.reshape(-1, weights.shape[-1]), len(lines[0]) // 2
        self._jobs = [
            (lines[0][part], weights[part] if len(weights) > 1 else weights, lam, lines[1][part], lines[2][part])
            for part in ([slice(middle), slice(middle, None)] if self._helper else [slice(None)])
        ]

    def denoise(self) -> None:
        """From `given` to `flat` and `duals`."""
        other_half = self._helper and self._helper.submit(total_variation, *self._jobs[1])
        total_variation(*self._jobs[0])
        if other_half:
            other_half.result()


class LineSteps:
    """For one target. The first axis's duals are minimised out, which leaves a smooth function of the others'.

    Those are held as `pulls`, how far each axis's duals move each cell.
    """

    def __init__(self, grid: GridDifferences, helper: Executor | None) -> None:
        self._grid, self._lam = grid, 1.0
        self._first, *self._others = (_Lines(grid.shape, axis, helper) for axis in grid.axes)
        self._pulls = np.zeros((len(self._others), *grid.shape))

    def begin(self, y: Array, weights: Array, limits: Array) -> None:
        lam = float(limits.item())
        self._y = y.reshape(self._grid.shape) - y.mean()
        weights = weights.reshape(self._grid.shape) if weights.size > 1 else weights
        self._first.prepare(weights, lam)
        for lines in self._others:
            lines.prepare(weights, lam * len(self._others))
        self._pulls *= min(lam / self._lam, 1.0)
        self._ahead, self._age, self._lam = self._pulls, 0, lam

    def step(self) -> None:
        first, ahead, count = self._first, self._ahead, len(self._others)
        first.given[...] = self._y - (ahead[0] if count == 1 else ahead.sum(axis=0) / count)
        first.denoise()
        pulls = np.empty_like(ahead)
        for lines, before, after in zip(self._others, ahead, pulls, strict=True):
            np.add(first.flat, before, out=lines.given)
            lines.denoise()
            np.subtract(lines.given, lines.flat, out=after)
        move = pulls - self._pulls
        self._age = 0 if np.einsum("i,i", (ahead - pulls).ravel(), move.ravel()) > 0 else self._age + 1
        move *= self._age / (self._age + 4)
        self._pulls, self._ahead = pulls, np.add(pulls, move, out=move)

    def duals(self) -> tuple[Array, Array]:
        first, count = self._first, len(self._others)
        first.given[...] = self._y - self._pulls.sum(axis=0) / count
        first.denoise()
        shares = [first.duals / self._lam, *(lines.duals / (self._lam * count) for lines in self._others)]
        share = self._grid.join([part.swapaxes(0, axis)[..., None] for axis, part in enumerate(shares)])
        return self._lam * share, share.astype(np.int8)

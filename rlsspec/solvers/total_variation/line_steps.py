"""Accelerated ascent on the duals of a grid, by exact steps along its lines."""

from concurrent.futures import Executor

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.linalg.chain_kernel import total_variation
from rlsspec.linalg.grid_differences import GridDifferences
from rlsspec.solvers.total_variation.momentum_kernel import extrapolate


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
        self._pulls, self._spare = np.zeros((2, len(self._others), *grid.shape))

    def begin(self, y: Array, weights: Array, limits: Array) -> None:
        lam = float(limits.item())
        self._y = y.reshape(self._grid.shape) - y.mean()
        weights = weights.reshape(self._grid.shape) if weights.size > 1 else weights
        self._first.prepare(weights, lam)
        for lines in self._others:
            lines.prepare(weights, lam * len(self._others))
        self._pulls *= min(lam / self._lam, 1.0)
        self._ahead, self._age, self._lam = self._pulls.copy(), 0, lam

    def _denoise_first(self, pulls: Array) -> None:
        np.subtract(self._y, pulls[0] if len(pulls) == 1 else pulls.mean(axis=0), out=self._first.given)
        self._first.denoise()

    def step(self) -> None:
        ahead, old, new = self._ahead, self._pulls, self._spare
        self._denoise_first(ahead)
        for lines, before, after in zip(self._others, ahead, new, strict=True):
            np.add(self._first.flat, before, out=lines.given)
            lines.denoise()
            np.subtract(lines.given, lines.flat, out=after)
        self._age = extrapolate(old.ravel(), new.ravel(), ahead.ravel(), self._age)
        self._pulls, self._spare = new, old

    def duals(self) -> tuple[Array, Array]:
        first, count = self._first, len(self._others)
        self._denoise_first(self._pulls)
        shares = [first.duals / self._lam, *(lines.duals / (self._lam * count) for lines in self._others)]
        share = self._grid.join([part.swapaxes(0, axis)[..., None] for axis, part in enumerate(shares)])
        return self._lam * share, share.astype(np.int8)

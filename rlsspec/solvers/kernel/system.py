"""The linear system behind every smooth kernel problem: (S·K + ridge)·w = g."""

import numpy as np

from rlsspec.clock import check_clock, seconds_left
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.kernel_design import KernelDesign
from rlsspec.solvers.kernel.curvature import Curvature
from rlsspec.solvers.kernel.direct import Inverse, direct_flops, direct_inverse, single_may_do
from rlsspec.solvers.kernel.iterative import ConjugateGradients, Factor, core_inverse

_PASSES = 16
_STEPS_A_DIGIT, _STEPS_BEFORE_GROWING, _MOST_STEPS = 2.5, 100, 2000
_STEPS_A_DIGIT_WITH_GRAPH = 0.5  # the preconditioner then holds most of the curvature, and an LU is dear
_MOST_FACTOR_ENTRIES, _LARGEST_CORE = 80_000_000, 5000
_SMALL_FLOPS = 3e8  # below this, Python's own overhead favours a factorisation


class KernelSystem:
    """Factors the matrix where that is cheap, and else tries conjugate gradients for as long as factoring would take.

    `ridge` and the graphs' weights may have one value for each column of g. Answers are refined against the true K.
    """

    def __init__(self, design: KernelDesign, curvature: Curvature, ridge: float | Array, rank: int | None = None):
        self._design, self._curvature, self._ridge = design, curvature, ridge
        along_path = any(np.ndim(value) for value in (ridge, *(weight for _, weight in curvature.graphs)))
        usual = min(max(design.size // 12, 100), 1500 // curvature.linked + 1)
        self._most_rank = min(design.size, _MOST_FACTOR_ENTRIES // design.size, _LARGEST_CORE // curvature.linked)
        self._rank = rank or min(usual, self._most_rank)
        self._may_factor = not along_path
        self._single = not along_path and single_may_do(design, curvature, float(ridge))
        self._direct: Inverse | None = None
        self._iterative: ConjugateGradients | None = None
        self.steps = 0  # of conjugate gradients

    def solve(self, g: Array, tolerance: float = 1e-10) -> Array:
        """w, with a residual within `tolerance` of g's size if the arithmetic and the clock allow."""
        inner = self._curvature.inner
        unit = np.abs(g).max() or 1.0
        w, residual = np.zeros(g.shape), g / unit
        size = inner(residual, residual)
        enough = np.maximum(tolerance**2 * size, 1e-280)
        for turn in range(_PASSES):
            if (size <= enough).all():
                break
            trial = w + unit * self._correction(residual, enough)
            left = (g - self._curvature.apply(self._design.apply(trial)) - self._ridge * trial) / unit
            smaller = inner(left, left)
            # The first pass can leave more in the largest directions of K, where the second is at its best.
            if (
                turn
                and self._direct is not None
                and self._single
                and ((smaller > size / 30) & (smaller > enough)).any()
            ):
                self._single = False
                self._factorise()
                continue
            better, halved = (smaller < size) | (turn == 0), smaller < size / 4
            w, residual = np.where(better, trial, w), np.where(better, left, residual)
            size = np.where(better, smaller, size)
            if (turn and not (halved & (size > enough)).any()) or seconds_left() <= 0:
                break
        return w

    def _product_flops(self, columns: int) -> float:
        """What one step costs, with the time that memory or computing K takes counted as flops."""
        design, curvature = self._design, self._curvature
        used = design.size if curvature.graphs or 8 * len(curvature.active) > design.size else len(curvature.active)
        return design.size * (used + 3 * self._rank) * (2 * columns + (10 if design.fits else 150))

    def _correction(self, residual: Array, enough: Array) -> Array:
        design, curvature, columns = self._design, self._curvature, residual.shape[1]
        digits = np.log10(curvature.inner(residual, residual) / enough + 1).max() / 2
        pace = _STEPS_A_DIGIT_WITH_GRAPH if curvature.graphs else _STEPS_A_DIGIT
        while self._direct is None:
            check_clock()
            flops = direct_flops(design, curvature, self._single, columns) if self._may_factor else np.inf
            affordable = flops / self._product_flops(columns)
            if flops > _SMALL_FLOPS and affordable > pace * (digits + 2):
                if (w := self._iterate(residual, enough, affordable)) is not None:
                    return w
                if np.isinf(flops):
                    continue
            self._factorise()
        return self._direct(residual)

    def _factorise(self) -> None:
        self._direct = None  # or two factors would be held at once
        self._direct = direct_inverse(self._design, self._curvature, float(self._ridge), self._single)
        if self._direct is None and self._single:
            self._single = False
            self._factorise()
        self._may_factor = False

    def _iterate(self, residual: Array, enough: Array, affordable: float) -> Array | None:
        """None if that was too slow, and a factorisation or a better preconditioner is to be tried."""
        design, curvature, active = self._design, self._curvature, self._curvature.active
        # Where few rows are labelled, they hold most of the curvature.
        factor = Factor.of(design, self._rank, active if 0 < 2 * len(active) <= self._rank else None)
        if self._iterative is None:
            core = core_inverse(factor, curvature, self._ridge)
            self._iterative = ConjugateGradients(design, curvature, self._ridge, factor.columns, core)
        alone = np.isinf(affordable)
        last_resort = alone and (factor.is_whole or factor.asked >= self._most_rank)
        steps = _STEPS_BEFORE_GROWING if alone and not last_resort else int(min(affordable, _MOST_STEPS))
        w, taken, done = self._iterative.solve(residual, enough, steps, last_resort)
        self.steps += taken
        if done or last_resort or seconds_left() <= 0:
            return w
        if alone:
            self._rank, self._iterative = min(2 * factor.asked, self._most_rank), None
        return None

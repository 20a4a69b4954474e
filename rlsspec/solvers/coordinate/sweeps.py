"""A quadratic model held as its columns, and minimised by sweeps."""

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.problem.problem import Problem
from rlsspec.solvers.coordinate import sweep_kernel as kernels
from rlsspec.solvers.coordinate.blocks import group_spectra
from rlsspec.solvers.coordinate.leap import leap, sweeps_worth_a_leap
from rlsspec.solvers.coordinate.model import Model
from rlsspec.solvers.coordinate.scalar import scalar_of, scalar_steps
from rlsspec.solvers.coordinate.splitting import Splitting
from rlsspec.solvers.coordinate.stored import StoredColumns
from rlsspec.solvers.coordinate.support import box_rows

_ENTRIES_A_CALL = 1e8
_MOST_SWEEPS = 3000
_DRIFTING = 20  # sweeps, after which extrapolation may have magnified the round-off between w and the residual


class SweepModel(Model):
    """The intercept is kept at its best throughout, by centring each column on its weighted mean."""

    def __init__(self, stored: StoredColumns, splitting: Splitting, problem: Problem, most_sweeps: int | None) -> None:
        super().__init__(stored)
        self._splitting, self._targets, self._most_sweeps = splitting, problem.targets, most_sweeps or _MOST_SWEEPS
        box = problem.box
        self._rotates = not (box.has_l1 or box.has_bounds or np.ptp(box.l2))

    @property
    def upkeep(self) -> float:
        return 0.5 if self._splitting.grouped else 0.1

    def reweigh(self, weights: Array, problem: Problem, predictions: Array) -> None:
        super().reweigh(weights, problem, predictions)
        self._by_target = np.broadcast_to(weights.T, (self._targets, len(weights))).copy()
        self._totals = self._by_target.mean(axis=1) * self.stored.rows
        self._means = self._lengths = self._spectrum = np.empty((0, self._targets))
        self._bases, self._known = np.empty(0), -1

    def _catch_up(self, columns: Indices) -> None:
        """Work out what the kernels need to know of the columns added since the last call."""
        stored, old, targets = self.stored, len(self._means), self._targets
        sums, squares = stored.moments(self.weights, stored.lead + old)
        means = sums / self._totals * stored.lead
        lengths = np.maximum(squares - means * sums, 1e-14 * squares) * (stored.norms[stored.lead + old :, None] > 0)
        self._means, self._lengths = np.vstack([self._means, means]), np.vstack([self._lengths, lengths])
        labels = np.repeat(self._splitting.labels[columns], targets)
        self._units = np.append(np.flatnonzero((labels < 0) | (np.diff(labels, prepend=-1) != 0)), len(labels))
        firsts, sizes = self._units[:-1] // targets, np.diff(self._units) // targets * (labels[self._units[:-1]] >= 0)
        self._offsets = np.cumsum(targets * sizes**2) - targets * sizes**2
        if self._splitting.grouped:
            new, self._spectrum = (sizes > 0) & (firsts >= old), np.vstack([self._spectrum, lengths])
            bases = group_spectra(
                stored, firsts[new], sizes[new], self.weights, self._means, self._rotates, self._spectrum
            )
            self._bases = np.append(self._bases, bases)
        self._flat, self._known = stored.flat(), len(columns)

    def _rough(self, problem: Problem, columns: Indices, allowed: Array) -> kernels.Rough:
        splitting, box = self._splitting, np.zeros((6, len(columns)))
        box[:4], box[5], addresses = box_rows(problem.box.rows(columns), len(columns)), allowed, (0, 0)
        if splitting.scalar:
            self._scalar = scalar_of(problem)  # it owns the memory at the addresses
            box[4], addresses = splitting.scalar_weights(problem)[columns, 0], self._scalar.addresses
        if self._targets > 1:
            box = np.repeat(box, self._targets, axis=1)
        radii = splitting.radii(problem, columns[self._units[:-1] // self._targets])
        return kernels.Rough(box, self._units, radii, self._spectrum.ravel(), self._bases, self._offsets, *addresses)

    def minimise(
        self, problem: Problem, columns: Indices, w: Array, gradient: Array, allowed: Array, guess: Array | None
    ) -> None:
        if self._known != len(columns):
            self._catch_up(columns)
        lead, rough = self.stored.lead, self._rough(problem, columns, allowed[self.stored.lead :])
        drift = self._means.T - self.stored.shift[lead:]
        linear = (gradient[:, lead:] - drift * gradient[:, :1] if lead else gradient).T.flatten()
        smooth = kernels.Smooth(
            *self._flat, self._by_target, self._totals, self._means.ravel(), self._lengths.ravel(), linear
        )
        x, slopes, residual = w[:, lead:].T.flatten(), linear.copy(), np.zeros((self._targets, self.stored.rows + 1))
        if self.cautious:
            # Where a concave penalty is flat, a constant lies above it.
            short = rough.box[4] / np.maximum(100 * smooth.lengths, 1e3)
            rough.box[4, (x != 0) & (scalar_steps(problem, x, np.ones(1), short) == x)] = 0.0
        if guess is not None:
            kernels.jump(smooth, x, np.clip(guess[:, lead:].T.ravel(), rough.box[2], rough.box[3]), residual)
        self._descend(problem, smooth, rough, x, residual, slopes, w[:, lead:].T.flatten())
        new = x.reshape(-1, self._targets).T
        if lead:
            w[:, 0] -= gradient[:, 0] / self._totals + (drift * (new - w[:, 1:])).sum(axis=1)
            gradient[:, 0] = 0.0
        w[:, lead:], gradient[:, lead:] = new, slopes.reshape(-1, self._targets).T

    def _descend(
        self,
        problem: Problem,
        smooth: kernels.Smooth,
        rough: kernels.Rough,
        x: Array,
        residual: Array,
        slopes: Array,
        start: Array,
    ) -> None:
        everything, left, wariness = np.arange(len(rough.radii)), self._most_sweeps, 1
        a_call = int(np.clip(_ENTRIES_A_CALL / self._targets / (len(smooth.values) + 10 * self.stored.rows), 10, 200))
        support, least, stalls = np.abs(x) + np.abs(start), np.inf, 0
        while True:
            visited = kernels.restless(smooth.lengths, rough, support, slopes)
            patience = wariness * sweeps_worth_a_leap(self.stored, int(np.count_nonzero(x)), self._targets)
            made, crawls = kernels.descend(smooth, rough, x, residual, slopes, visited, min(a_call, left), patience)
            left, support, gain = left - made, x, None
            if made > _DRIFTING:
                residual[:] = 0.0
                kernels.jump(smooth, start.copy(), x, residual)
            if crawls and left > 0 and seconds_left() > 0:
                gain = leap(problem, self, smooth, rough, x, residual, slopes, visited)
                left, wariness = left - 20, min(4 * wariness, 1000) if gain is None else 1
            worst = kernels.sweep(smooth, rough, x, residual, slopes, everything, False)
            # Newton's steps that cut neither the objective nor the error have met round-off.
            stalls = 0 if worst < least / 2 or gain else stalls + (gain is not None)
            least = min(least, worst)
            if not worst > 1.5 or left <= 0 or stalls > 3 or seconds_left() <= 0:
                return

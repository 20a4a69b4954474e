"""Local search over subsets: adding, dropping and swapping one switch at a time."""

import numpy as np

from rlsspec.clock import seconds_left
from rlsspec.linalg.arrays import Array
from rlsspec.solvers.subsets.search import Search
from rlsspec.solvers.subsets.subset import Refitted, Subset, Swept, can_sweep

_PROGRESS = 1e-11  # of the loss at 0: a smaller gain is round-off
_MOST_SWAPS = 50
_SWAPPING_SHARE = 0.2  # of the time, so that a long path leaves some for its proofs


class Stepper:
    """Steps for one of a search's problems."""

    def __init__(self, search: Search, at: int) -> None:
        self._switches, self._at, self._prices = search.switches, at, search.switches.prices[at]
        self._least = _PROGRESS * search.convex.loss_at_zero

    def total(self, subset: Subset) -> float:
        return subset.value + float(self._prices @ subset.on)

    def _crowded(self, subset: Subset, spare: int) -> Array:
        """Flags for the switches whose layer has less room than this."""
        return (self._switches.room(self._at, subset.on) < spare)[self._switches.layer]

    def _best_change(self, subset: Subset, wanted: Array) -> tuple[int, float]:
        """The best of these switches to toggle, and the total after that."""
        totals = subset.neighbours(wanted) + np.where(subset.on, -self._prices, self._prices)
        switch = int(totals.argmin() if totals.min() < np.inf else wanted.argmax())
        return switch, float(totals[switch] + self._prices @ subset.on)

    def forward(self, subset: Subset) -> Subset:
        """Add the best switch while there is room and that lowers the total, or no feasible point is known yet."""
        while (wanted := ~subset.on & ~self._crowded(subset, 1)).any():
            switch, total = self._best_change(subset, wanted)
            if subset.value < np.inf and not total < self.total(subset) - self._least:
                break
            subset = subset.toggled(switch)
        return subset

    def backward(self, subset: Subset) -> Subset:
        """Drop the least useful switch while a limit is passed or that lowers the total."""
        while (wanted := subset.on & ~self._switches.forced).any():
            excess = wanted & self._crowded(subset, 0)
            if not (excess.any() or self._prices.any()):
                break
            switch, total = self._best_change(subset, excess if excess.any() else wanted)
            if not excess.any() and not total < self.total(subset):
                break
            subset = subset.toggled(switch)
        return subset

    def swapped(self, subset: Subset) -> Subset:
        """Exchange one switch for another, with steps either way in between, until none helps."""
        for _ in range(_MOST_SWAPS):
            before = subset = self.backward(self.forward(subset))
            for leaving in np.flatnonzero(subset.on & ~self._switches.forced):
                smaller = subset.toggled(int(leaving))
                if (wanted := ~subset.on & ~self._crowded(smaller, 1)).any():
                    switch, total = self._best_change(smaller, wanted)
                    if total < self.total(subset) - self._least:
                        subset = smaller.toggled(switch)
            if subset is before:
                break
        return subset


def sparsest_first(search: Search) -> list[int]:
    switches = search.switches
    return sorted(range(len(search.problems)), key=lambda at: (switches.limits[at].sum(), -switches.prices[at].sum()))


def seed(search: Search) -> None:
    """Give each problem an incumbent, by forward selection with swaps. Each starts from the one before."""
    if not search.open:
        return
    forced, sweeps = search.switches.forced, can_sweep(search)
    search.keep(search.restriction.at(search.convex.start(), np.zeros(search.convex.targets)))
    swaps_until = (1 - _SWAPPING_SHARE) * seconds_left()
    subset: Subset = Swept(search, forced) if sweeps else Refitted(search, forced, hasty=True)
    for at in sparsest_first(search):
        stepper = Stepper(search, at)
        subset = stepper.forward(subset)
        search.offer(subset.on)
        if seconds_left() >= swaps_until:
            subset = stepper.swapped(subset)
            search.offer(subset.on)
        search.report()

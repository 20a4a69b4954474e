"""What a row of the benchmark is made of.

A contender is `call(data)` (ours) or `call(data, setting)` (a peer). The call is timed. It returns a function that
converts its result to an `Answer`, which is not timed. Modules import a contender's library inside its call only,
because each runs in an environment that lacks the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

Data = SimpleNamespace
BAR = 1e-6
BARS = ("loose", "tight")


@dataclass(frozen=True)
class Answer:
    """Coefficients in the data's units; on a path, one row for each lambda."""

    coef: np.ndarray
    intercept: np.ndarray | float = 0.0
    status: str = ""
    own_gap: float | None = None
    chosen: float | None = None  # the lambda that a selection method picked


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    call: Callable
    ladder: tuple = (None,)  # settings, loosest first
    order: str = "F"  # a dense X arrives in the layout that the peer prefers, off the clock
    audit: Callable | None = None  # judged in place of `call`, when that hides the fits that take its time
    warm_up: bool = True


@dataclass(frozen=True)
class Target:
    """At least `value` times faster than the peers at a bar; or, for "seconds" and "memory", at most `value`."""

    kind: str
    value: float
    peer: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    make: Callable  # (seed, scale) -> Data
    ours: Callable
    judge: Callable  # (data, answer) -> objective and lower bound, each divided by the objective at w = 0
    loose: Peer | None = None  # the peers expected to be fastest at each bar
    tight: Peer | None = None
    others: tuple[Peer, ...] = ()
    targets: tuple[Target, ...] = ()
    bound: Callable | None = None  # data -> a lower bound, where coefficients alone give no useful dual point
    convex: bool = True
    status: str = "optimal"

    def bars_by_peer(self, all_peers):
        peers = [peer for peer in (self.loose, self.tight, *(self.others if all_peers else ())) if peer]
        return {peer: [bar for bar in BARS if all_peers or getattr(self, bar) == peer] for peer in peers}


def ladder(loosest, tightest):
    """Tolerances from 10^-loosest to 10^-tightest, two to a decade."""
    return tuple(float(f"{10 ** (-step / 2):.0e}") for step in range(2 * loosest, 2 * tightest + 1))

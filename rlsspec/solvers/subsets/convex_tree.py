"""Branch and bound for any convex terms. Each node is a certified convex fit, so it needs no ridge and no big-M."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from rlsspec.certificate.node_bound import entry_gains
from rlsspec.certificate.verdict import Bound
from rlsspec.linalg.arrays import Array
from rlsspec.solvers.subsets.restriction import Refit
from rlsspec.solvers.subsets.search import Search
from rlsspec.solvers.subsets.squares import by_entry
from rlsspec.terms.functions.box import ElasticBox

_MOST_QUEUED = 20_000_000  # numbers; beyond this the search goes depth first, which queues no more
_OVERHEAD = 100  # of one node, in numbers
_ROOT_TOLLS = 6


@dataclass(order=True)
class _Node:
    bound: float
    on: Array = field(compare=False)
    free: Array = field(compare=False)
    near: Array = field(compare=False)  # the size of each entry in the parent's fit
    toll: float = field(compare=False)  # the multiplier of the first layer's limit


class _Tree:
    def __init__(self, search: Search, at: int) -> None:
        self.search, self.at, self.switches, self.prices = search, at, search.switches, search.switches.prices[at]
        self.floor = np.inf  # the least bound of everything closed so far
        problem, box = search.convex, search.convex.box
        self._l1, self._l2 = by_entry(problem, box.l1), by_entry(problem, box.l2)
        self._widest = by_entry(problem, np.maximum(np.abs(box.lower), np.abs(box.upper)))
        self._curved = (self._l2 > 0) | (np.isfinite(self._widest) & (self._widest > 0))
        self._norms = by_entry(problem, np.asarray(problem.design.norms)[:, None])
        self._tolled = self.switches.layer == 0

    def root(self) -> _Node:
        forced, search = self.switches.forced, self.search
        fit, value = search.fits[self.at], abs(search.values[self.at])
        near = np.zeros(len(self._l1)) if fit is None else np.abs(fit.coef).ravel()
        toll = value / (20 * self.switches.limits[self.at, 0] + 20) if value < np.inf else 0.0
        node = _Node(float(search.bounds[self.at]), forced, ~forced, near, toll)
        for _ in range(_ROOT_TOLLS if self._toll(node) else 0):
            self._relax(node)
        return node

    def _toll(self, node: _Node) -> float:
        binds = 0 < self.switches.room(self.at, node.on)[0] < np.count_nonzero(node.free & self._tolled)
        return node.toll if binds and self._curved.any() else 0.0

    def _trust(self, bound: Bound) -> float:
        if bound.evidence == "reported":
            self.search.evidence = "reported"
        return bound.value

    def _closes(self, bound: float) -> bool:
        if closed := bool(bound >= self.search.cutoffs[self.at]):
            self.floor = min(self.floor, bound)
        return closed

    def _relax(self, node: _Node) -> Refit:
        """Raise the node's bound by a fit in which free entries pay a lasso that lies under their true cost."""
        switches, problem, toll = self.switches, self.search.convex, self._toll(node)
        charges = np.where(node.free, self.prices + toll * self._tolled, 0.0)
        shares = switches.on_entries(charges / switches.sizes, 0.0).sum(axis=0)
        allowed, paid = switches.allowed(node.on | node.free), float(self.prices @ node.on)
        with np.errstate(divide="ignore", invalid="ignore"):
            knees = np.minimum(np.sqrt(2 * shares / self._l2), self._widest)
            # Past twice the knee, the ridge itself is the better lower bound.
            straight = allowed & self._curved & (shares > 0) & (knees > 0) & (node.near <= 2 * knees)
            l1 = self._l1 + np.where(straight, self._l2 * knees / 2 + shares / knees, 0.0)
            share = np.nan_to_num(1 / knees, posinf=0.0)
        if straight.any():
            l1, l2 = (a.reshape(problem.coef_shape) for a in (l1, np.where(straight, 0.0, self._l2)))
            l1, l2 = l1.min(axis=1, keepdims=True), l2.min(axis=1, keepdims=True)
            fit = self.search.restriction.solve(ElasticBox(l1, l2, problem.box.lower, problem.box.upper), allowed)
            paid -= toll * switches.room(self.at, node.on)[0]
        else:
            fit = self.search.restriction.fit(allowed, bounded=True)
            self.search.keep(fit)
            paid += self.prices[node.free].min()  # the subset with no more switches on is counted apart
        node.bound, node.near = max(node.bound, self._trust(fit.bound) + paid), np.abs(fit.coef).ravel()
        if toll:
            relaxed = switches.totals(np.minimum(node.near * share, 1.0)) / switches.sizes
            count = relaxed[node.free & self._tolled].sum() / switches.room(self.at, node.on)[0]
            node.toll = toll * float(np.clip(count, 0.3, 3.0))
        return fit

    def _tighten(self, node: _Node, fit: Refit) -> None:
        """Raise the bound by the dual at this fit, and turn off the switches that it shows cannot pay."""
        dual = entry_gains(self.search.convex, fit.coef, fit.intercept) if self._curved.any() else None
        if dual is None or len(self.switches.labels) > 1:
            return
        base, gains = dual[0], dual[1].ravel()
        surplus = self.switches.totals(gains) - self.prices
        best = np.sort(np.maximum(surplus[node.free], 0.0))[::-1]
        room = self.switches.room(self.at, node.on)[0]
        bound = base - gains[self.switches.labels[0] < 0].sum() - surplus[node.on].sum() - best[:room].sum()
        if not np.isfinite(bound):
            return
        node.bound = max(node.bound, bound)
        if_on = bound + np.maximum((best[room - 1] if room <= len(best) else 0.0) - surplus, 0.0)
        useless = node.free & (if_on >= self.search.cutoffs[self.at])
        self.floor, node.free = min(self.floor, if_on[useless].min(initial=np.inf)), node.free & ~useless

    def _count_leaf(self, on: Array) -> None:
        fit = self.search.restriction.fit(self.switches.allowed(on), bounded=True)
        self.search.keep(fit)
        self.floor = min(self.floor, self._trust(fit.bound) + float(self.prices @ on))

    def start(self) -> list[_Node]:
        self._count_leaf(self.switches.forced)
        return [self.root()]

    def children(self, node: _Node) -> list[_Node]:
        """A node stands for the subsets with at least one more switch on: its own was counted when it was made."""
        switches = self.switches
        node.free = node.free & (switches.room(self.at, node.on) > 0)[switches.layer]
        if not node.free.any() or self._closes(node.bound):
            return []
        fit = self._relax(node)
        if fit.value < np.inf:
            self._tighten(node, fit)
        if not node.free.any() or self._closes(node.bound):
            return []
        weights = switches.totals((node.near * self._norms) ** 2)
        chosen = np.arange(switches.count) == np.where(node.free, weights, -1.0).argmax()
        on, free = node.on | chosen, node.free & ~chosen
        self._count_leaf(on)
        return [replace(node, free=free), replace(node, on=on, free=free)]


def convex_tree(search: Search) -> Iterator[None]:
    for at in search.open:
        tree = _Tree(search, at)
        queue, dive = tree.start(), list[_Node]()
        capacity = _MOST_QUEUED // (len(queue[0].near) + _OVERHEAD)
        while (queue or dive) and at in search.open:
            children = tree.children(dive.pop() if dive else heapq.heappop(queue))
            if children and len(queue) < capacity:
                heapq.heappush(queue, children.pop(0))
            dive += children
            search.nodes += 1
            search.raise_bound(at, min([tree.floor, *(node.bound for node in (*queue[:1], *dive))]))
            yield

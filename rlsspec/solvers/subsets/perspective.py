"""Branch and bound on the perspective relaxation, for sums of squares with a switch on each coefficient."""

from collections.abc import Iterator

import numpy as np

from rlsspec.linalg.arrays import Array, Indices, reciprocal
from rlsspec.linalg.subspace import trusted_cholesky
from rlsspec.solvers.subsets.big_m import coefficient_range
from rlsspec.solvers.subsets.search import Search
from rlsspec.solvers.subsets.squares import by_entry

_SLICE = 1e8  # flops, roughly
_MOST_SHIFTED = 1000  # coefficients
_SHIFT_SHARE = 0.98  # of the most that keeps G convex; far more than round-off is left over
_LARGEST_CONDITION = 1e9
_WARM_LEVELS = 64
_ROWS_A_FETCH = 32


def _spare_curvature(search: Search) -> Array | None:
    """A diagonal that can move from G into the ridge, where it tightens the relaxation, and leave G convex."""
    squares, (rows, columns) = search.squares, search.convex.design.shape
    if squares.size > _MOST_SHIFTED or (rows < columns and not search.convex.blocks):
        return None
    live = np.flatnonzero(squares.whole().diagonal())
    scale = np.sqrt(squares.whole().diagonal()[live])
    unit = squares.whole()[np.ix_(live, live)] / scale / scale[:, None]
    if trusted_cholesky(unit, _LARGEST_CONDITION) is None:
        return None
    inverse = np.linalg.inv(unit)
    spread, shift = np.sqrt(inverse.diagonal()), np.zeros(squares.size)
    shift[live] = _SHIFT_SHARE * (scale / spread) ** 2 / np.linalg.eigvalsh(inverse / spread / spread[:, None])[-1]
    return shift


def perspective(search: Search) -> Iterator[None]:
    """Searches each open problem in turn. It yields nothing where some entry's conjugate is not finite."""
    problem, squares = search.convex, search.squares
    shift = _spare_curvature(search)
    shifted = None if shift is None else squares.whole() - np.diag(shift)
    l2 = squares.ridge if shift is None else squares.ridge + shift
    diagonal = squares.diagonal if shifted is None else shifted.diagonal()
    for at in search.open:
        lower, upper = by_entry(problem, problem.box.lower), by_entry(problem, problem.box.upper)
        if not (np.isfinite(upper - lower) | (l2 > 0)).all():
            lower, upper = coefficient_range(problem, float(search.values[at]))
            if not (np.isfinite(upper - lower) | (l2 > 0)).all():
                return
        yield from _tree(search, at, shifted, np.where(diagonal > 0, diagonal, 1e-100), l2, lower, upper)


def _tree(
    search: Search, at: int, shifted: Array | None, diagonal: Array, l2: Array, lower: Array, upper: Array
) -> Iterator[None]:
    from rlsspec.solvers.subsets import perspective_kernel as k

    problem, squares, switches, size = search.convex, search.squares, search.switches, search.squares.size
    always, prices = switches.on_entries(switches.forced, True)[0], switches.on_entries(switches.prices[at], 0.0)[0]
    limit, l1 = int(switches.room(at, switches.forced)[0]), by_entry(problem, problem.box.l1)
    keep = 1 - search.tolerance / 4
    model = k.Model(squares.pull, diagonal, l1, l2, lower, upper, prices, squares.constant, limit, keep)
    fit = search.fits[at]
    tree = k.Tree(
        np.where(always, k.ALWAYS, k.FREE).astype(np.int8),
        np.full(size, -1),
        np.zeros(size + 1, dtype=np.intp),
        np.zeros(size + 1),
        np.zeros(size + 1),
        np.zeros(size + 1),
        np.empty((min(size, _WARM_LEVELS), size)),
        (problem.start() if fit is None else fit.coef).flatten(),
        squares.pull.copy(),
        np.zeros(size),
        np.array([np.inf, np.inf, squares.constant / (10 * limit + 10), 0.0]),
    )
    ending, level = k.PAUSED, 0
    while ending != k.FINISHED and at in search.open:
        tree.marks[k.CUTOFF] = min(tree.marks[k.CUTOFF], search.cutoffs[at])
        rows = squares.rows if shifted is None else shifted
        ending, level, nodes = k.explore(model, tree, rows, squares.slots, level, _SLICE)
        search.nodes += nodes
        if tree.marks[k.IMPROVED]:
            search.offer(switches.used(tree.best))
            tree.marks[k.IMPROVED] = 0.0
        unsearched = np.inf if ending == k.FINISHED else tree.waiting[:level].min(initial=tree.bounds[level])
        search.raise_bound(at, min(tree.marks[k.FLOOR], unsearched))
        if ending == k.NEEDS_ROWS:
            if np.count_nonzero(tree.w) + _ROWS_A_FETCH > squares.capacity < size:
                return
            _fetch(search, tree.w, tree.v, np.where(tree.state == k.OUT, 0.0, reciprocal(np.sqrt(diagonal))))
        yield


def _fetch(search: Search, w: Array, v: Array, scale: Array) -> None:
    """The rows in use, and those of the entries pulled hardest: now, and once the tree leaves out one in use."""
    squares, problem, used = search.squares, search.convex, np.flatnonzero(w)
    missing = np.flatnonzero((squares.slots < 0) & (w == 0))

    def hardest(pull: Array, count: int) -> Indices:
        urge = problem.box.pull(w.reshape(problem.coef_shape), -pull.reshape(problem.coef_shape)).ravel() * scale
        return missing[np.argsort(-urge[missing])[:count]]

    held = used[squares.slots[used] >= 0][:_ROWS_A_FETCH]
    freed = w[held, None] * squares.rows[squares.slots[held]]
    rise, fall = v + freed.max(axis=0, initial=0.0), v + freed.min(axis=0, initial=0.0)
    count = max(_ROWS_A_FETCH // 2, len(used) // 2, (squares.size - len(missing)) // 8)
    likely = np.union1d(hardest(v, count // 4), hardest(np.where(rise > -fall, rise, fall), count))
    squares.fetch(np.concatenate([used, likely]))

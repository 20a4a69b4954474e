"""Decomposition: the dual is solved on a few hundred rows at a time, until the exact finish is the cheaper way on."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, Indices
from rlsspec.solvers.kernel.dual_face import MOST_FREE, READ, finish, finishing_cost
from rlsspec.solvers.kernel.dual_point import DualPoint

_WORKING_ROWS = 384
_STEPS_A_ROW = 4
_REDUCTION = 0.2  # of the violation, at which a working set is left
_ROUND, _STEP_ENTRY, _BLOCK_ENTRY = 2e5, 2.0, 2.0  # costs, in the units of `finishing_cost`
_CHANGES_A_VIOLATOR = 3
_PATIENCE = 8  # finishes in a row that may fail to lower the objective


def _working_set(rankings: list[Array], kept: Indices) -> Indices:
    if (size := len(rankings[0])) <= _WORKING_ROWS:
        return np.arange(size)
    count = (_WORKING_ROWS - len(kept)) // len(rankings)
    return np.unique(np.concatenate([kept, *(np.argpartition(scores, -count)[-count:] for scores in rankings)]))


def _improve(point: DualPoint, rows: Indices, goal: float) -> float:
    """Steps on these rows alone. Returns their cost."""
    from rlsspec.solvers.kernel.dual_kernel import pair_steps, single_steps

    dual, a = point.dual, point.a[rows]
    residual, limits = dual.kink[rows] - point.outputs[rows], (dual.lower[rows], dual.upper[rows])
    run = pair_steps if dual.balanced else single_steps
    steps = run(dual.rows.block(rows), a, residual, *limits, dual.epsilon, goal, _STEPS_A_ROW * len(rows))
    inner = len(rows) * (_STEP_ENTRY * steps + _BLOCK_ENTRY * len(rows))
    return _ROUND + inner + READ * len(point.a) * point.move(rows, a)


def descend(point: DualPoint, tolerance: float, most_rounds: int | None) -> int:
    """Move the point to the optimum. Returns the number of working sets that it took."""
    dual, kept = point.dual, np.empty(0, dtype=np.intp)
    rounds, spent, due, failures, lowest = 0, 0.0, 0.0, 0, np.inf
    while failures < _PATIENCE and rounds != most_rounds:
        check_clock()
        up, down = point.slopes()
        level, free = point.intercept(up, down), point.free
        errors = np.maximum(up - level, level - down)
        violation = up.max() - down.min() if dual.balanced else 2 * errors.max()
        if not violation > 2 * point.noise:
            break
        count, violators = int(free.sum()), int((errors[~free] > 0).sum())
        cost = finishing_cost(count, _CHANGES_A_VIOLATOR * violators, len(up))
        if spent >= due + cost:
            if count <= MOST_FREE and finish(point, max(spent, 2 * cost)):
                break
            value = point.a @ (point.outputs / 2 - dual.kink) + dual.epsilon * np.abs(point.a).sum()
            failures, lowest = (0, value) if value < lowest - 1e-14 * abs(value) else (failures + 1, lowest)
            due = spent
            continue
        if cost > 1e8 and not violators and point.relative_gap(level) <= tolerance / 10:
            break
        rows = _working_set([up, -down] if dual.balanced else [errors], kept)
        spent += _improve(point, rows, _REDUCTION * violation)
        # The newest free rows stay for another round, which stops two sets from undoing each other's work.
        fresh = np.setdiff1d(rows[point.free[rows]], kept, assume_unique=True)
        kept = fresh[:: 1 + 2 * len(fresh) // _WORKING_ROWS]
        rounds += 1
    return rounds

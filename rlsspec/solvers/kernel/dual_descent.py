"""Decomposition: the dual is solved on a few hundred rows at a time, until the exact finish is the cheaper way on."""

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import EPS, Array, Indices
from rlsspec.solvers.kernel.dual_face import MOST_FREE, READ, finish, finishing_cost
from rlsspec.solvers.kernel.dual_point import DualPoint
from rlsspec.solvers.kernel.dual_rows import FEW_ROWS

_WORKING_ROWS = 384
_STEPS_A_ROW = 4
_REDUCTION = 0.1  # of the violation, at which a working set is left
_ROUND, _STEP_ENTRY, _BLOCK_ENTRY = 1.2e5, 0.6, 1.0  # costs, in the units of `finishing_cost`
_CHANGES_A_VIOLATOR = 10
_EASY = 10  # the cost so far, for each entry of G
_CHEAP = 2e6  # a finish that costs less is always taken, for its last digits
_UNFINISHED = 4  # steps that miss their goal count this many times: G is ill-conditioned, which favours the finish
_PATIENCE = 8  # finishes in a row that may fail to lower the objective


def _working_set(rankings: list[Array], kept: Indices) -> Indices:
    count, chosen = (_WORKING_ROWS - len(kept)) // len(rankings), np.zeros(len(rankings[0]), dtype=bool)
    chosen[kept] = True
    for scores in rankings:
        chosen[scores.argpartition(-count)[-count:]] = True
    return np.flatnonzero(chosen)


def _improve(point: DualPoint, rows: Indices, goal: float) -> float:
    """Steps on these rows alone. Returns their cost."""
    from rlsspec.solvers.kernel.dual_kernel import pair_steps, single_steps

    dual, a = point.dual, point.a[rows]
    residual, limits = dual.kink[rows] - point.outputs[rows], (dual.lower[rows], dual.upper[rows])
    run = pair_steps if dual.balanced else single_steps
    block = dual.rows.whole if len(rows) == len(point.a) else None
    cost = _ROUND if block is not None else _ROUND + _BLOCK_ENTRY * len(rows) ** 2
    block = dual.rows.block(rows) if block is None else block
    steps = run(block, a, residual, *limits, dual.epsilon, goal, _STEPS_A_ROW * len(rows))
    steps *= _UNFINISHED if steps == _STEPS_A_ROW * len(rows) else 1
    return cost + _STEP_ENTRY * steps * len(rows) + READ * len(point.a) * point.move(rows, a)


def descend(point: DualPoint, tolerance: float, most_rounds: int | None) -> int:
    """Move the point to the optimum. Returns the number of working sets that it took."""
    dual, kept = point.dual, np.empty(0, dtype=np.intp)
    rounds, spent, due, failures, lowest, first = 0, 0.0, 0.0, 0, np.inf, 0.0
    while failures < _PATIENCE and rounds != most_rounds:
        check_clock()
        up, down = point.slopes()
        level, free = point.intercept(up, down), point.free
        errors = np.maximum(up - level, level - down)
        violation = up.max() - down.min() if dual.balanced else 2 * errors.max()
        if not violation > 2 * point.noise:
            break
        count, violators = int(free.sum()), int((errors[~free] > 0).sum())
        cost = finishing_cost(count, min(_CHANGES_A_VIOLATOR * violators, violators + len(up) // 3), len(up))
        first = max(first, violation)
        is_due = spent >= due + cost
        if is_due and cost > _CHEAP and spent < due + 2 * cost:
            # At the pace so far, steps alone may reach the tolerance for less than the factor costs.
            wanted = np.log(max(10 * point.relative_gap(level) / max(tolerance, EPS), 1.0))
            is_due = spent * wanted >= cost * np.log(first / violation)
        if is_due:
            if count <= MOST_FREE and finish(point, max(spent, 2 * cost)):
                break
            value = point.a @ (point.outputs / 2 - dual.kink) + dual.epsilon * np.abs(point.a).sum()
            failures, lowest = (0, value) if value < lowest - 1e-14 * abs(value) else (failures + 1, lowest)
            due = spent
            continue
        if cost > _CHEAP and not violators and point.relative_gap(level) <= tolerance / 10:
            break
        # Steps on all rows need no gathering, but are dearer, which tells once a problem proves to need many.
        is_easy = dual.rows.whole is not None and len(up) <= FEW_ROWS and spent < _EASY * len(up) ** 2
        if is_easy or len(up) <= _WORKING_ROWS:
            spent += _improve(point, np.arange(len(up)), _REDUCTION * violation)
        else:
            rows = _working_set([up, -down] if dual.balanced else [errors], kept)
            spent += _improve(point, rows, _REDUCTION * violation)
            # The newest free rows stay for another round, which stops two sets from undoing each other's work.
            free = point.free
            free[kept] = False
            fresh = rows[free[rows]]
            kept = fresh[:: 1 + 2 * len(fresh) // _WORKING_ROWS]
        rounds += 1
    return rounds

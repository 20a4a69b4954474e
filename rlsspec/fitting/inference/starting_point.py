"""Which correction suits the data, and the point that it starts from."""

from dataclasses import replace
from typing import Literal

import numpy as np

from rlsspec.errors import DataError, NoMinimiserError, SpecError
from rlsspec.fitting.inference.corrections import gentle_threshold
from rlsspec.fitting.inference.least_squares import least_squares_at
from rlsspec.fitting.inference.solved import Solved
from rlsspec.fitting.solving import solve_at, warn_if_stopped
from rlsspec.solvers.driver import Settings
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.row_loss import RowLoss

Method = Literal["auto", "inverse", "nodewise"]
_ROWS_A_COLUMN = 2  # from here up the exact inverse costs little in width, and leaves no bias
_EVENTS_A_COLUMN = 10  # with fewer, maximum likelihood overstates logistic and Poisson coefficients


def method_and_start(solved: Solved, method: Method, count: int, generalised: bool) -> tuple[Method, Solved]:
    """For `count` columns. Under a squared loss any start will do, as one Newton step is exact."""
    problem, rows = solved.problem, solved.spare_rows
    is_lasso = problem.box.has_l1 and not problem.blocks
    has_choice = method == "auto" and is_lasso
    ample = rows >= _ROWS_A_COLUMN * count and not (generalised and _events(solved) < _EVENTS_A_COLUMN * count)
    if method != "nodewise" and (ample or not has_choice):
        if rows < count:
            raise DataError(f"method 'inverse' needs more rows than the {count:,} columns. Use 'nodewise', on a lasso.")
        try:
            return "inverse", _solved_under(ElasticBox(), solved) if generalised else solved
        except NoMinimiserError:
            if not has_choice:
                raise NoMinimiserError(
                    "method 'inverse' fits with no penalty, and then some columns separate the classes, or the "
                    "counts of 0 from the rest. Use 'nodewise', on a lasso."
                ) from None
    if not is_lasso:
        raise SpecError("method 'nodewise' needs a lasso or an elastic net. Fit one of those, or use 'inverse'.")
    return "nodewise", solved if solved.fit.classes is None else _eased(solved, count)


def _events(solved: Solved) -> float:
    """The weight of the rarer class, or the total count."""
    loss = solved.problem.loss
    assert isinstance(loss, RowLoss)
    y, weights = loss.y, solved.weights
    return float(np.vdot(weights, y) if solved.fit.classes is None else min(weights[y > 0].sum(), weights[y < 0].sum()))


def _eased(solved: Solved, count: int) -> Solved:
    """A logistic fit that is shrunk hard overstates each row's curvature, so a step from it would fall short."""
    local, box = least_squares_at(solved), solved.problem.box
    chance = solved.loss_factor * local.design.norms * local.weights.mean() ** 0.5  # the scatter of each slope
    l1 = np.broadcast_to(box.l1[:, 0], len(chance))
    penalised = (l1 > 0) & (chance > 0)
    threshold = float(np.median(l1[penalised] / chance[penalised])) if penalised.any() else 0.0
    if threshold <= (gentle := gentle_threshold(count)):
        return solved
    return _solved_under(box.with_strength(gentle / threshold), solved)


def _solved_under(box: ElasticBox, solved: Solved) -> Solved:
    problem = replace(solved.problem, box=box, blocks=())
    outcome = solve_at(replace(solved.binding, fixed=problem, varying=()), None, Settings())
    warn_if_stopped([outcome])
    return replace(solved, problem=problem, coef=outcome.answer.coef, intercept=outcome.answer.intercept)

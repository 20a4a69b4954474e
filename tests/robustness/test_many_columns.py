"""The hostile survey at sizes that reach `newton`, the multinomial model and the Lagrangian's working set."""

import numpy as np
import pytest
from hostile import attempt, check, large_case
from random_specs import make_case

import rlsspec as rs
from rlsspec.solvers.lagrangian.system import System
from rlsspec.solvers.smooth.hessian import Hessian


def checked(seed):
    spec, arguments = large_case(seed)
    result = attempt(rs.fit, spec, *arguments)
    check(spec, arguments, [result])
    return result


def test_every_answer_is_certified():
    fits = [fit for fit in map(checked, range(21)) if isinstance(fit, rs.Fit)]
    assert {fit.status for fit in fits} == {"optimal"}
    assert {fit.solver for fit in fits} >= {"newton", "augmented_lagrangian", "coordinate_descent"}


def test_a_multinomial_lasso_leaves_a_zero_in_a_column_of_billions():
    fit = checked(200)
    assert (fit.solver, fit.status) == ("coordinate_descent", "optimal")
    assert not fit.coef.all(axis=1).any()  # of three classes, the middle one is 0


@pytest.mark.parametrize(
    ("seed", "owner", "step", "most", "successor"),
    [(261, Hessian, "_times", 2000, "coordinate_descent"), (38, System, "solve", 200, "cvxpy")],
    ids=["conjugate gradients", "multipliers"],
)
def test_a_slow_method_hands_on_early(monkeypatch, seed, owner, step, most, successor):
    calls, original = [], getattr(owner, step)
    monkeypatch.setattr(owner, step, lambda *arguments: calls.append(None) or original(*arguments))
    fit = checked(seed)
    assert (fit.solver, fit.status) == (successor, "optimal")
    assert 0 < len(calls) <= most


@pytest.mark.parametrize(("penalties", "constraints"), [(["nuclear", "tv"], []), (["nuclear"], ["monotone"])])
def test_admm_gives_exactly_flat_pieces(penalties, constraints):
    case = make_case(35, "half_squared", penalties, constraints, targets=2)
    fit = case.fit()
    jumps = np.abs(np.diff(fit.coef, axis=0))
    assert (fit.solver, fit.status) == ("admm", "optimal")
    assert np.count_nonzero(jumps == 0) == np.count_nonzero(jumps < 1e-7) > 0
    assert case.evaluate(fit)[0] == pytest.approx(case.optimum(), rel=1e-6)

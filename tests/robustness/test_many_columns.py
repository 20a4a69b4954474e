"""The hostile survey at sizes that reach `newton`, the multinomial model and the Lagrangian's working set."""

import numpy as np
import pytest
from hostile import attempt, check, large_case
from random_specs import make_case

import rlsspec as rs
from rlsspec.solvers.conic.solver import AnyBackEnd
from rlsspec.solvers.lagrangian.system import System
from rlsspec.solvers.smooth.hessian import Hessian
from rlsspec.solvers.solver import SolverFailure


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


def test_a_multinomial_ridge_sums_to_zero_over_the_classes_in_a_column_of_millions():
    spec, arguments = large_case(784)
    coef = attempt(rs.fit, spec, *arguments, solver="coordinate_descent").coef
    assert (np.abs(coef.sum(axis=1)) <= 1e-9 * np.abs(coef).max(axis=1)).all()


def test_an_answer_that_did_not_certify_leaves_cvxpy_unharmed():
    spec, arguments = large_case(708)
    fit, alone = checked(708), attempt(rs.fit, spec, *arguments, solver="cvxpy")
    assert fit.history[0].solver == "augmented_lagrangian"
    assert (fit.status, fit.objective) == (alone.status, pytest.approx(alone.objective, rel=1e-12))


def test_that_answer_is_kept_if_cvxpy_fails(monkeypatch):
    def fail(solver, referee):
        raise SolverFailure("failed")

    monkeypatch.setattr(AnyBackEnd, "run", fail)
    fit = checked(708)
    assert (fit.solver, fit.status) == ("augmented_lagrangian", "stopped")

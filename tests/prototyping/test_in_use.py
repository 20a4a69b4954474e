import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data

import rlsspec as rs
from rlsspec.terms.columns import Columns


def define(weight, threshold):
    class Mine(rs.Penalty):
        def cvxpy(self, w):
            return weight * cp.sum(cp.abs(w))

        @staticmethod
        def scalar_prox(v, t):
            return np.sign(v) * max(abs(v) - threshold * t, 0.0)

        def conjugate(self, u):
            return 0.0 if np.abs(u).max() <= weight else np.inf

    return Mine


def test_a_redefined_class_is_compiled_and_checked_afresh():
    X, y = regression_data(0, targets=2)
    for weight in (1.0, 3.0):
        fit = rs.fit(rs.Spec("half_squared", define(weight, weight)(0.1)), X, y)
        assert fit.status == "optimal"
        assert fit.coef == pytest.approx(rs.fit(rs.Spec("half_squared", rs.Lasso(0.1 * weight)), X, y).coef, abs=1e-6)
    with pytest.raises(rs.Error, match="scalar_prox disagrees"):
        rs.fit(rs.Spec("half_squared", define(3.0, 1.0)(0.1)), X, y)


def test_a_wide_path_matches_the_built_in_and_builds_its_form_once():
    X, y = regression_data(0, n=30, p=400)
    built = []

    class Counted(define(1.0, 1.0)):
        def cvxpy(self, w):
            built.append(w)
            return super().cvxpy(w)

    theirs = rs.fit_path(rs.Spec("half_squared", rs.Lasso("auto")), X, y)
    ours = rs.fit_path(rs.Spec("half_squared", Counted("auto")), X, y, lambdas=theirs.lambdas[::5])
    assert ours.coefs == pytest.approx(theirs.coefs[::5], abs=1e-5)
    assert len(built) == 1


def test_a_conjugate_that_is_wrong_only_at_the_answer_is_caught_there():
    class Narrow(rs.Penalty):
        def cvxpy(self, w):
            return cp.sum_squares(w) / 2

        def conjugate(self, u):
            return u @ u / 2 - (u[0] == 1.2345)

    function, point = Narrow(1).blocks(Columns(1))[0].function, np.array([[1.2345]])
    function.value(point)
    with pytest.raises(rs.Error, match=r"Narrow\.conjugate"):
        function.conjugate(point)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6, 1e9])
@pytest.mark.parametrize("parent", [rs.Huber, rs.HalfSquared, rs.Absolute, rs.Poisson])
def test_a_right_loss_is_not_refused_at_any_scale(parent, scale):
    from rlsspec.terms.custom.loss_checks import check_loss_before_use

    class Copy(parent):
        pass

    assert check_loss_before_use(Copy(), scale * np.array([[0.0], [0.7], [1.3], [2.9], [5.1]])) is None


@pytest.mark.parametrize("parent", [rs.Huber, rs.Squared, rs.Absolute])
def test_a_loss_with_a_new_form_inherits_nothing_that_followed_from_the_old(parent):
    class Relative:
        def cvxpy(self, y, f):
            return cp.square(cp.multiply(1 / (1 + np.abs(y)), y - f))

    class Overriding(parent):
        cvxpy = Relative.cvxpy

    class Mixed(Relative, parent):
        pass

    X, y = regression_data(0)
    w, b = cp.Variable(8), cp.Variable()
    best = minimise(cp.mean(Relative().cvxpy(y + 20, X @ w + b)) + 0.001 * cp.sum_squares(w))
    for loss in (Overriding(), Mixed()):
        assert rs.fit(rs.Spec(loss, rs.Ridge(0.001)), X, y + 20).objective == pytest.approx(best, rel=1e-7)

"""`factors` on users' penalties and on formulas, against CVXPY written out with the weights in it."""

from typing import ClassVar

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from reference import minimise, regression_data, spreads

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE

X, y = regression_data(0)
V = np.array([0, 2, 1, 0.3, 0, 5, 1, 0.7])


def berhu(w):
    return cp.abs(w) + cp.square(cp.pos(cp.abs(w) - 0.5))


class Berhu(rs.Penalty):
    delta: float = 0.5

    def cvxpy(self, w):
        return cp.norm1(w) + cp.sum_squares(cp.pos(cp.abs(w) - self.delta)) / (2 * self.delta)


class Checked(Berhu):
    def conjugate(self, u):
        return self.delta / 2 * np.maximum(u**2 - 1, 0).sum()


class Fast(Checked):
    @staticmethod
    def scalar_prox(v, t, d):
        return np.sign(v) * max(abs(v) - t, 0.0) if abs(v) <= t + d else v / (1 + t / d)


class Mean(rs.Penalty):
    """Its r depends on the length of w, and its form does not show that it is a sum."""

    def cvxpy(self, w):
        return np.ones(w.size) @ cp.abs(w) / w.size + 3

    def prox(self, v, t):
        return v - np.clip(v, -t / v.size, t / v.size)

    def conjugate(self, u):
        return -3 if np.abs(u).max() <= 1 / u.size else np.inf


class Smooth(rs.Penalty):
    def cvxpy(self, w):
        return cp.sum(cp.huber(w)) / 2 - 8

    def gradient(self, w):
        return np.clip(w, -1, 1)

    def conjugate(self, u):
        return u @ u / 2 + 8 if np.abs(u).max() <= 1 else np.inf


class Barrier(rs.Penalty):
    def cvxpy(self, w):
        return -cp.sum(cp.log(w))


def optimum(r, factors, lam=0.2, X=X, y=y, scale=1.0):
    y, rows = y.reshape(len(y), -1), np.flatnonzero(factors)
    w, b = cp.Variable((X.shape[1], y.shape[1])), cp.Variable((1, y.shape[1]))
    loss = cp.sum_squares(y - (X / scale) @ w - np.ones((len(y), 1)) @ b) / (2 * len(y))
    return minimise(loss + lam * cp.sum(factors[rows] @ r(w[rows])))


def assert_solves(fit, best, status):
    assert fit.status == status
    assert fit.objective == pytest.approx(best, rel=1e-7)
    assert fit.certificate.lower_bound <= best + 1e-9 * abs(best)


@pytest.mark.parametrize(
    ("kind", "r", "solver", "status"),
    [
        (Berhu, berhu, None, "converged"),
        (Checked, berhu, None, "optimal"),
        *((Fast, berhu, solver, "optimal") for solver in ("coordinate_descent", "fista", "admm", "cvxpy")),
        *((Mean, lambda w: (cp.abs(w) + 3) / 8, solver, "optimal") for solver in ("fista", "cvxpy")),
        *((Smooth, lambda w: cp.huber(w) / 2 - 1, solver, "optimal") for solver in (None, "cvxpy")),
        (Barrier, lambda w: -cp.log(w), None, "converged"),
    ],
)
def test_a_class_matches_cvxpy(kind, r, solver, status):
    fit = rs.fit(rs.Spec("half_squared", kind(0.2, factors=V)), X, y, solver=solver)
    assert_solves(fit, optimum(r, V), status)


def test_many_distinct_factors_and_targets_take_the_fast_path():
    X, y = regression_data(1, n=30, p=70, targets=2)
    factors = np.r_[0, 0, 10 ** np.random.default_rng(0).uniform(-1.5, 2, 68)]
    fit = rs.fit(rs.Spec("half_squared", Fast(0.2, factors=factors), standardize=True), X, y)
    assert fit.solver == "coordinate_descent"
    assert_solves(fit, optimum(berhu, factors, X=X, y=y, scale=spreads(X)), "optimal")


def test_a_path_starts_where_only_the_free_coefficients_are_in():
    path = rs.fit_path(rs.Spec("half_squared", Fast("auto", factors=V)), X, y)
    assert path.lambdas[0] == pytest.approx(rs.fit_path(rs.Spec("half_squared", rs.Lasso("auto", V)), X, y).lambdas[0])
    assert ((path.coefs[0] != 0) == (V == 0)).all()
    assert_solves(path[60], optimum(berhu, V, path.lambdas[60]), "optimal")


def test_a_penalty_that_is_not_convex_thresholds_each_entry_by_its_factor():
    class Count(rs.Penalty):
        convex = False

        def value(self, w):
            return np.count_nonzero(w)

        @staticmethod
        def scalar_prox(v, t):
            return v if v * v > 2 * t else 0.0

    spec = rs.Spec({"type": "half_squared", "reduction": "sum"}, Count(1, factors=[0, 1, 3, 1]), intercept=False)
    fit = rs.fit(spec, np.eye(4), np.array([0.1, 2, 2, 1]))
    assert fit.coef == pytest.approx([0.1, 2, 0, 0])
    assert fit.objective == pytest.approx(2.5 + 1)


@pytest.mark.parametrize(
    ("formula", "r", "status"),
    [
        ("norm1(w) + sum_squares(w) / 4", lambda w: cp.abs(w) + cp.square(w) / 4, "optimal"),
        ("sum_squares(2 * w - 1)", lambda w: cp.square(2 * w - 1), "optimal"),
        ("sum(huber(w, 0.3)) + 2 * sum(pos(w))", lambda w: cp.huber(w, 0.3) + 2 * cp.pos(w), "converged"),
        ("norm2(w)^2", cp.square, "converged"),
    ],
)
def test_a_formula_matches_cvxpy(formula, r, status):
    spec = rs.Spec("half_squared", rs.Expression(0.2, formula, factors=V))
    assert rs.loads(spec.to_yaml()) == spec
    assert_solves(rs.fit(spec, X, y), optimum(r, V), status)


@pytest.mark.parametrize("formula", ["norm2(w)", "norm1(diff(w))", "norm1(w) + max(w) / 1e6", "sum(huber(w[1:]))"])
def test_linked_coefficients_take_one_factor_only(formula):
    def fit(lam, factors):
        return rs.fit(rs.Spec("half_squared", rs.Expression(lam, formula, factors=factors)), X, y)

    assert fit(0.1, 2).objective == pytest.approx(fit(0.2, 1).objective)
    assert fit(0.1, 0).objective == pytest.approx(rs.fit(rs.Spec("half_squared"), X, y).objective)
    with pytest.raises(rs.SpecError, match="unequal factors need a sum"):
        fit(0.1, V)


def test_factors_by_name_survive_yaml_and_a_saved_fit(tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "penalty", dict(CATALOGUE["penalty"]))

    class Named(Fast, name="named"):
        pass

    spec = rs.loads("loss: half_squared\npenalty: {type: named, lambda: 0.2, factors: {a: 0, c: 4}}")
    fit = rs.fit(spec, frame := pd.DataFrame(X, columns=list("abcdefgh")), y)
    assert_solves(fit, optimum(berhu, np.array([0, 1, 4, 1, 1, 1, 1, 1.0])), "optimal")
    fit.save(tmp_path / "fit")
    assert rs.load_fit(tmp_path / "fit").spec == spec
    del CATALOGUE["penalty"]["named"]
    assert rs.load_fit(tmp_path / "fit").predict(frame) == pytest.approx(fit.predict(frame))


def test_no_method_includes_the_factors():
    term = Fast(1, factors=[0, 3])
    assert term.value([0.25, 0.5]) == 0.75
    assert term.prox([1.25, 1.25], 1) == pytest.approx([0.25, 0.25])
    assert rs.check_penalty(term).ok


@pytest.mark.parametrize("parent", [rs.Penalty, Berhu])
def test_a_class_keeps_its_own_field_called_factors(parent):
    class Own(parent):
        power: int = 1
        factors: list[float]

        def cvxpy(self, w):
            return cp.norm1(cp.multiply(np.array(self.factors) ** self.power, w))

    term = Own(0.2, *[0.5] * (parent is Berhu), 2, -V)
    assert_solves(rs.fit(rs.Spec("half_squared", term), X, y), optimum(cp.abs, V**2), "converged")


def test_a_class_keeps_any_other_attribute_called_factors():
    class Constant(Berhu):
        factors: ClassVar[int] = 3

    class Method(Berhu):
        def factors(self):
            return 3

    assert Constant(1).factors == Method(1).factors() == 3
    with pytest.raises(rs.SpecError, match="unknown key 'factors'"):
        Method(1, factors=2)

import re
from collections.abc import Sequence
from typing import ClassVar

import cvxpy as cp
import numpy as np
import pytest
from pages import run_page
from reference import minimise, regression_data

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE

X, y = regression_data(0)


def soft(v, t):
    return np.sign(v) * np.maximum(np.abs(v) - t, 0)


class Berhu(rs.Penalty):
    delta: float = 1.0

    def cvxpy(self, w):
        return cp.norm1(w) + cp.sum_squares(cp.pos(cp.abs(w) - self.delta)) / (2 * self.delta)


class L1(rs.Penalty):
    def cvxpy(self, w):
        return cp.norm1(w)


class Norm(rs.Penalty):
    def cvxpy(self, w):
        return cp.norm2(w)


class Huber(rs.Penalty):
    def cvxpy(self, w):
        return cp.sum(cp.huber(w)) / 2


class Square(rs.Loss):
    def cvxpy(self, y, f):
        return cp.square(y - f) / 2


def having(base, **methods):
    return type(base)("Mine", (base,), {"__module__": __name__, **methods})


def optimum(form, lam):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return minimise(cp.sum_squares(y - X @ w - b) / (2 * len(y)) + lam * form(w))


def test_the_guide_runs(tmp_path):
    try:
        names = run_page("docs/adding-a-penalty.md", tmp_path)
    finally:
        CATALOGUE["penalty"].pop("berhu", None)
    assert names["checked"].objective == pytest.approx(names["first"].objective, rel=1e-8)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_form_alone_is_right_at_any_scale(scale):
    fit = rs.fit(rs.Spec("half_squared", Berhu(0.1 * scale, 0.3 * scale)), X, scale * y)
    assert (fit.status, fit.certificate.lower_bound) == ("converged", -np.inf)
    assert fit.objective / scale**2 == pytest.approx(optimum(Berhu(1, 0.3).cvxpy, 0.1), rel=1e-8)


@pytest.mark.parametrize(
    "form",
    [lambda w: cp.norm1(w) - 100, lambda w: -cp.sum(cp.log(w)), lambda w: cp.sum(w), lambda w: -cp.sum(cp.sqrt(w))],
)
def test_a_penalty_may_be_negative_or_have_a_domain(form):
    fit = rs.fit(rs.Spec("half_squared", having(rs.Penalty, cvxpy=lambda self, w: form(w))(0.1)), X, y)
    assert fit.objective == pytest.approx(optimum(form, 0.1), rel=1e-7)


@pytest.mark.parametrize(
    ("form", "prox", "inside"),
    [
        (cp.norm1, soft, lambda u: np.abs(u).max() <= 1 + 1e-9),
        (cp.norm2, lambda v, t: v * (1 - t / max(np.linalg.norm(v), t)), lambda u: np.linalg.norm(u) <= 1),
        (lambda w: cp.sum(cp.pos(w)), lambda v, t: v - np.clip(v, 0, t), lambda u: u.min() >= 0 and u.max() <= 1),
        (
            lambda w: cp.norm1(w[2:]),
            lambda v, t: np.r_[v[:2], soft(v[2:], t)],
            lambda u: not u[:2].any() and max(abs(u)) <= 1,
        ),
    ],
)
def test_a_conjugate_with_a_domain_gives_a_true_bound(form, prox, inside):
    mine = having(
        rs.Penalty,
        cvxpy=lambda self, w: form(w),
        prox=lambda self, v, t: prox(v, t),
        conjugate=lambda self, u: 0 if inside(u) else np.inf,
    )
    fit, best = rs.fit(rs.Spec("half_squared", mine(0.2)), X, y), optimum(form, 0.2)
    assert fit.status == "optimal"
    assert best * (1 - 2e-8) <= fit.certificate.lower_bound <= best * (1 + 1e-10)


SLIPS = [
    (L1, "prox", lambda self, v, t: soft(v, 1.001 * t)),
    (L1, "scalar_prox", staticmethod(lambda v, t: soft(v, t) if v > -300 else v)),
    (Berhu, "scalar_prox", staticmethod(lambda v, t, delta: soft(v, t) if abs(v) <= t + 1.02 * delta else v / (1 + t))),
    (Norm, "prox", lambda self, v, t: soft(v, t)),
    (Norm, "prox", lambda self, v, t: v * (1 - t / max(1.001 * np.linalg.norm(v), t))),
    (L1, "conjugate", lambda self, u: 0.0),
    (L1, "conjugate", lambda self, u: 0.0 if np.abs(u).max() <= 1.0001 else np.inf),
    (Berhu, "conjugate", lambda self, u: (np.maximum(u**2 - 1, 0) * np.where(u < 0, 0.499, 0.5)).sum()),
    (Huber, "gradient", lambda self, w: np.clip(w, -1.001, 1)),
    (L1, "gradient", lambda self, w: np.sign(w)),
    (L1, "value", lambda self, w: np.abs(w).mean()),
    (L1, "prox", lambda self, v, t: v.missing),
]


@pytest.mark.parametrize(("base", "name", "method"), SLIPS)
def test_a_slip_is_reported_and_refused(base, name, method):
    term = having(base, **{name: method})(0.1)
    assert [method for method, fault in rs.check_penalty(term).findings.items() if fault] == [name]
    with pytest.raises(rs.Error, match=f"Mine.{name}"):
        rs.fit(rs.Spec("half_squared", term), X, y)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("gradient", lambda self, y, f: f - y, lambda self, y, f: (f - y) * np.where(f > 4, 1.001, 1)),
        ("prox", lambda self, y, v, t: (v + t * y) / (1 + t), lambda self, y, v, t: (v + y) / (1 + t)),
        ("conjugate", lambda self, y, u: u * y + u * u / 2, lambda self, y, u: u * y + u * u / 2.01),
    ],
)
def test_a_slip_in_a_loss_is_reported_and_refused(name, right, wrong):
    assert rs.check_loss(having(Square, **{name: right})()).ok
    loss = having(Square, **{name: wrong})()
    assert rs.check_loss(loss).findings[name]
    with pytest.raises(rs.Error, match=f"Mine.{name}"):
        rs.fit(rs.Spec(loss, rs.Lasso(0.1)), X, y)


def test_the_offending_subexpression_is_shown():
    mine = having(rs.Penalty, cvxpy=lambda self, w: cp.norm1(w) + cp.sum(cp.log(1 + cp.abs(w))))
    assert re.search(r"offending part is log\(.*abs\(w\)\), which", str(rs.check_penalty(mine(1))))


def test_a_subclass_of_a_built_in_uses_its_overrides():
    class Doubled(rs.Lasso):
        def cvxpy(self, w):
            return 2 * super().cvxpy(w)

    assert Doubled(1).value([1, -2]) == 6
    assert rs.fit(rs.Spec("half_squared", Doubled(0.1)), X, y).objective == pytest.approx(optimum(cp.norm1, 0.2))


def test_a_prox_that_cannot_be_compiled_still_fits():
    term = having(L1, scalar_prox=staticmethod(lambda v, t: soft(v, t)))(0.1)
    assert rs.fit(rs.Spec("half_squared", term), X, y).objective == pytest.approx(optimum(cp.norm1, 0.1))
    assert "numba cannot compile" in term.hints()[0]


def test_annotations_may_name_what_only_a_type_checker_imports():
    class Typed(rs.Penalty):
        convex: bool = False
        unused: ClassVar[Scalar]  # noqa: F821

        def value(self, w):
            return np.count_nonzero(w)

        @staticmethod
        def scalar_prox(v: Scalar, t: Scalar):  # noqa: F821
            return v if v * v > 2 * t else 0.0

    fit = rs.fit(rs.Spec({"type": "half_squared", "reduction": "sum"}, Typed(1), intercept=False), np.eye(2), [3, 1])
    assert (fit.status, fit.solver, list(fit.coef)) == ("local", "coordinate_descent", pytest.approx([3, 0]))


type Weight = float
type Group = Sequence[int]
type Tree = int | list[Tree]


class Aliased(rs.Penalty):
    groups: list[Group]
    weight: Weight = 1.0
    tree: Tree = 0

    def cvxpy(self, w):
        return self.weight * sum(cp.norm1(w[list(group)]) for group in self.groups)


def test_fields_typed_by_an_alias_are_checked_and_frozen_like_any_other():
    penalty = Aliased(0.05, [[0, 1, 2], np.arange(3, 8)], 2, [1, [2, [3]]])
    fit, lasso = (rs.fit(rs.Spec("squared", term), X, y) for term in (penalty, rs.Lasso(0.1)))
    assert fit.objective == pytest.approx(lasso.objective, rel=1e-7)
    for wrong in (np.nan, True):
        with pytest.raises(rs.SpecError, match="weight"):
            Aliased(0.1, [[0]], wrong)

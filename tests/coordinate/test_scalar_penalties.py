import cvxpy as cp
import numpy as np
import pytest
from coordinate.smooth_reference import draw, l1, optimum
from scipy import sparse

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE
from rlsspec.terms.functions.folded_concave import folded_prox

CD = {"solver": "coordinate_descent"}


@pytest.fixture(scope="module")
def own_penalty():
    class ReverseHuber(rs.Penalty, name="coordinate_test_berhu"):
        delta: float = 0.5

        def cvxpy(self, w):
            return cp.norm1(w) + cp.sum_squares(cp.pos(cp.abs(w) - self.delta)) / (2 * self.delta)

        @staticmethod
        def scalar_prox(v, t, delta):
            return np.sign(v) * max(abs(v) - t, 0.0) if abs(v) <= delta + t else v / (1 + t / delta)

    yield ReverseHuber
    del CATALOGUE["penalty"]["coordinate_test_berhu"]


@pytest.mark.parametrize("loss", ["half_squared", "logistic", "multinomial"])
@pytest.mark.parametrize("extras", [False, True])
def test_a_users_prox_matches_cvxpy(own_penalty, loss, extras):
    X, y = draw(loss, 1, n=40, p=80, correlation=0.9)
    penalty = [own_penalty("auto"), *([rs.Ridge(0.01)] if extras else [])]
    spec = rs.Spec(loss=loss, penalty=penalty, constraints=[rs.Bounds(lower=-0.2, upper=1)] if extras else [])
    fit = rs.fit_path(spec, sparse.csc_array(X) if extras else X, y, lambdas=np.geomspace(1, 0.002, 12), **CD)[11]

    def by_hand(w):
        return 0.002 * (l1(w) + cp.sum_squares(cp.pos(cp.abs(w) - 0.5))) + 0.01 * extras * cp.sum_squares(w)

    value, _ = optimum(loss, X, y, by_hand, constraints=lambda w: [w >= -0.2, w <= 1] if extras else [])
    assert fit.status in ("converged", "optimal")
    assert fit.objective == pytest.approx(value, rel=1e-7)


@pytest.mark.parametrize("lower", [-np.inf, 0.05])
def test_a_users_conjugate_certifies_beside_a_ridge_and_bounds(own_penalty, lower):
    class WithConjugate(own_penalty, name="coordinate_test_berhu"):
        def conjugate(self, u):
            return float(np.sum(self.delta * np.maximum(u * u - 1, 0) / 2))

    X, y = draw("logistic", 1)
    spec = rs.Spec(loss="logistic", penalty=[WithConjugate(0.02), rs.Ridge(0.01)], constraints=[rs.Bounds(lower=lower)])
    assert rs.fit(spec, X, y, **CD).status == "optimal"


def slope(name, t, lam, gamma):
    if name == "mcp":
        return np.maximum(0, lam - t / gamma)
    return np.where(t <= lam, lam, np.maximum(0, gamma * lam - t) / (gamma - 1))


def integral(name, t, lam, gamma):
    grid = np.linspace(0, gamma * lam, 20001)
    return np.interp(t, grid, np.append(0, np.cumsum(slope(name, grid[1:] - grid[1] / 2, lam, gamma)) * grid[1]))


@pytest.mark.parametrize(("name", "knee"), [("mcp", 0.0), ("scad", 1.0)])
def test_the_prox_is_the_global_minimiser(name, knee):
    grid = np.linspace(-12, 12, 24001)
    penalty = integral(name, np.abs(grid), 0.7, 3.0)
    for t in (0.1, 1.0, 2.0, 2.5, 3.0, 3.5, 4.0, 30.0):
        for v in np.linspace(-10, 10, 81):
            x = folded_prox(v, t, 0.7, knee, 3.0)
            ours = (x - v) ** 2 / 2 + t * np.interp(x, grid, penalty)
            assert ours <= ((grid - v) ** 2 / 2 + t * penalty).min() + 1e-5


@pytest.mark.parametrize("scale", [1.0, 0.05, 30.0])
@pytest.mark.parametrize("loss", ["half_squared", "logistic"])
@pytest.mark.parametrize(("name", "gamma"), [("mcp", 3.0), ("scad", 3.7)])
def test_concave_fits_are_stationary(name, gamma, loss, scale):
    X, y = draw(loss, 2, n=300, p=70, correlation=0.8)
    X, lam, factors = X * scale, 0.04 * np.clip(scale, 1, 3), np.r_[0, np.linspace(0.5, 2, 69)]
    fit = rs.fit(rs.Spec(loss=loss, penalty={"type": name, "lambda": lam, "factors": factors}), X, y)
    w, f = fit.coef, X @ fit.coef + fit.intercept
    residual = y - (1 / (1 + np.exp(-f)) if loss == "logistic" else f)
    pull, slopes = X.T @ residual / len(y), factors * slope(name, np.abs(w), lam, gamma)
    value = np.mean(np.logaddexp(0, f) - y * f) if loss == "logistic" else np.mean(residual**2) / 2
    assert (fit.status, fit.solver) == ("local", "coordinate_descent")
    assert 1 < np.count_nonzero(w) < 70
    assert np.where(w == 0, np.abs(pull) - slopes, np.abs(pull - slopes * np.sign(w))).max() < 1e-8 * scale
    assert abs(residual.mean()) < 1e-9
    assert fit.objective == pytest.approx(value + factors @ integral(name, np.abs(w), lam, gamma), rel=1e-6)


def test_a_single_concave_fit_is_as_good_as_the_paths():
    X, y = draw("half_squared", 3, n=60, p=200)
    spec = {"loss": "half_squared", "standardize": True}
    path = rs.fit_path(rs.Spec(**spec, penalty={"type": "mcp", "lambda": "auto"}), X, y)
    fit = rs.fit(rs.Spec(**spec, penalty={"type": "mcp", "lambda": path.lambdas[50]}), X, y)
    assert not path.coefs[0].any()
    assert path.coefs[1].any()
    assert fit.objective == pytest.approx(path[50].objective, rel=1e-9)


def test_concave_penalties_have_no_cvxpy_form():
    X, y = draw("half_squared", 0)
    with pytest.raises(rs.Error, match="convex"):
        rs.to_cvxpy(rs.Spec(loss="half_squared", penalty={"type": "scad", "lambda": 0.1}), X, y)

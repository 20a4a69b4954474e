import numpy as np
import pytest
from reference import regression_data, spreads
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.linear_model import BayesianRidge, LassoLarsIC, RidgeCV

import rlsspec as rs

LAMBDAS = [10.0, 0.3, 1e-3]
RIDGE = {"type": "ridge", "lambda": "auto"}
LASSO = {"type": "lasso", "lambda": "auto"}


def spec_of(method, penalty=RIDGE, lambdas=LAMBDAS, loss="squared", select=None, **more):
    return {
        "loss": loss,
        "penalty": penalty,
        "select": {"method": method, "lambdas": lambdas, **(select or {})},
        **more,
    }


def refits(X, y, s, rows_of, intercept=True):
    """The loo and gcv scores of Σ s·r²/Σs + ‖Γw − g‖², by stacked least squares with each row left out in turn."""
    n, y = len(X), y.reshape(len(y), -1)
    A, root, (gamma, g) = np.column_stack([X, np.ones(n)]) if intercept else X, np.sqrt(s / s.sum())[:, None], rows_of
    gamma, g = np.pad(gamma, ((0, 0), (0, int(intercept)))), g[:, None] * np.ones(y.shape[1])
    stack, target = np.vstack([root * A, gamma]), np.vstack([root * y, g])
    left_out = [y[i] - A[i] @ np.linalg.lstsq(np.delete(stack, i, 0), np.delete(target, i, 0))[0] for i in range(n)]
    hat, count = stack @ np.linalg.pinv(stack), np.count_nonzero(s)
    gcv = np.square((target - hat @ target)[:n]).sum() / (1 - hat.diagonal()[:n].sum() / count) ** 2
    return s @ np.square(left_out).sum(axis=1) / s.sum(), gcv


@pytest.mark.parametrize("p", [5, 40])
@pytest.mark.parametrize("kind", ["plain", "no intercept", "factors", "centre", "matrix", "two", "sparse", "scaled"])
def test_loo_equals_n_refits_and_gcv_its_formula(kind, p):
    X, y = regression_data(0, n=20, p=p, targets=2 if kind in ("plain", "centre") else None)
    s = np.random.default_rng(1).integers(0, 4, 20).astype(float)
    gamma, g, fixed, penalty, more = np.eye(p), np.zeros(p), np.zeros((0, p)), RIDGE, {}
    if kind in ("factors", "sparse"):
        factors = np.arange(p) % (p - 1) * 1.0
        gamma, penalty, X = np.diag(factors**0.5), RIDGE | {"factors": factors}, X * (X > 0)
    if kind == "centre":
        g, penalty = np.linspace(-1, 1, p), RIDGE | {"type": "tikhonov", "center": np.linspace(-1, 1, p)}
    if kind in ("matrix", "two"):
        gamma = np.diff(np.eye(p), 2, axis=0)
        g, penalty = (
            gamma @ np.arange(p) ** 2,
            RIDGE | {"type": "tikhonov", "matrix": gamma, "center": np.arange(p) ** 2},
        )
    if kind == "two":
        fixed, penalty = 0.2**0.5 * np.eye(p), [penalty, rs.Ridge(0.2)]
    if kind == "scaled":
        gamma, more = np.diag(spreads(X, s)), {"standardize": True}
    intercept = kind != "no intercept"
    rows = [(np.vstack([lam**0.5 * gamma, fixed]), np.append(lam**0.5 * g, np.zeros(len(fixed)))) for lam in LAMBDAS]
    expected = np.array([refits(X, y, s, one, intercept) for one in rows])
    for method, scores in zip(("loo", "gcv"), expected.T, strict=True):
        given = sparse.csr_array(X) if kind == "sparse" else X
        fit = rs.fit(spec_of(method, penalty, intercept=intercept, **more), given, y, s)
        np.testing.assert_allclose(fit.selection.scores, scores, rtol=1e-7)
        assert fit.status == "optimal" and fit.lam == LAMBDAS[scores.argmin()]


@pytest.mark.parametrize(("n", "p"), [(60, 8), (25, 60)])
def test_loo_equals_ridge_cv(n, p):
    X, y = regression_data(2, n, p)
    lambdas = np.geomspace(10, 1e-4, 20)
    theirs = RidgeCV(n * lambdas, store_cv_results=True).fit(X, y)
    fit = rs.fit(spec_of("loo", lambdas=lambdas), X, y)
    np.testing.assert_allclose(fit.selection.scores, theirs.cv_results_.mean(axis=0), rtol=1e-7)
    np.testing.assert_allclose(fit.coef, theirs.coef_, atol=1e-8)
    assert fit.intercept == pytest.approx(theirs.intercept_)


@pytest.mark.parametrize("kind", ["wide", "square", "levels", "lone row", "outlier", "units", "constant"])
def test_loo_near_lambda_zero(kind):
    X, y = regression_data(3, n=20, p={"wide": 30, "square": 19}.get(kind, 5))
    if kind == "levels":
        X[:, :3] = np.eye(3)[np.arange(20) % 3]
    if kind == "lone row":
        X[:, 0] = np.arange(20) == 3
    if kind == "outlier":
        X[3, 0] = 1e6
    if kind == "units":
        X[:, 0] *= 1e7
    if kind == "constant":
        X[:, 0] = 0.1
    errors = []
    for i in range(20):  # the least squares fit of least norm
        A, b = np.delete(X, i, 0), np.delete(y, i)
        w = np.linalg.lstsq(A - A.mean(axis=0), b - b.mean(), rcond=1e-13)[0]
        errors.append(y[i] - b.mean() - (X[i] - A.mean(axis=0)) @ w)
    scores = rs.fit(spec_of("loo", lambdas=[1.0, 1e-15, 0.0]), X, y).selection.scores
    np.testing.assert_allclose(scores[1:], np.square(errors).mean(), rtol=1e-6)
    scores = rs.fit(spec_of("gcv", lambdas=[1.0, 1e-15, 0.0]), X, y).selection.scores
    assert scores[1] == pytest.approx(scores[2], rel=1e-6)


@pytest.mark.parametrize("varied", ["ridge", "ridge beside a graph", "graph"])
@pytest.mark.parametrize("intercept", [True, False])
def test_loo_for_kernel_ridge_and_laprls(varied, intercept):
    X, y = regression_data(4, n=24, p=2)
    s, labelled = 1.0 + np.arange(24) % 3, 24 if varied == "ridge" else 15
    K, W = np.exp(-0.3 * np.square(X[:, None] - X).sum(axis=2)), np.eye(24, k=1) + np.eye(24, k=-1)
    values, vectors = np.linalg.eigh(K)
    features, y[labelled:] = vectors * np.sqrt(values), np.nan
    graph = {"type": "laplacian", "lambda": 7.0, "graph": W}
    penalty = {"ridge": [RIDGE], "graph": [rs.Ridge(0.01), graph | {"lambda": "auto"}]}.get(varied, [RIDGE, graph])
    expected = []
    for lam in LAMBDAS:
        ridge, smooth = {"ridge": (lam, 0), "graph": (0.01, lam)}.get(varied, (lam, 7.0))
        gamma = np.vstack([ridge**0.5 * np.eye(24), smooth**0.5 / 24 * np.diff(features, axis=0)])
        expected.append(refits(features[:labelled], y[:labelled], s[:labelled], (gamma, np.zeros(47)), intercept))
    for method, scores in zip(("loo", "gcv"), np.transpose(expected), strict=True):
        fit = rs.fit(spec_of(method, penalty, model={"type": "kernel", "gamma": 0.3}, intercept=intercept), X, y, s)
        np.testing.assert_allclose(fit.selection.scores, scores, rtol=1e-7)


@pytest.mark.parametrize("method", ["evidence", "gull_mackay"])
@pytest.mark.parametrize(("n", "p", "intercept"), [(50, 8, True), (30, 20, True), (30, 40, False)])
def test_evidence_equals_bayesian_ridge(method, n, p, intercept):
    X, y = regression_data(5, n, p, noise=4)
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    theirs = BayesianRidge(fit_intercept=intercept, tol=1e-13, max_iter=5000, **flat).fit(X, y)
    fit = rs.fit(spec_of(method, lambdas=None, intercept=intercept), X, y)
    assert n * fit.lam == pytest.approx(theirs.lambda_ / theirs.alpha_, rel=1e-7)
    assert fit.selection.sigma == pytest.approx(theirs.alpha_**-0.5, rel=1e-7)
    np.testing.assert_allclose(fit.coef, theirs.coef_, atol=1e-7)


def test_evidence_searches_a_kernel_by_its_marginal_likelihood():
    X = np.linspace(0, 6, 40)[:, None]
    y, gammas = np.sin(2 * X[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 40), [0.01, 1.0, 30.0]
    fit = rs.fit(spec_of("evidence", model="kernel", intercept=False, grid={"model.gamma": gammas}), X, y)
    covariance = fit.selection.sigma**2 * (np.eye(40) + np.exp(-np.square(X - X.T)) / (40 * fit.lam))
    assert fit.spec.model.gamma == 1.0
    assert fit.selection.score == pytest.approx(-2 * multivariate_normal(cov=covariance).logpdf(y))


@pytest.mark.parametrize("method", ["aic", "bic"])
def test_criteria_follow_their_formula_and_lasso_lars_ic(method):
    X, y = regression_data(6, n=60, p=10)
    theirs = LassoLarsIC(method, noise_variance=0.25).fit(X, y)
    lambdas, price = theirs.alphas_[:-1] * (1 + 1e-9), 2 if method == "aic" else np.log(60)
    given = rs.fit(spec_of(method, LASSO, lambdas, "half_squared", {"sigma": 0.5}), X, y)
    assert given.lam == pytest.approx(theirs.alpha_)
    spec = spec_of(method, LASSO, lambdas, "half_squared")
    expected = [
        60 * np.log(np.square(y - fit.predict(X)).mean()) + price * (np.count_nonzero(fit.coef) + 1)
        for fit in rs.fit_path(spec, X, y)
    ]
    np.testing.assert_allclose(rs.fit(spec, X, y).selection.scores, expected, rtol=1e-8)


GROUPS = {"type": "group_lasso", "lambda": "auto", "groups": [[0, 1], [2, 3], [4, 5]]}


@pytest.mark.parametrize(
    "more",
    [
        {"penalty": RIDGE},
        {"penalty": {"type": "elastic_net", "lambda": "auto", "l1_ratio": 0.5}, "standardize": True},
        {"penalty": LASSO, "constraints": {"type": "bounds", "lower": -0.3, "upper": 0.5}},
        {"penalty": RIDGE, "constraints": "monotone"},
        {"penalty": [{"type": "tv", "lambda": "auto"}, rs.Lasso(0.3)]},
        {"penalty": {"type": "tv", "lambda": "auto", "order": 2}},
        {"penalty": GROUPS},
        {"penalty": GROUPS, "targets": 2},
        {"penalty": LASSO, "twins": True},
        {"penalty": {"type": "tv", "lambda": "auto"}, "model": "signal"},
        {"penalty": {"type": "tv", "lambda": "auto", "shape": [3, 4]}, "model": "signal"},
        {"penalty": {"type": "elastic_net", "lambda": "auto", "l1_ratio": 0.5}, "loss": "poisson"},
    ],
    ids=str,
)
def test_degrees_of_freedom_are_the_divergence_of_the_fit(more):
    more = {"loss": "half_squared"} | more
    X, y = regression_data(7, n=12, p=6, targets=more.pop("targets", None))
    if more.pop("twins", False):
        X[:, 1::2] = X[:, ::2]
    X, lam = (None, 0.08) if "model" in more else (X, 0.7)
    y = np.abs(y) + 0.1 if more["loss"] == "poisson" else y
    select = {"method": "aic", "lambdas": [lam]} | ({} if more["loss"] == "poisson" else {"sigma": 1})
    fit = rs.fit(more | {"select": select}, X, y, tolerance=1e-12)
    plain, divergence = rs.Spec(**more).updated({"penalty.0.lambda": lam}), 0.0
    for index in np.ndindex(y.shape):
        moved = y.copy()
        moved[index] += 1e-4
        divergence += (rs.fit(plain, X, moved, tolerance=1e-12).predict(X) - fit.predict(X))[index] / 1e-4
    assert fit.selection.degrees_of_freedom[0] == pytest.approx(divergence, abs=5e-3)


@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_classes_are_scored_by_their_deviance(loss):
    X, y = regression_data(8, n=80, p=5, noise=4)
    y = np.searchsorted(np.quantile(y, [0.5] if loss == "logistic" else [0.3, 0.7]), y)
    fit = rs.fit(spec_of("bic", LASSO, [0.3, 0.05, 0.02], loss), X, y)
    deviance = -2 * np.log(fit.predict_proba(X)[np.arange(80), y]).sum()
    assert fit.selection.score == pytest.approx(deviance + np.log(80) * (np.count_nonzero(fit.coef) + y.max()))


def test_bic_finds_the_size_of_a_subset():
    X, _ = regression_data(9, n=80, p=7)
    y = X[:, :3] @ [2, -3, 1] + np.random.default_rng(1).normal(0, 0.3, 80)
    fit = rs.fit({"loss": "squared", "constraints": {"type": "cardinality", "k": "auto"}, "select": "bic"}, X, y)
    assert fit.lam == 3 and fit.selection.degrees_of_freedom.tolist() == list(range(2, 9))


@pytest.mark.parametrize(("n", "p"), [(300, 20), (150, 400)])
def test_universal(n, p):
    X, _ = regression_data(10, n, p)
    y, rate = X[:, :3] @ [4, -4, 4] + np.random.default_rng(0).normal(0, 2, n), (2 * np.log(p) / n) ** 0.5
    spec = {"loss": "half_squared", "penalty": LASSO, "standardize": True, "select": "universal"}
    given = rs.fit(spec | {"select": {"method": "universal", "sigma": 2}}, X, y)
    assert given.lam == pytest.approx(2 * rate)
    assert rs.fit(spec, X, y).lam == pytest.approx(2 * rate, rel=0.15)
    literal = {"loss": {"type": "squared", "reduction": "sum"}, "select": {"method": "universal", "sigma": 2}}
    np.testing.assert_allclose(rs.fit(spec | literal, X, y).coef, given.coef, atol=1e-8)


def test_universal_thresholds_a_signal():
    y = np.random.default_rng(0).normal(0, 2, 2000) + 30 * (np.arange(2000) < 5)
    fit = rs.fit({"model": "signal", "loss": "half_squared", "penalty": LASSO, "select": "universal"}, None, y)
    assert 2000 * fit.lam == pytest.approx(2 * (2 * np.log(2000)) ** 0.5, rel=0.06)
    assert 5 <= np.count_nonzero(fit.coef) <= 6


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (spec_of("loo", LASSO), "lasso.* is not a sum of squares. Use cv"),
        (spec_of("gcv", loss="absolute"), "absolute.* is not a squared one"),
        (spec_of("loo", constraints={"type": "bounds", "lower": 0}), "bounds"),
        (spec_of("loo", RIDGE | {"factors": [0] + [1] * 29}), "row 3.*Penalise"),
        (spec_of("evidence", [RIDGE, rs.Ridge(1)]), "exactly one penalty"),
        (spec_of("aic", LASSO), "saturated"),
        (spec_of("bic", lambdas=None), "saturated"),
        (spec_of("bic", loss="absolute"), "needs a likelihood"),
        (spec_of("bic", {"type": "nuclear", "lambda": "auto"}), "none are known for penalty"),
        (spec_of("universal", LASSO), "standardize: true"),
        (spec_of("universal"), "threshold for lasso"),
        (spec_of("cv", select={"metric": "auc"}), "scores classes"),
    ],
)
def test_refusals(spec, message):
    X, y = regression_data(11, n=12, p=30)
    X[:, 0] = np.arange(12) == 3
    with pytest.raises(rs.Error, match=message):
        rs.fit(spec, X, y)

import cvxpy as cp
import numpy as np
import published
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

import rlsspec as rs
from rlsspec.fitting.compiled_dual import to_cvxpy_dual
from rlsspec.linalg.kernel_function import KernelFunction
from rlsspec.solvers.kernel import dual_form

ROUTES = ["dual_coordinate_descent", "dual_qp"]
RNG = np.random.default_rng(0)
X = RNG.standard_normal((500, 3))
Y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * RNG.standard_normal(500)
WEIGHTS = RNG.uniform(0.5, 2, 500)
GAUSSIAN = {"type": "kernel", "gamma": 0.5}


def spec(loss="hinge", C=1.0, model=GAUSSIAN, more=(), intercept=True, **fields):
    penalty = [{"type": "ridge", "lambda": 1 / (2 * C)}, *more]
    loss = {"type": loss, "reduction": "sum", **fields}
    return {"model": model, "loss": loss, "penalty": penalty, "intercept": intercept}


@pytest.mark.parametrize(("route", "n"), [(ROUTES[0], 500), (ROUTES[1], 80)])
def test_weighted_svm_and_svr_match_scikit_learn(route, n):
    for ours, theirs, y in (
        (spec(), SVC(gamma=0.5, tol=1e-9), np.sign(Y)),
        (spec("epsilon_insensitive", epsilon=0.1), SVR(gamma=0.5, tol=1e-9), Y),
    ):
        fit = rs.fit(ours, X[:n], y[:n], sample_weight=WEIGHTS[:n], solver=route)
        theirs.fit(X[:n], y[:n], sample_weight=WEIGHTS[:n])
        assert fit.status == "optimal"
        assert set(np.flatnonzero(fit.coef)) == set(theirs.support_)
        assert fit.intercept == pytest.approx(theirs.intercept_[0], abs=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("model", [GAUSSIAN, {"type": "kernel", "kernel": "linear"}, "linear"])
@pytest.mark.parametrize("loss", ["hinge", "absolute"])
def test_duplicate_rows_and_singular_kernels_match_cvxpy(loss, model, intercept):
    A, y = np.tile(X[:20], (2, 1)), np.tile(np.sign(Y[:20]) if loss == "hinge" else Y[:20], 2)
    K = np.exp(-0.5 * ((A[:, None] - A) ** 2).sum(axis=2)) if model is GAUSSIAN else A @ A.T
    values, vectors = np.linalg.eigh(K)
    z = cp.Variable(40)
    f = (vectors * np.sqrt(values.clip(0))) @ z + intercept * cp.Variable()
    errors = cp.pos(1 - cp.multiply(y, f)) if loss == "hinge" else cp.abs(y - f)
    best = cp.Problem(cp.Minimize(cp.sum(errors) + cp.sum_squares(z) / 20)).solve("CLARABEL")
    ours = spec(loss, 10, model, intercept=intercept)
    for route in ROUTES:
        fit = rs.fit(ours, A, y, solver=route)
        assert (fit.status, fit.objective) == ("optimal", pytest.approx(best, rel=1e-6))
    dual = to_cvxpy_dual(ours, A, y)
    assert dual.problem.solve("CLARABEL") == pytest.approx(best, rel=1e-6)
    outputs = (A if model == "linear" else K) @ dual.coef.value + dual.intercept
    assert outputs == pytest.approx(fit.decision_function(A), abs=1e-3)


@pytest.mark.parametrize("route", ROUTES)
def test_no_free_support_vector_gives_the_midpoint_intercept(route):
    A, y = X[:20], np.resize([1.0, -1.0], 20)
    fit = rs.fit(spec(C=0.01), A, y, solver=route)
    assert np.abs(fit.coef) == pytest.approx(0.01)
    assert fit.intercept == pytest.approx(SVC(C=0.01, gamma=0.5).fit(A, y).intercept_[0], abs=1e-6)


def test_a_small_cache_and_a_warm_path_change_nothing(monkeypatch):
    lambdas, ours = [1.0, 0.1, 0.01], spec("quantile", tau=0.3)
    cold = [rs.fit(spec("quantile", 0.5 / lam, tau=0.3), X, Y).objective for lam in lambdas]
    monkeypatch.setattr(dual_form, "cache_bytes", lambda: 8 * 500 * 30)
    path = rs.fit_path(ours, X, Y, lambdas=lambdas, solver=ROUTES[0])
    assert [path[k].objective for k in range(3)] == pytest.approx(cold, rel=1e-8)


@pytest.mark.parametrize("route", ROUTES)
def test_lapsvm_on_three_classes_matches_the_primal(route):
    y = np.where(np.arange(50) < 20, np.digitize(Y[:50], [-0.5, 0.5]), np.nan)
    ours = spec(more=[{"type": "laplacian", "lambda": 100}])
    fit = rs.fit(ours, X[:50], y, solver=route)
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(rs.fit(ours, X[:50], y, solver="cvxpy").objective, rel=1e-7)


def test_published_heart_svm():
    values, path = published.case("heart_svm_default")
    A, y = load_svmlight_file(str(path))
    fit = rs.fit(spec(model={"type": "kernel", "gamma": 1 / 13}), A, y)
    assert fit.objective == pytest.approx(-values["dual_obj"], abs=1e-5)
    assert fit.intercept == pytest.approx(-values["rho"], abs=2e-4)
    counts = np.count_nonzero(fit.coef), (np.abs(fit.coef) == 1).sum(), (fit.predict(A) == y).sum()
    assert counts == (values["nSV"], values["nBSV"], values["correct"])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("loss", ["hinge", "epsilon_insensitive"])
@pytest.mark.parametrize("fields", [{"gamma": 0.5}, {"gamma": 0.5, "rank": 10}, {"kernel": "precomputed"}])
def test_offsets_rank_and_a_precomputed_kernel_match_cvxpy(fields, loss, route):
    K, offset, y = rbf_kernel(X[:50], gamma=0.5), X[50:100, 0], np.sign(Y[:50]) if loss == "hinge" else Y[:50]
    ours = spec(loss, 2, {"type": "kernel", **fields}, **({} if loss == "hinge" else {"epsilon": 0.2}))
    A = K if "kernel" in fields else X[:50]
    fit = rs.fit(ours, A, y, sample_weight=WEIGHTS[:50], offset=offset, solver=route)
    centres = np.flatnonzero(fit.coef) if "rank" in fields else np.arange(50)
    assert len(centres) == fields.get("rank", 50)
    w, b = cp.Variable(len(centres)), cp.Variable()
    f = K[:, centres] @ w + b + offset
    errors = cp.pos(1 - cp.multiply(y, f) if loss == "hinge" else cp.abs(y - f) - 0.2)
    root = np.linalg.cholesky(K[np.ix_(centres, centres)]).T
    objective = WEIGHTS[:50] @ errors + cp.sum_squares(root @ w) / 4
    best = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
    w.value, b.value = fit.coef[centres], fit.intercept
    assert fit.status == "optimal"
    assert [fit.objective, objective.value] == pytest.approx([best, best], rel=1e-6)


@pytest.mark.parametrize("route", ROUTES)
def test_running_out_of_time_leaves_an_honest_answer(route):
    y, K = np.sign(Y), rbf_kernel(X, gamma=0.5)
    with pytest.warns(rs.FitWarning, match="time"):
        fit = rs.fit(spec(C=100), X, y, solver=route, time_limit=1e-4)
    f = K @ fit.coef
    assert fit.status == "stopped"
    assert fit.objective == pytest.approx((1 - y * (f + fit.intercept)).clip(0).sum() + fit.coef @ f / 200)
    assert fit.certificate.lower_bound <= rs.fit(spec(C=100), X, y).objective <= fit.objective


@pytest.mark.parametrize(("rows", "columns", "most"), [(1000, 50, 1.0), (2000, 20, 1.15)])
def test_the_certificate_computes_no_entry_of_the_kernel_again(rows, columns, most, monkeypatch):
    A, entries, by_tiles = np.random.default_rng(1).standard_normal((rows, columns)), [], KernelFunction._by_tiles

    def counted(self, left, right, *rest):
        entries.append(len(left) * len(right))
        by_tiles(self, left, right, *rest)

    monkeypatch.setattr(KernelFunction, "_by_tiles", counted)
    y, model = np.sin(2 * A[:, 0]) + A[:, 1] * A[:, 2] > 0, rs.Kernel(gamma=1 / columns)
    fit = rs.fit(rs.Spec(rs.Hinge(reduction="sum"), rs.Ridge(0.25), model=model), A, y)
    assert fit.status == "optimal" and sum(entries) <= most * rows**2
    theirs = SVC(C=2, gamma=1 / columns, tol=1e-7).fit(A, y)
    assert fit.decision_function(A[:50]) == pytest.approx(theirs.decision_function(A[:50]), abs=1e-4)

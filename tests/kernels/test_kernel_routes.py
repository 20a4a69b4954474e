"""Each route against the textbook formula or a hand-written program."""

import cvxpy as cp
import numpy as np
import pytest
from kernels.textbook import gaussian, graph, laplacian, laprls, minimum, root, sample, target_for, unlabelled
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import rlsspec as rs
from rlsspec.certificate.judge import judge
from rlsspec.certificate.verdict import Candidate
from rlsspec.fitting.arguments import bound
from rlsspec.linalg import kernel_design
from rlsspec.solvers.kernel import direct, system
from rlsspec.solvers.kernel.folding import Folded
from rlsspec.solvers.kernel.parts import KernelParts

X, Y = sample()
K, L = gaussian(X, X), laplacian(graph(X, 5), normalized=True)
GRAPH = rs.Laplacian(30, 5, normalized=True)


def spec(loss="squared", penalty=(), lam=0.01, **keys):
    return rs.Spec(loss, [rs.Ridge(lam), *penalty], **{"model": rs.Kernel(gamma=0.5), **keys})


@pytest.fixture(params=["factored", "iterative", "in blocks"])
def method(request, monkeypatch):
    if request.param == "iterative":
        monkeypatch.setattr(system, "direct_flops", lambda *arguments: np.inf)
    if request.param == "in blocks":
        for module in (kernel_design, direct):
            monkeypatch.setattr(module, "cache_bytes", lambda: 8 * 250 * 60)


@pytest.mark.parametrize("semi", [False, True])
@pytest.mark.parametrize("loss", ["squared", "huber", "squared_hinge", "logistic", "poisson", "hinge", "absolute"])
def test_the_routes_agree_with_a_hand_written_program(loss, semi):
    y = unlabelled(target_for(loss, Y), 15 if semi else 40)
    value, outputs = minimum(root(K), y, loss, lambda z: 0.01 * cp.sum_squares(z), 30 * L if semi else None)
    for solver in ("auto", "cvxpy") if loss in ("hinge", "absolute") else ("auto", "cvxpy", "newton"):
        fit = rs.fit(spec(loss, [GRAPH] * semi), X, y, solver=solver)
        assert (fit.status, fit.certificate.evidence) == ("optimal", "checked")
        assert fit.objective == pytest.approx(value, rel=1e-7)
        assert_allclose(K @ fit.coef, outputs - (outputs - K @ fit.coef).mean(), atol=1e-4)


@pytest.mark.parametrize("solver", ["clarabel", "osqp", "scs"])
def test_named_back_ends_give_the_textbook_coefficients(solver):
    fit = rs.fit(spec(), X, Y, solver=solver)
    assert (fit.status, fit.solver) == ("optimal", solver)
    assert_allclose(fit.coef, laprls(K, Y, 0.01)[0], atol=1e-7)


@pytest.mark.parametrize("loss", ["root_mean_squared", {"type": "quantile", "tau": 0.3}, "epsilon_insensitive"])
def test_with_a_linear_kernel_any_loss_gives_the_linear_model(loss):
    loss = {"type": loss, "epsilon": 0.2} if loss == "epsilon_insensitive" else loss
    weights, offset = 1 + np.arange(40) % 3, np.cos(np.arange(40))
    fits = [rs.fit(spec(loss, model=model), X, Y, weights, offset) for model in (rs.Kernel("linear"), "linear")]
    assert fits[0].objective == pytest.approx(fits[1].objective, rel=1e-7)


def test_the_residual_constraint_gives_the_interpolant_of_least_norm():
    fit = rs.fit(spec("none", lam=1, constraints=rs.Residual(0), intercept=False), X[:15], Y[:15])
    assert_allclose(fit.coef, np.linalg.solve(K[:15, :15], Y[:15]), rtol=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("semi", [False, True])
def test_each_method_solves_several_weighted_targets(method, semi, intercept):
    rows, y = sample(250)
    y, weights = unlabelled(np.column_stack([y, y**2]), 30 if semi else 250), 1 + np.arange(250) % 4
    fit = rs.fit(spec(penalty=[GRAPH] * semi, lam=1e-5, intercept=intercept), rows, y, weights, solver="closed_form")
    Q = 30 * semi * laplacian(graph(rows, 5), normalized=True)
    w, b = laprls(gaussian(rows, rows), y, 1e-5, Q, weights, intercept)
    assert fit.status == "optimal"
    assert_allclose(fit.coef, w, atol=1e-7 * abs(w).max())
    assert_allclose(fit.intercept, b, atol=1e-6)


def test_each_method_fits_a_multinomial_and_one_against_the_rest(method):
    rows, y = sample(250)
    labels, features = np.digitize(y, [0, 1]), root(gaussian(rows, rows))
    peer = LogisticRegression(alpha=2 * 250 * 1e-3, tol=1e-9, max_iter=1000)
    fit = rs.fit(spec("multinomial", lam=1e-3), rows, labels, solver="newton")
    assert_allclose(fit.predict_proba(rows), peer.fit(features, labels).predict_proba(features), atol=1e-5)
    fit = rs.fit(spec("logistic", lam=1e-3), rows, labels, solver="newton")
    assert_allclose(
        fit.decision_function(rows)[:, 1], peer.fit(features, labels == 1).decision_function(features), atol=1e-4
    )


@pytest.mark.parametrize("lam", [1e-4, 2e-8, 1e-9])
def test_a_single_precision_factor_is_refined_or_replaced(lam, monkeypatch):
    monkeypatch.setattr(direct, "_SINGLE_CONDITION", np.inf)
    rows, y = sample(850)
    fit, w = rs.fit(spec(lam=lam), rows, y, solver="closed_form"), laprls(gaussian(rows, rows), y, lam)[0]
    assert_allclose(fit.coef, w, atol=1e-12 / lam * abs(w).max())


@pytest.mark.parametrize("varied", ["ridge", "ridge alone", "graph"])
def test_a_whole_path_takes_one_decomposition(varied, monkeypatch):
    y = Y if varied == "ridge alone" else unlabelled(Y, 15)
    terms = {"ridge": [GRAPH], "ridge alone": [], "graph": [rs.Laplacian("auto", 5, normalized=True)]}[varied]
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(1) or eigh(matrix))
    monkeypatch.setattr(system, "direct_inverse", None)
    path = rs.fit_path(spec(penalty=terms, lam=0.01 if varied == "graph" else "auto"), X, y)
    assert (len(calls), path.statuses) == (1, ["optimal"] * 100)
    for fit in path[::33]:
        lam, weight = (0.01, fit.lam) if varied == "graph" else (fit.lam, 30 * len(terms))
        w = laprls(K, y, lam, weight * L)[0]
        assert_allclose(fit.coef, w, atol=1e-6 * abs(w).max())
    assert np.ptp(path[0].predict(X)) < np.ptp(path[-1].predict(X)) / 3


def test_a_path_by_newton_and_by_cvxpy_agree():
    paths = [rs.fit_path(spec("logistic"), X, Y > 0.5, [1, 0.01, 1e-4], solver=name) for name in ("newton", "cvxpy")]
    assert_allclose(paths[0].objectives, paths[1].objectives, rtol=1e-8)


@pytest.mark.parametrize("model", [rs.Kernel(gamma=0.5), rs.Kernel(gamma=0.5, rank=10)])
def test_the_compiled_problem_has_the_same_optimum(model):
    problem, y, weights = spec("huber", [GRAPH], model=model), unlabelled(Y, 15), np.arange(40) % 7
    compiled, fit = rs.to_cvxpy(problem, X, y, weights), rs.fit(problem, X, y, weights)
    assert compiled.problem.solve("CLARABEL") == pytest.approx(fit.objective, rel=1e-6)
    assert_allclose(K @ compiled.coef.value + compiled.intercept.value, fit.predict(X), atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_no_corrupted_dual_gives_a_false_bound(loss):
    y = unlabelled(target_for(loss, Y), 15)
    value = minimum(root(K), y, loss, lambda z: 0.01 * cp.sum_squares(z), 30 * L)[0]
    binding, fit = bound(spec(loss, [GRAPH]), X, y, None, None), rs.fit(spec(loss, [GRAPH]), X, y)
    problem, rng = binding.at(0.01), np.random.default_rng(0)
    for noise in np.geomspace(1e-6, 1, 40):
        w = fit.coef[:, None] + noise * rng.standard_normal((40, 1))
        duals = [-0.02 * w - 60 * L @ K @ fit.coef[:, None]]
        verdict = judge([problem], [Candidate(w, fit.intercept - binding.units.level, duals)], 1e-8)[0]
        assert verdict.bound.value <= value + 1e-9 <= verdict.objective + 2e-9


def test_the_graph_folds_into_the_kernel_of_the_labelled_rows():
    folded = Folded(KernelParts.of(bound(spec(penalty=[GRAPH]), X, unlabelled(Y, 15), None, None).at(0.01)))
    lift = np.linalg.inv(0.02 * np.eye(40) + 60 * L @ K)[:, :15]
    assert_allclose(folded.matrix(), 0.02 * K[:15] @ lift, atol=1e-10)
    assert_allclose(folded.lift(np.ones((15, 1)))[:, 0], -lift.sum(axis=1), atol=1e-9)


@pytest.mark.parametrize("limit", [{"max_iterations": 1}, {"time_limit": 1e-9}])
def test_a_limit_returns_the_best_point_with_a_true_bound(limit):
    with pytest.warns(rs.FitWarning):
        fit = rs.fit(spec("logistic", lam=1e-4), X, Y > 0.5, solver="newton", **limit)
    assert fit.status == "stopped"
    assert fit.certificate.lower_bound < rs.fit(spec("logistic", lam=1e-4), X, Y > 0.5).objective < fit.objective

import warnings

import numpy as np
import pytest
from reference import regression_data, spreads
from sklearn import linear_model

import rlsspec as rs

X, Y = regression_data(3, n=60, p=9, noise=1.5)
N = len(Y)
LABELS = np.where(Y + 4 * np.random.default_rng(0).standard_normal(N) > np.quantile(Y, 0.15), 1, -1)
KINDS = {
    "lasso": ("half_squared", {"type": "lasso", "lambda": 0.1}, Y),
    "ridge": ("squared", {"type": "ridge", "lambda": 0.3}, Y),
    "elastic_net": ("half_squared", {"type": "elastic_net", "lambda": 0.3}, Y),
    "logistic": ("logistic", {"type": "lasso", "lambda": 0.01}, LABELS),
    "svm": ("hinge", {"type": "ridge", "lambda": 0.05}, LABELS),
    "groups": ("huber", {"type": "group_lasso", "lambda": 0.03, "groups": [[0, 1, 2], [3, 4], [5, 6, 7, 8]]}, Y),
}


def spec_of(kind, factor=1.0, **fields):
    loss, penalty, _ = KINDS[kind]
    return {"loss": loss, "penalty": penalty | {"lambda": penalty["lambda"] * factor}} | fields


def rounded(values):
    return np.vectorize(lambda value: float(f"{value:.6g}"))(values)


def planted(slip, kind):
    """The user's spec, and the answer of a solver with that slip."""
    y, spec = KINDS[kind][2], spec_of(kind)
    centred = X - X.mean(axis=0)
    if slip == "penalized_intercept":
        groups = {"groups": [*spec["penalty"]["groups"], [9]]} if kind == "groups" else {}
        other = spec | {"intercept": False, "penalty": spec["penalty"] | groups}
        coef = rs.fit(other, np.column_stack([X, np.ones(N)]), y).coef
        return spec, coef[:-1], coef[-1]
    if slip == "missing_intercept":
        return spec, rs.fit(spec | {"intercept": False}, X, y).coef, 0.0
    if slip == "flipped_labels":
        fit = rs.fit(spec, X, -y)
        return spec, fit.coef, fit.intercept
    scale = X.std(axis=0, ddof=slip == "n_minus_1")
    fit = rs.fit(spec, centred / scale, y)
    if slip == "standardized_coefficients":
        return spec | {"standardize": True}, fit.coef, fit.intercept
    coef = fit.coef / scale
    return spec | {"standardize": slip == "n_minus_1"}, coef, fit.intercept - X.mean(axis=0) @ coef


SLIPS = ["penalized_intercept", "missing_intercept", "standardized_columns", "standardized_coefficients", "n_minus_1"]


@pytest.mark.parametrize(
    ("slip", "kind"),
    [(slip, kind) for slip in SLIPS for kind in KINDS] + [("flipped_labels", "logistic"), ("flipped_labels", "svm")],
)
def test_a_planted_slip_is_named(slip, kind):
    spec, coef, intercept = planted(slip, kind)
    # Six digits cost a hinge loss about as much as n−1 does.
    for keep in (np.asarray,) if (slip, kind) == ("n_minus_1", "svm") else (np.asarray, rounded):
        check = rs.verify(spec, X, KINDS[kind][2], keep(coef), keep(intercept), tolerance=1e-7)
        assert (check.verdict, check.cause) == ("suboptimal", slip)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("factor", [2, 0.5, 1 / N, 1.37])
def test_lambda_s_factor_is_found(kind, factor):
    y = KINDS[kind][2]
    fit = rs.fit(spec_of(kind, factor), X, y)
    check = rs.verify(spec_of(kind), X, y, rounded(fit.coef), rounded(fit.intercept))
    assert check.cause == "lambda_factor"
    if (kind, factor) == ("svm", 1 / N):  # a hard margin, which every small factor gives
        assert rs.verify(spec_of(kind, check.lambda_factor), X, y, fit.coef, fit.intercept).verdict == "optimal"
    else:
        assert check.lambda_factor == pytest.approx(factor, rel=1e-3)


def test_slips_with_solvers_at_their_default_tolerance():
    model = linear_model.Lasso(0.1).fit(X, Y)
    assert rs.verify(spec_of("lasso", loss="squared"), X, Y, model.coef_, model.intercept_).lambda_factor == 2
    check = rs.verify(
        spec_of("lasso", loss={"type": "half_squared", "reduction": "sum"}), X, Y, model.coef_, model.intercept_
    )
    assert check.lambda_factor == N and "which is n" in check.diagnosis
    assert (
        rs.verify(spec_of("lasso", standardize=True), X, Y, model.coef_, model.intercept_).cause
        == "standardized_columns"
    )
    spec = {"loss": "logistic", "penalty": {"type": "ridge", "lambda": 1 / (2 * N)}}
    model = linear_model.LogisticRegression(solver="liblinear").fit(X, LABELS)
    assert rs.verify(spec, X, LABELS, model.coef_, model.intercept_).cause == "penalized_intercept"
    model = linear_model.LogisticRegression(alpha=1 / 0.3).fit(X, LABELS)
    assert rs.verify(spec, X, LABELS, model.coef_, model.intercept_).lambda_factor == pytest.approx(1 / 0.3, rel=0.01)


@pytest.mark.parametrize("standardize", [True, False])
def test_glmnet_s_conventions_are_named(standardize):
    sd, scale = Y.std(), spreads(X)
    model = linear_model.ElasticNet(0.3 / sd, tol=1e-7).fit(X / scale, Y / sd)
    spec = spec_of("elastic_net", standardize=standardize)
    assert rs.verify(spec, X, Y, sd * model.coef_ / scale, sd * model.intercept_).cause == "glmnet_y_scaling"
    factors = np.arange(9.0)
    fit = rs.fit({"loss": "half_squared", "standardize": True, "penalty": rs.Lasso(0.1, factors=factors / 4)}, X, Y)
    spec = {"loss": "half_squared", "standardize": standardize, "penalty": rs.Lasso(0.1, factors=factors)}
    assert rs.verify(spec, X, Y, fit.coef, fit.intercept).cause == "glmnet_factors"


def test_things_left_out():
    spec = spec_of("lasso")
    fit = rs.fit(spec, X, Y)
    answer = {"coef": fit.coef, "intercept": fit.intercept}
    assert rs.verify(spec, X, Y, sample_weight=np.arange(N), **answer).cause == "ignored_weights"
    assert rs.verify(spec, X, Y, offset=np.arange(N) / N, **answer).cause == "ignored_offset"
    bounded = spec | {"constraints": {"type": "l2_ball", "radius": 0.1}}
    assert rs.verify(bounded, X, Y, **answer).cause == "ignored_constraints"
    assert rs.verify(spec, X, Y, np.zeros(9), Y.mean()).cause == "all_zero"
    fit = rs.fit({"loss": "half_squared"}, X, Y)
    assert rs.verify(spec, X, Y, fit.coef, fit.intercept).lambda_factor == 0


def test_one_penalty_of_two():
    fit = rs.fit({"loss": "half_squared", "penalty": [rs.Lasso(0.3), rs.Ridge(0.1)]}, X, Y)
    check = rs.verify(
        {"loss": "half_squared", "penalty": [rs.Lasso(0.1), rs.Ridge(0.1)]}, X, Y, fit.coef, fit.intercept
    )
    assert "penalty[0] (lasso)" in check.diagnosis and " 3 times" in check.diagnosis and check.lambda_factor is None


def unconverged(seed):
    rng = np.random.default_rng(seed)
    X, y = regression_data(seed, n=50, p=rng.choice([6, 20, 80]), correlation=rng.choice([0.3, 0.9, 0.99]))
    steps, alpha, labels = int(rng.choice([1, 2, 5, 12])), 10 ** rng.uniform(-2.5, -0.5), y > np.median(y)
    yield linear_model.Lasso(alpha, max_iter=steps, tol=0), X, y
    yield linear_model.ElasticNet(alpha, max_iter=steps, tol=0), X, y
    yield linear_model.Ridge(50 * alpha, solver="sparse_cg", max_iter=steps), X, y
    yield linear_model.LogisticRegression(alpha=10 * alpha, max_iter=steps), X, labels
    yield linear_model.LogisticRegression(l1_ratio=1, solver="saga", max_iter=5 * steps, random_state=0), X, labels


@pytest.mark.parametrize("seed", range(20))
def test_an_unconverged_answer_is_not_blamed(seed):
    for model, X, y in unconverged(seed):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.fit(X, y)
        check = rs.verify_estimator(model, X, y)
        assert check.cause == {"optimal": None, "suboptimal": "stopped_early"}[check.verdict], model
        assert check.lambda_factor is None

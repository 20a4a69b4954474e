import numpy as np
import pandas as pd
import pytest
from published import case, data_file

import rlsspec as rs


@pytest.mark.parametrize(
    ("name", "degree", "intercept", "digits"),
    [
        ("norris", 1, True, 9),
        ("pontius", 2, True, 9),
        ("noint1", 1, False, 9),
        ("noint2", 1, False, 9),
        ("filip", 10, True, 7),
        ("wampler3", 5, True, 9),
        ("wampler4", 5, True, 7),
        ("wampler5", 5, True, 7),
    ],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_nist(name, degree, intercept, digits, standardize):
    published, path = case(f"nist_{name}")
    spec = rs.Spec(
        data={"path": str(path), "target": "y"},
        model={"type": "polynomial", "degree": degree},
        intercept=intercept,
        standardize=standardize,
        loss={"type": "squared", "reduction": "sum"},
    )
    fit = rs.fit(spec)
    assert (fit.status, fit.solver) == ("optimal", "closed_form")
    np.testing.assert_allclose([fit.intercept, *fit.coef][not intercept :], published["coef"], rtol=10.0**-digits)
    assert fit.objective == pytest.approx(published["rss"], rel=10.0**-digits)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("ls", {"loss": "squared"}),
        ("ridge", {"loss": "squared", "penalty": rs.Ridge(0.360842), "intercept": False}),
        ("lasso", {"loss": "half_squared", "penalty": rs.Lasso(0.2092), "standardize": True}),
    ],
)
def test_prostate(name, fields):
    published, path = case(f"prostate_{name}")
    table = pd.read_csv(path)
    X, y, train = table.iloc[:, :8], table["lpsa"], table["train"] == 1
    X = (X - X.mean()) / X.std()
    level = 0 if fields.get("intercept", True) else y[train].mean()
    fit = rs.fit(rs.Spec(**fields), X[train], y[train] - level)
    np.testing.assert_allclose([fit.intercept + level, *fit.coef], published["coef"], atol=5e-4)
    assert np.mean((fit.predict(X[~train]) + level - y[~train]) ** 2) == pytest.approx(
        published["test_error"], abs=5e-4
    )


@pytest.mark.parametrize(
    ("name", "fields", "tolerance"),
    [
        ("cvx", {"penalty": rs.Lasso(0.04), "intercept": False}, 1e-6),
        ("0.1", {"penalty": rs.Lasso(0.1), "standardize": True}, 5e-5),
    ],
)
def test_glmnet_quick_start(name, fields, tolerance):
    published, path = case(f"quickstart_lasso_{name}")
    fit = rs.fit(rs.Spec(data={"path": str(path), "target": "y"}, loss="half_squared", **fields))
    ours = [fit.intercept, *fit.coef][-len(published["coef"]) :]
    np.testing.assert_allclose(ours, published["coef"], atol=tolerance)


@pytest.mark.parametrize("name", ["leukemia", "gasoline", "eyedata"])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("penalty", [rs.Lasso("auto"), rs.ElasticNet("auto", 0.5), rs.Ridge("auto")])
def test_real_wide_paths_certify(name, standardize, penalty):
    table = pd.read_csv(data_file(f"{name}.csv")).to_numpy(float)
    X, y = table[:, :-1], table[:, -1]
    spec = rs.Spec(loss="half_squared", penalty=penalty, standardize=standardize)
    path = rs.fit_path(spec, X, y)
    if not isinstance(penalty, rs.Ridge):
        path = rs.fit_path(spec, X, y, lambdas=path.lambdas[0] * np.geomspace(1, 1e-5, 100))
    assert set(path.statuses) == {"optimal"}
    assert {fit.solver for fit in path} <= {"coordinate_descent", "closed_form"}
    if isinstance(penalty, rs.Lasso):
        for fit in path[10::20]:
            pull = (X - X.mean(axis=0)).T @ (y - fit.predict(X)) / len(y) / (X.std(axis=0) if standardize else 1)
            assert np.abs(pull).max() == pytest.approx(fit.lam, rel=1e-6)

import cProfile
import pickle
import pstats
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pages import ROOT, run_page
from reference import regression_data
from sklearn import linear_model
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rlsspec as rs
from rlsspec.sklearn import SpecClassifier, SpecRegressor

X, y = regression_data(0, 60, 5)
LASSO = rs.Spec("half_squared", rs.Lasso(0.01))
SOFTMAX = {"loss": "multinomial", "penalty": {"type": "ridge", "lambda": 0.01}}


@parametrize_with_checks([SpecRegressor(), SpecClassifier(), SpecRegressor(LASSO), SpecClassifier(SOFTMAX)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_fields_equals_scikit_learns():
    ours = make_pipeline(SpecRegressor(rs.Spec("half_squared", rs.ElasticNet(1, l1_ratio=0.5)), lam=7))
    grid = {"specregressor__spec__penalty__0__l1_ratio": [0.2, 1], "specregressor__spec__penalty__lambda": [0.1, 1]}
    assert set(grid) <= set(ours.get_params())
    theirs = GridSearchCV(linear_model.ElasticNet(tol=1e-12), {"l1_ratio": [0.2, 1], "alpha": [0.1, 1]}, cv=3).fit(X, y)
    scores = GridSearchCV(ours, grid, cv=3).fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(scores.reshape(2, 2).T.ravel(), theirs.cv_results_["mean_test_score"], rtol=1e-6)


def test_kernels():
    spec = rs.Spec({"type": "squared", "reduction": "sum"}, rs.Ridge(0.5), model="kernel", intercept=False)
    expected = cross_val_predict(KernelRidge(0.5, kernel="rbf", gamma=0.1), X, y, cv=3)
    for change, inputs in (({"gamma": 0.1}, X), ({"kernel": "precomputed"}, rbf_kernel(X, gamma=0.1))):
        model = SpecRegressor(spec).set_params(**{f"spec__model__{key}": value for key, value in change.items()})
        np.testing.assert_allclose(cross_val_predict(model, inputs, y, cv=3), expected, atol=1e-6)
        assert model.fit(inputs, y).dual_coef_.shape == (60,) and not hasattr(model, "coef_")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("spec", [None, SOFTMAX, rs.Spec("hinge", rs.Ridge(0.1)), LASSO])
def test_classifier_shapes(spec, classes):
    labels = np.array(list("abc"))[y.argsort().argsort() * classes // 60]
    model = SpecClassifier(spec).fit(X, labels)
    assert model.coef_.shape == (1 if classes == 2 else 3, 5)
    np.testing.assert_allclose(model.decision_function(X), np.squeeze(X @ model.coef_.T + model.intercept_), atol=1e-9)
    assert hasattr(model, "predict_proba") == (spec is None or spec is SOFTMAX)


def test_frames_paths_and_pickles():
    frame = pd.DataFrame({"size": X[:, 0], "town": pd.Categorical(["n", "s", "e"] * 20)})
    model = clone(SpecRegressor(ROOT / "specs/diabetes_lasso.yaml", lam=0.01)).fit(frame, y)
    assert list(model.fit_.names) == ["size", "town=e", "town=n", "town=s"] and model.lam_ == 0.01
    assert model.feature_names_in_.tolist() == ["size", "town"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), model.fit_.predict(frame))
    with pytest.raises(rs.DataError, match="town"):
        model.predict(frame[["size"]])


def test_x_reaches_the_fit_uncopied(monkeypatch):
    seen = []
    monkeypatch.setattr("rlsspec.sklearn.fit", lambda spec, X, *rest: seen.append(X) or rs.fit(spec, X, *rest))
    SpecRegressor().fit(X, y)
    assert seen[0] is X


def calls(function, *arguments):
    function(*arguments)
    profile = cProfile.Profile()
    profile.runcall(function, *arguments)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("inputs", [X, pd.DataFrame(X, columns=list("abcde"))], ids=["array", "frame"])
def test_the_estimator_adds_few_calls(inputs):
    model = SpecRegressor(LASSO, lam=0.01)
    assert calls(model.fit, inputs, y) < calls(rs.fit, LASSO, inputs, y) + 120
    assert calls(model.predict, inputs) < calls(model.fit_.predict, inputs) + 60
    assert model.fit_.spec == LASSO


def test_names_are_checked_and_forgotten():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = SpecRegressor().fit(frame, y)
    with pytest.raises(rs.DataError, match="same order"):
        model.predict(frame[list("edcba")])
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X[:, :3], y), "feature_names_in_") and model.n_features_in_ == 3


def test_a_missing_scikit_learn_names_the_extra():
    program = "import sys; sys.modules['sklearn'] = None; import rlsspec.sklearn"
    assert "rlsspec[sklearn]" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


def test_the_page_runs(tmp_path):
    assert run_page("docs/scikit-learn.md", tmp_path)["search"].best_score_ > 0.4


@pytest.mark.parametrize("params", [{"lam": 0.3}, {"spec__penalty__lambda": 0.3}])
@pytest.mark.parametrize(
    "search",
    [
        {"grid": {"penalty.lambda": [0.01, 0.02]}},
        {"select": {"folds": 3, "grid": {"penalty[0].lam": [0.01, 0.02], "standardize": [False]}}},
        {"grid": {"penalty": [rs.Lasso(0.01), rs.Lasso(0.02)]}},
    ],
)
def test_a_parameter_wins_over_the_grid(search, params):
    model = SpecRegressor(LASSO.updated(search)).set_params(**params).fit(X, y)
    assert model.lam_ == 0.3
    np.testing.assert_allclose(model.coef_, linear_model.Lasso(0.3, tol=1e-12).fit(X, y).coef_, atol=1e-7)


def test_the_rest_of_the_grid_is_still_searched():
    spec = LASSO.updated({"grid": {"penalty.lambda": [0.01, 0.02], "standardize": [False, True]}})
    searched = SpecRegressor(spec, lam=0.3).fit(X, y).fit_.selection.grid
    assert [trial.changes for trial in searched] == [{"standardize": False}, {"standardize": True}]

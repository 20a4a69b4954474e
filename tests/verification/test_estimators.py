import subprocess
import sys
from importlib.util import find_spec
from os import environ
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import regression_data
from scipy import sparse
from sklearn import linear_model as lm
from sklearn import svm
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

import rlsspec as rs
from rlsspec.verification.estimators import claim_of
from rlsspec.verification.objectives import OBJECTIVES

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning:sklearn")

X, Y = regression_data(5, n=60, p=6, noise=2)
X = X / 2
RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.2, 3, 60)
TARGETS = {
    "real": Y,
    "square": X @ RNG.standard_normal((6, 6)) + RNG.standard_normal((60, 6)),  # as many targets as columns
    "two": np.where(np.quantile(Y, 0.7) < Y, "yes", "no"),
    "three": np.digitize(Y, np.quantile(Y, [0.2, 0.6])),
    "counts": RNG.poisson(np.exp(X[:, 0] / 2)).astype(float),
}
TIGHT = {"tol": 1e-10, "max_iter": 100_000}
SAGA = {"solver": "saga", "random_state": 0, **TIGHT}
LIBLINEAR = {"solver": "liblinear", "random_state": 0, "tol": 1e-8, "max_iter": 10_000}


def assert_translated(model, y, weights=None):
    """Solved tightly, an estimator reaches the optimum of its own objective only."""
    model.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
    check = rs.verify_estimator(model, X, y, sample_weight=weights)
    assert check.verdict == "optimal", str(check)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (lm.Lasso(0.1, **TIGHT), "real"),
        (lm.Lasso(0.1, fit_intercept=False, positive=True, **TIGHT), "square"),
        (lm.ElasticNet(0.2, l1_ratio=0.3, **TIGHT), "real"),
        (lm.LassoCV(alphas=[0.3, 0.1], cv=2, **TIGHT), "real"),
        (lm.ElasticNetCV(alphas=[0.3, 0.1], l1_ratio=[0.2, 0.9], cv=2, **TIGHT), "real"),
        (lm.Ridge(3.0), "square"),
        (lm.Ridge(3.0, positive=True, tol=1e-10), "real"),
        (lm.RidgeCV(), "real"),
        (lm.RidgeClassifier(3.0, class_weight="balanced"), "three"),
        (lm.RidgeClassifierCV(class_weight={"yes": 3}), "two"),
        (lm.LinearRegression(), "square"),
        (lm.LinearRegression(positive=True), "real"),
        (lm.LogisticRegression(C=0.3, class_weight="balanced", **TIGHT), "two"),
        (lm.LogisticRegression(C=np.inf, **TIGHT), "two"),
        (lm.LogisticRegression(alpha=0, l1_ratio=1, **TIGHT), "two"),
        (lm.LogisticRegression(alpha=3, l1_ratio=0.5, **TIGHT), "three"),
        (lm.LogisticRegression(alpha=2, **LIBLINEAR), "two"),
        (lm.LogisticRegressionCV(alphas=[0.5, 4.0], l1_ratios=[0.3, 1.0], cv=2, **TIGHT), "three"),
        (lm.LogisticRegression(class_weight={0: 3}, **TIGHT), "three"),
        (lm.LogisticRegression(l1_ratio=0.4, **SAGA), "three"),
        (lm.LogisticRegression(l1_ratio=1, **SAGA), "two"),
        (lm.LogisticRegression(l1_ratio=1, intercept_scaling=3, class_weight="balanced", **LIBLINEAR), "two"),
        (lm.LogisticRegression(fit_intercept=False, **LIBLINEAR), "two"),
        (lm.LogisticRegressionCV(Cs=[0.1, 2.0], cv=2, class_weight="balanced", **TIGHT), "two"),
        (svm.LinearSVC(C=0.5, **TIGHT), "three"),
        (svm.LinearSVC(penalty="l1", intercept_scaling=2, class_weight={"no": 0.5}, **TIGHT), "two"),
        (svm.LinearSVC(loss="hinge", **TIGHT), "two"),
        (svm.LinearSVR(epsilon=0.3, C=0.5, **TIGHT), "real"),
        (svm.LinearSVR(loss="squared_epsilon_insensitive", **TIGHT), "real"),
        (lm.QuantileRegressor(quantile=0.8, alpha=0.02), "real"),
        (lm.PoissonRegressor(alpha=0.1, **TIGHT), "counts"),
        (lm.PoissonRegressor(alpha=0.1, l1_ratio=0.7, **TIGHT), "counts"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_scikit_learn(model, target):
    assert_translated(model, TARGETS[target])
    assert_translated(model, TARGETS[target], WEIGHTS)


def test_scikit_learn_without_weights():
    assert_translated(lm.LassoLars(0.1), Y)
    assert_translated(lm.LassoLarsIC(), Y)
    assert_translated(lm.MultiTaskLasso(0.3, **TIGHT), TARGETS["square"])
    assert_translated(lm.MultiTaskElasticNetCV(alphas=[0.3, 0.2], cv=2, **TIGHT), TARGETS["square"])


# Settings that steer a solver or a search, and leave the objective alone.
STEERING = """alphas break_ties cache_size copy_X criterion Cs cv decision_function_shape dual eps fit_path gcv_mode
l1_ratios max_iter max_n_alphas n_jobs noise_variance precompute probability random_state scoring selection shrinking
solver solver_options store_cv_results tol use_legacy_attributes verbose warm_start"""
READ = {
    "Lasso": "alpha fit_intercept jitter positive",
    "ElasticNet": "alpha fit_intercept l1_ratio positive",
    "Ridge": "alpha alpha_per_target class_weight fit_intercept positive",
    "Logistic": "alpha C class_weight fit_intercept intercept_scaling l1_ratio refit",
    "LinearRegression": "fit_intercept positive",
    "LinearSV": "C class_weight epsilon fit_intercept intercept_scaling loss multi_class penalty",
    "SV": "C class_weight coef0 degree epsilon gamma kernel",
    "KernelRidge": "alpha coef0 degree gamma kernel kernel_params",
    "Quantile": "alpha fit_intercept quantile",
    "Poisson": "alpha fit_intercept l1_ratio",
}


@pytest.mark.parametrize("name", OBJECTIVES["sklearn"])
def test_scikit_learn_has_no_setting_that_the_translation_overlooks(name):
    read = next(text for start, text in READ.items() if name.removeprefix("MultiTask").startswith(start))
    assert set(dict(all_estimators())[name]().get_params()) <= set(f"{read} {STEERING}".split())


def test_celer():
    celer = pytest.importorskip("celer")
    factors = np.arange(1.0, 7)
    assert_translated(celer.Lasso(0.05, weights=factors, tol=1e-10), Y)
    assert_translated(celer.ElasticNet(0.05, l1_ratio=0.5, weights=factors, tol=1e-10), Y)
    assert_translated(celer.GroupLasso([2, 4], 0.1, tol=1e-10), Y)
    assert_translated(celer.LogisticRegression(C=0.5, tol=1e-10), TARGETS["two"])


def test_skglm():
    if find_spec("skglm") is None:
        pytest.skip("skglm is not installed")
    # skglm compiles afresh in every process, for far longer than it takes to interpret these small fits.
    script = "from verification.test_estimators import skglm_fits; skglm_fits()"
    subprocess.run(
        [sys.executable, "-c", script],
        env=environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=Path(__file__).parents[1],
        check=True,
    )


def skglm_fits():
    import skglm

    skglm.penalties.separable.bool_ = bool  # NumPy does not know numba's
    assert_translated(skglm.Lasso(0.1, positive=True, tol=1e-8), Y)
    assert_translated(skglm.WeightedLasso(0.05, np.arange(6.0), tol=1e-8), Y)
    assert_translated(skglm.ElasticNet(0.2, 0.3, tol=1e-8), Y)
    assert_translated(skglm.GroupLasso(3, 0.1, weights=np.array([1.0, 2.0]), tol=1e-8), Y)
    assert_translated(skglm.MultiTaskLasso(0.1, tol=1e-8), TARGETS["square"])
    assert_translated(skglm.SparseLogisticRegression(0.02, l1_ratio=0.5, tol=1e-8), TARGETS["two"])
    assert_translated(skglm.LinearSVC(0.1, tol=1e-9), TARGETS["two"])
    parts = skglm.datafits.Huber(0.7), skglm.penalties.L1(0.05), skglm.solvers.AndersonCD(tol=1e-8)
    assert_translated(skglm.GeneralizedLinearEstimator(*parts), Y)


def test_frames_and_sparse_matrices():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(flag=X[:, 0] > 0, code=pd.Categorical(TARGETS["three"]))
    model = lm.Lasso(0.01, max_iter=1).fit(frame, Y)
    assert {condition.column for condition in rs.verify_estimator(model, frame, Y).conditions} & set(frame)
    with pytest.raises(rs.DataError, match="same order"):
        rs.verify_estimator(model, frame.iloc[:, ::-1], Y)
    matrix = sparse.csr_matrix(X)
    model = svm.LinearSVC(**TIGHT).fit(matrix, TARGETS["two"]).sparsify()
    assert rs.verify_estimator(model, matrix, TARGETS["two"]).verdict == "optimal"


def test_the_spec_is_available():
    model = lm.Ridge(3.0).fit(X, Y)
    spec = rs.loads(rs.spec_from_estimator(model).to_yaml())
    assert spec == rs.verify_estimator(model, X, Y).spec
    assert rs.fit(spec, X, Y).coef == pytest.approx(model.coef_)
    model = svm.LinearSVC(**TIGHT).fit(X, TARGETS["two"])
    with pytest.raises(rs.SpecError, match="claim_of"):
        rs.spec_from_estimator(model)
    claim = claim_of(model, X, TARGETS["two"])
    assert rs.fit(claim.spec, claim.X, claim.y).coef == pytest.approx([*model.coef_[0], *model.intercept_], abs=1e-5)


class Lasso(lm.Lasso):
    pass


@pytest.mark.parametrize(
    ("model", "target", "words"),
    [
        (Lasso(), "real", "not known"),
        (lm.HuberRegressor(), "real", "not known"),
        (make_pipeline(lm.Lasso()), "real", "pipeline"),
        (lm.Ridge(np.arange(6.0)), "square", "each target"),
        (lm.LassoLars(jitter=0.1), "real", "jitter"),
        (svm.LinearSVC(multi_class="crammer_singer"), "three", "crammer_singer"),
        (svm.LinearSVC(class_weight="balanced"), "three", "each class"),
        (lm.LogisticRegressionCV(Cs=2, cv=2, refit=False), "two", "refit"),
    ],
)
def test_what_cannot_be_translated_is_refused(model, target, words):
    with pytest.raises(rs.SpecError, match=words):
        rs.verify_estimator(model.fit(X, TARGETS[target]), X, TARGETS[target])


def test_other_data_and_unfitted_estimators_are_refused():
    with pytest.raises(rs.SpecError, match="not been fitted"):
        rs.verify_estimator(lm.Lasso(), X, Y)
    with pytest.raises(rs.DataError, match="5 columns"):
        rs.verify_estimator(lm.Lasso().fit(X, Y), X[:, :5], Y)
    with pytest.raises(rs.DataError, match="classes"):
        rs.verify_estimator(lm.LogisticRegression().fit(X, TARGETS["two"]), X, TARGETS["two"] == "no")

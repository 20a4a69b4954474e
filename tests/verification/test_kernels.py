import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, NuSVC

import rlsspec as rs
from rlsspec.verification.estimators import claim_of

RNG = np.random.default_rng(0)
X = RNG.standard_normal((60, 3)) * [0.5, 1, 2]
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * RNG.standard_normal(60) + 1
LABELS = np.where(Y > 1.4, "yes", "no")
WEIGHTS = RNG.uniform(0.5, 2, 60)
WITH_ZEROS = WEIGHTS * (np.arange(60) % 7 > 0)
K = rbf_kernel(X, gamma=0.5)
SVM = rs.Spec(model=rs.Kernel(gamma=0.5), loss={"type": "hinge", "reduction": "sum"}, penalty=rs.Ridge(0.5))
RIDGE = rs.Spec(model=rs.Kernel(gamma=0.5), loss={"type": "squared", "reduction": "sum"}, penalty=rs.Ridge(0.5))
KERNELS = [
    ({"kernel": "rbf"}, X, None),
    ({"kernel": "rbf", "gamma": 0.2}, X, WITH_ZEROS),
    ({"kernel": "rbf"}, sparse.csr_matrix(X), WITH_ZEROS),
    ({"kernel": "rbf"}, X.astype(np.float32), None),
    ({"kernel": "linear"}, X, WEIGHTS),
    ({"kernel": "poly", "degree": 2, "coef0": 0.5}, X, None),
    ({"kernel": "precomputed"}, K, WEIGHTS),
]


def assert_translated(model, A, y, weights=None):
    model.fit(A, y, sample_weight=weights)
    check = rs.verify_estimator(model, A, y, weights)
    assert check.verdict == "optimal"
    outputs = getattr(model, "decision_function", model.predict)(A)
    assert check.reference.decision_function(A) == pytest.approx(outputs, abs=1e-3)


@pytest.mark.parametrize(("fields", "A", "weights"), KERNELS)
@pytest.mark.parametrize(
    ("model", "y"), [(SVC(C=2, tol=1e-9), LABELS), (SVR(C=0.5, epsilon=0.2, tol=1e-9), Y), (KernelRidge(0.3), Y)]
)
def test_a_tightly_solved_estimator_is_optimal(model, y, fields, A, weights):
    assert_translated(clone(model).set_params(**fields), A, y, weights)


def test_class_weights_auto_gamma_functions_and_several_targets():
    for class_weight in ("balanced", {"yes": 3}):
        assert_translated(SVC(gamma="auto", class_weight=class_weight, tol=1e-9), X, LABELS, WITH_ZEROS)
    assert_translated(SVC(kernel=lambda A, B: rbf_kernel(A, B, 0.3), tol=1e-9), X, LABELS)
    assert_translated(KernelRidge(kernel="rbf"), X, np.column_stack([Y, X[:, 0]]))
    assert_translated(SVR(epsilon=100), X, Y)  # no support vectors
    assert (
        rs.spec_from_estimator(SVC(gamma=0.5).fit(X, LABELS)).to_yaml()
        == SVM.updated({"model.kernel": "gaussian"}).to_yaml()
    )


@pytest.mark.parametrize(("model", "y"), [(SVC(C=5, gamma=0.5), np.sign(Y - 1)), (SVR(C=5, gamma=0.5), Y)])
def test_a_loosely_solved_estimator_has_its_true_excess(model, y):
    def objective(e):
        f = K[:, e.support_] @ e.dual_coef_[0] + e.intercept_
        errors = 1 - y * f if isinstance(e, SVC) else np.abs(y - f) - 0.1
        return errors.clip(0).sum() + e.dual_coef_[0] @ (f - e.intercept_)[e.support_] / 10

    loose, tight = (clone(model).set_params(tol=tol).fit(X, y) for tol in (0.1, 1e-9))
    check = rs.verify_estimator(loose, X, y)
    assert (check.verdict, check.cause) == ("suboptimal", "stopped_early")
    assert check.excess == pytest.approx([objective(loose) - objective(tight)] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("model", "y", "words"),
    [
        (SVC(), np.digitize(Y, [0, 2]), "one against one"),
        (SVC(kernel="sigmoid"), LABELS, "sigmoid"),
        (SVR(kernel="poly", degree=0), Y, "degree"),
        (NuSVC(), LABELS, "not known"),
        (KernelRidge(kernel="laplacian"), Y, "laplacian"),
        (KernelRidge(kernel=np.dot), Y, "pair of rows"),
        (KernelRidge([1.0, 2.0]), X[:, :2], "each target"),
    ],
)
def test_what_cannot_be_translated_is_refused(model, y, words):
    with pytest.raises(rs.SpecError, match=words):
        rs.verify_estimator(model.fit(X, y), X, y)


@pytest.mark.parametrize("model", [SVR(), KernelRidge()])
def test_other_rows_and_unfitted_estimators_are_refused(model):
    with pytest.raises(rs.SpecError, match="not been fitted"):
        rs.verify_estimator(model, X, Y)
    for A, y in ((X[::-1], Y[::-1]), (X[:50], Y[:50]), (X[:, :2], Y)):
        with pytest.raises(rs.DataError, match="fitted to"):
            rs.verify_estimator(clone(model).fit(X, Y), A, y)


def test_weights_of_zero_on_a_precomputed_kernel_are_refused():
    with pytest.raises(rs.SpecError, match="weights of 0"):
        rs.verify_estimator(SVR(kernel="precomputed").fit(K, Y, WITH_ZEROS), K, Y, WITH_ZEROS)


def test_slips_in_an_svm_are_named():
    def cause(model, change=lambda w: w, A=X):
        claim = claim_of(model.fit(A, LABELS), A, LABELS)
        return rs.verify(SVM, X, LABELS, change(claim.coef), claim.intercept).cause

    assert cause(SVC(gamma=0.5, tol=1e-9), np.abs) == "unsigned_duals"
    assert cause(SVC(gamma=0.25, tol=1e-9)) == "gamma_factor"
    assert cause(SVC(C=2, gamma=0.5, tol=1e-9)) == "lambda_factor"
    assert cause(SVC(gamma=0.5, tol=1e-9), A=X / X.std(axis=0)) == "standardized_columns"
    with pytest.raises(rs.DataError, match="each training row"):
        rs.verify(SVM, X, LABELS, SVC().fit(X, LABELS).dual_coef_)


def test_slips_in_kernel_ridge_are_named():
    plain, shifted = (np.linalg.solve(matrix + 0.5 * np.eye(60), Y) for matrix in (K, K + 1))
    assert rs.verify(RIDGE, X, Y, plain).cause == "missing_intercept"
    assert rs.verify(RIDGE, X, Y, shifted, shifted.sum()).cause == "penalized_intercept"
    check = rs.verify(RIDGE.updated({"intercept": False}), X, Y, plain + (np.arange(60) == 7) * 0.1)
    assert check.conditions[0][0] == "row 7" and "row 7" in str(check)


@pytest.mark.parametrize("weights", [None, WITH_ZEROS])
@pytest.mark.parametrize(
    "changes",
    [
        {"standardize": True},
        {"model.rank": 12},
        {"penalty": [rs.Ridge(0.5), rs.Laplacian(100.0)]},
        {"penalty": [rs.Ridge(0.5), rs.GradientNorm(1.0)]},
        {"penalty": [rs.Lasso(0.5)]},
    ],
)
def test_every_form_of_kernel_model(changes, weights):
    spec = RIDGE.updated(changes)
    fit = rs.fit(spec, X, Y, sample_weight=weights)

    def verified(coef, intercept):
        return rs.verify(spec, X, Y, coef, intercept, sample_weight=weights)

    assert verified(fit.coef, fit.intercept).verdict == "optimal"
    assert verified(fit.coef, fit.intercept + 1).cause == "wrong_intercept"
    assert verified(fit.coef * np.resize([0.8, 1.1], 60), fit.intercept).cause == "stopped_early"


def test_huge_coefficients_that_cancel_do_not_hide_a_bad_answer():
    A, y = np.tile(X[:30], (2, 1)), np.tile(Y[:30], 2)
    fit = rs.fit(RIDGE.updated({"penalty[0].lambda": 0.25}), A, y)
    for size in (1e6, 1e8, 1e10):
        null = size * np.outer([1, -1], X[:30, 0]).ravel()
        assert rs.verify(RIDGE, A, y, fit.coef + null, fit.intercept, diagnose=False).verdict != "optimal"


def test_only_round_off_may_stand_in_a_row_of_weight_zero():
    fit = rs.fit(RIDGE, X, Y, sample_weight=WITH_ZEROS)
    assert rs.verify(RIDGE, X, Y, fit.coef + 1e-16, fit.intercept, sample_weight=WITH_ZEROS).verdict == "optimal"
    with pytest.raises(rs.DataError, match="row 0 has a coefficient"):
        rs.verify(RIDGE, X, Y, fit.coef + 1e-3, fit.intercept, sample_weight=WITH_ZEROS)

"""scikit-learn's kernel estimators: their objectives, and their answers as one coefficient for each row."""

from typing import Any

import numpy as np

from rlsspec.data.arrays import is_sparse
from rlsspec.errors import DataError
from rlsspec.linalg.arrays import AnyMatrix, Array, dense
from rlsspec.verification.claim import Objective, chosen, elastic, refusal, spec_of, summed

_OTHER_ROWS = "X's rows are not those that the estimator was fitted to. Pass the same X and weights, in the same order."


def _model(e: Any, gamma: float) -> dict[str, Any]:
    if callable(e.kernel) or e.kernel in ("linear", "precomputed"):
        return {"type": "kernel", "kernel": e.kernel}
    if e.kernel not in ("rbf", "poly", "polynomial"):
        raise refusal(e, f"there is no {e.kernel} kernel here. Fit it with kernel='precomputed'")
    if gamma == 0:
        raise refusal(e, "gamma=0 makes its kernel a constant")
    if e.kernel == "rbf":
        return {"type": "kernel", "kernel": "gaussian", "gamma": gamma}
    if e.degree < 1 or e.degree % 1:
        raise refusal(e, f"its degree, {e.degree}, is not a whole number from 1 up")
    return {"type": "kernel", "kernel": "polynomial", "gamma": gamma, "coef0": e.coef0, "degree": int(e.degree)}


def _libsvm(e: Any, loss: dict[str, Any]) -> Objective:
    # Only `_gamma` holds the number that "scale" or "auto" came to.
    spec = spec_of(loss, elastic(1 / e.C, 0.0), True, model=_model(e, float(e._gamma)))
    return Objective(spec, getattr(e, "class_weight", None), balances_weights=False, row_coef=_libsvm_coef)


def svc(e: Any) -> Objective:
    if len(e.classes_) > 2:
        raise refusal(e, "with more than two classes it solves one problem for each pair (one against one)")
    if np.isinf(e.C):
        raise refusal(e, "C=inf makes the margin a constraint")
    return _libsvm(e, summed("hinge"))


def svr(e: Any) -> Objective:
    return _libsvm(e, summed("epsilon_insensitive", epsilon=e.epsilon))


def kernel_ridge(e: Any) -> Objective:
    if callable(e.kernel):
        raise refusal(e, "its kernel function takes one pair of rows at a time. Fit it with kernel='precomputed'")
    model = _model(e, 1 / e.n_features_in_ if e.gamma is None else float(e.gamma))
    spec = spec_of(summed("squared"), elastic(2 * chosen(e, "alpha"), 0.0), False, model=model)
    return Objective(spec, row_coef=_ridge_coef)


def _same_rows(given: AnyMatrix, kept: Any) -> bool:
    if given.shape != kept.shape:
        return False
    if is_sparse(given) or is_sparse(kept):
        from scipy import sparse

        return not (sparse.csr_array(given) != sparse.csr_array(kept)).nnz
    return bool(np.array_equal(given, kept))


def _dual_coef(e: Any) -> Array:
    return np.asarray(dense(e.dual_coef_), dtype=float)


def _ridge_coef(e: Any, X: AnyMatrix, weights: Array | None) -> Array:
    if not _same_rows(X, e.X_fit_):
        raise DataError(_OTHER_ROWS)
    return _dual_coef(e).reshape(X.shape[0], -1)


def _libsvm_coef(e: Any, X: AnyMatrix, weights: Array | None) -> Array:
    rows = X.shape[0]
    # libsvm drops the rows of weight 0, and `support_` counts among those that are left.
    kept = np.arange(rows) if weights is None else np.flatnonzero(weights)
    if rows != e.shape_fit_[0] or (e.support_ >= len(kept)).any():
        raise DataError(_OTHER_ROWS)
    support = kept[e.support_]
    if callable(e.kernel) or e.kernel == "precomputed":
        if len(kept) < rows:
            raise refusal(e, "with weights of 0, it reads the wrong columns of its kernel matrix. Leave those rows out")
    elif len(support) and not _same_rows(X[support], e.support_vectors_):
        raise DataError(_OTHER_ROWS)
    coef = np.zeros((rows, 1))
    coef[support, 0] = _dual_coef(e).ravel()
    return coef

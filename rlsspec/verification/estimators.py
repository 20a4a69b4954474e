"""`verify_estimator`: a verdict on a fitted estimator, against the problem that it claims to solve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlsspec.data.arrays import as_array, as_floats, is_sparse
from rlsspec.data.encoding import Encoding
from rlsspec.data.names import POSITIONS
from rlsspec.data.table import is_frame
from rlsspec.errors import DataError, SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.problem.binding import dataset_for
from rlsspec.spec.spec import Spec
from rlsspec.verification.claim import Objective, refusal
from rlsspec.verification.hypotheses import with_constant
from rlsspec.verification.objectives import OBJECTIVES
from rlsspec.verification.result import Verification
from rlsspec.verification.verify import verify_dataset


@dataclass(frozen=True, eq=False)
class Claim:
    """An estimator's problem and answer, as `fit` and `verify` take them."""

    spec: Spec
    X: AnyMatrix
    y: Array
    sample_weight: Array | None
    coef: Array  # (p, targets), or for a kernel model (rows, targets)
    intercept: Array
    names: tuple[str, ...]  # of X's columns
    notes: tuple[str, ...]  # how X and the weights differ from the ones given


def verify_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    tolerance: float = 1e-6,
    time_limit: float | None = None,
    diagnose: bool = True,
) -> Verification:
    """Verify a fitted estimator of scikit-learn, skglm or celer on the data that it was fitted to."""
    claim = claim_of(estimator, X, y, sample_weight)
    data = dataset_for(claim.spec, claim.X, claim.y, claim.sample_weight, None)
    data = replace(data, encoding=Encoding(claim.names))
    check = verify_dataset(claim.spec, data, claim.coef, claim.intercept, tolerance, time_limit, diagnose)
    return replace(check, notes=(*check.notes, *claim.notes))


def spec_from_estimator(estimator: Any) -> Spec:
    """The spec that a fitted estimator claims to solve, on the same X, y and sample weights."""
    objective = _objective(estimator)
    if objective.constant or objective.class_weight:
        why = "penalises its intercept" if objective.constant else "has class weights"
        raise SpecError(
            f"this {type(estimator).__name__} {why}, which a spec alone cannot say. "
            "rlsspec.verification.estimators.claim_of(estimator, X, y) gives the spec with the data to match."
        )
    return objective.spec


def claim_of(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Claim:
    objective, notes = _objective(estimator), []
    columns = [str(name) for name in X.columns] if is_frame(X) else None
    fitted = getattr(estimator, "feature_names_in_", None)
    if columns and fitted is not None and columns != list(fitted):
        raise DataError("X's columns are not those that the estimator was fitted to. Pass the same, in the same order.")
    if X is None or y is None:
        raise DataError("X or y is missing. Pass the data that the estimator was fitted to.")
    # An estimator reads every column as numbers, where a frame's might be encoded as categories here.
    numbers = X if is_sparse(X) else as_floats(as_array(X, "X"), "X", POSITIONS)
    data = dataset_for(objective.spec, numbers, as_array(y, "y"), sample_weight, None)
    X, weights, names = data.X, data.weights, tuple(columns or data.encoding.names)
    if objective.row_coef:
        coef = objective.row_coef(estimator, X, weights)
    elif len(coef := np.atleast_2d(as_array(estimator.coef_, "coef_")).T.astype(float)) != X.shape[1]:
        raise DataError(f"X has {X.shape[1]} columns, but the estimator has {len(coef)}. Pass the X it was fitted to.")
    intercept = np.ravel(getattr(estimator, "intercept_", 0.0)).astype(float) * np.ones(coef.shape[1])
    if objective.spec.classifies:
        classes = np.asarray(estimator.classes_).tolist()
        if data.y.size != len(data.y):
            raise refusal(estimator, "it has several columns of labels")
        if set(data.y.ravel().tolist()) != set(classes):
            raise DataError(f"y's classes are not the estimator's, {classes}. Pass the y that it was fitted to.")
    if objective.class_weight:
        from sklearn.utils import compute_class_weight

        labels = data.y.ravel()
        counted = {"sample_weight": weights} if objective.balances_weights and weights is not None else {}
        by_class = compute_class_weight(objective.class_weight, classes=estimator.classes_, y=labels, **counted)
        weights = by_class[np.searchsorted(estimator.classes_, labels)] * (1.0 if weights is None else weights)
        notes.append("The class weights are multiplied into the sample weights.")
    if objective.constant:
        X, names = with_constant(X, objective.constant), (*names, "(intercept)")
        coef, intercept = np.vstack([coef, intercept / objective.constant]), np.zeros_like(intercept)
        notes.append(f"The intercept is penalised, so X has a last column of {objective.constant:g}s in its place.")
    return Claim(objective.spec, X, data.y, weights, coef, intercept, names, tuple(notes))


def _objective(estimator: Any) -> Objective:
    kind = type(estimator)
    translate = OBJECTIVES.get(kind.__module__.partition(".")[0], {}).get(kind.__name__)
    if translate is None:
        if kind.__name__ == "Pipeline":
            raise refusal(estimator, "it has several steps. Pass pipeline[-1], with pipeline[:-1].transform(X)")
        raise refusal(estimator, f"the objective of {kind.__module__}.{kind.__name__} is not known here")
    if getattr(estimator, "intercept_", None) is None and not hasattr(estimator, "dual_coef_"):
        raise SpecError(f"this {kind.__name__} has not been fitted. Call its fit method first.")
    return translate(estimator)

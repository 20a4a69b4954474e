"""The objective of each estimator that `verify_estimator` knows: one function, and one entry in `OBJECTIVES`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlsspec.verification.claim import Objective, chosen, elastic, refusal, spec_of, summed
from rlsspec.verification.kernel_objectives import kernel_ridge, svc, svr

_UNSET = "deprecated"  # scikit-learn's default for a setting that is on its way out


def _finite_weights(estimator: Any, weights: Any) -> Any:
    if weights is not None and not np.isfinite(weights).all():
        raise refusal(estimator, "some of its weights are infinite. Leave those columns out")
    return weights


def _least_squares(e: Any, penalty: Any) -> Objective:
    return Objective(spec_of("half_squared", penalty, e.fit_intercept, bool(getattr(e, "positive", False))))


def _elastic_net(e: Any) -> Objective:
    weights = _finite_weights(e, getattr(e, "weights", None))
    return _least_squares(e, elastic(chosen(e, "alpha"), chosen(e, "l1_ratio", 1.0), weights))


def _lasso(e: Any) -> Objective:
    if getattr(e, "jitter", None):
        raise refusal(e, "jitter adds noise to y")
    weights = _finite_weights(e, getattr(e, "weights", None))
    return _least_squares(e, elastic(chosen(e, "alpha"), 1.0, weights))


def _multi_task(e: Any) -> Objective:
    alpha = chosen(e, "alpha")
    share = chosen(e, "l1_ratio") if "ElasticNet" in type(e).__name__ else 1.0
    rows, ridge = {"type": "group_lasso", "lambda": alpha * share, "factors": 1}, elastic(alpha * (1 - share), 0.0)
    return _least_squares(e, [rows, ridge] if ridge else rows)


def _group_lasso(e: Any) -> Objective:
    count, groups = np.size(e.coef_), e.groups
    if isinstance(groups, int):
        groups = [groups] * (count // groups)
    if not isinstance(groups[0], list):
        groups = np.split(np.arange(count), np.cumsum(groups)[:-1])
    weights = _finite_weights(e, getattr(e, "weights", None))
    fields = {"groups": [list(map(int, group)) for group in groups], "factors": 1 if weights is None else weights}
    return _least_squares(e, {"type": "group_lasso", "lambda": chosen(e, "alpha"), **fields})


def _mcp(e: Any) -> Objective:
    if e.weights is not None:
        raise refusal(e, "it weights each coefficient's MCP")
    return _least_squares(e, {"type": "mcp", "lambda": e.alpha, "gamma": e.gamma})


def _ridge(e: Any, **fields: str) -> Objective:
    penalty, positive = elastic(2 * chosen(e, "alpha"), 0.0), bool(getattr(e, "positive", False))
    spec = spec_of(summed("squared"), penalty, e.fit_intercept, positive, **fields)
    return Objective(spec, getattr(e, "class_weight", None), balances_weights=False)


def _liblinear(e: Any, loss: dict[str, Any], penalty: Any) -> Objective:
    class_weight = getattr(e, "class_weight", None)
    if class_weight and len(e.classes_) > 2:
        raise refusal(e, "with more than two classes, liblinear weights the rows differently for each class")
    scaling = 1.0 if e.intercept_scaling == _UNSET else e.intercept_scaling
    return Objective(spec_of(loss, penalty, False), class_weight, constant=scaling * e.fit_intercept or None)


def _logistic(e: Any) -> Objective:
    if not getattr(e, "refit", True):
        raise refusal(e, "with refit=False its coefficients are an average over folds")
    if not hasattr(e, "solver_"):
        raise refusal(e, "it was fitted by a scikit-learn before 1.10, whose settings meant other things")
    alpha = chosen(e, "alpha") if getattr(e, "C", _UNSET) == _UNSET else 1 / e.C
    penalty = elastic(alpha, chosen(e, "l1_ratio"))
    if e.solver_ == "liblinear":
        return _liblinear(e, summed("logistic"), penalty)
    loss = summed("logistic" if len(e.classes_) == 2 else "multinomial")
    return Objective(spec_of(loss, penalty, e.fit_intercept), e.class_weight)


def _linear_svc(e: Any) -> Objective:
    if e.multi_class != "ovr":
        raise refusal(e, f"multi_class={e.multi_class!r} has a loss of its own")
    return _liblinear(e, summed(e.loss), elastic(1 / e.C, float(e.penalty == "l1")))


def _linear_svr(e: Any) -> Objective:
    if e.loss != "epsilon_insensitive" and e.epsilon:
        raise refusal(e, f"there is no {e.loss} loss here")
    loss = summed(e.loss, epsilon=e.epsilon) if e.loss == "epsilon_insensitive" else summed("squared")
    return _liblinear(e, loss, elastic(1 / e.C, 0.0))


def _generalized(e: Any) -> Objective:
    """skglm's estimator of any datafit and penalty."""
    parts = [part for part in (e.datafit, e.penalty, e.solver) if type(part).__module__.startswith("skglm.")]
    datafit, kind = type(e.datafit).__name__, type(e.penalty).__name__
    losses = {"Quadratic": "half_squared", "Logistic": "logistic", "Poisson": "poisson", "Huber": "huber"}
    if len(parts) < 3 or datafit not in losses or kind not in ("L1", "WeightedL1", "L1_plus_L2", "L2"):
        raise refusal(e, f"the datafit {datafit} with the penalty {kind} is not known here")
    loss = {"type": losses[datafit]} | ({"delta": e.datafit.delta} if datafit == "Huber" else {})
    share = getattr(e.penalty, "l1_ratio", float(kind != "L2"))
    penalty = elastic(e.penalty.alpha, share, _finite_weights(e, getattr(e.penalty, "weights", None)))
    return Objective(spec_of(loss, penalty, e.solver.fit_intercept, bool(getattr(e.penalty, "positive", False))))


def _poisson(e: Any) -> Objective:
    return Objective(spec_of("poisson", elastic(e.alpha, chosen(e, "l1_ratio", 0.0)), e.fit_intercept))


def _quantile(e: Any) -> Objective:
    return Objective(spec_of({"type": "quantile", "tau": e.quantile}, elastic(e.alpha, 1.0), e.fit_intercept))


Translator = Callable[[Any], Objective]
_MULTI_TASK = ("MultiTaskLasso", "MultiTaskLassoCV", "MultiTaskElasticNet", "MultiTaskElasticNetCV")

# By library and exact class: a subclass may minimise anything.
OBJECTIVES: dict[str, dict[str, Translator]] = {
    "sklearn": {
        **dict.fromkeys(("Lasso", "LassoCV", "LassoLars", "LassoLarsCV", "LassoLarsIC"), _lasso),
        **dict.fromkeys(("ElasticNet", "ElasticNetCV"), _elastic_net),
        **dict.fromkeys(_MULTI_TASK, _multi_task),
        **dict.fromkeys(("Ridge", "RidgeCV"), _ridge),
        **dict.fromkeys(("RidgeClassifier", "RidgeClassifierCV"), lambda e: _ridge(e, task="classification")),
        **dict.fromkeys(("LogisticRegression", "LogisticRegressionCV"), _logistic),
        "LinearRegression": lambda e: Objective(spec_of(summed("squared"), None, e.fit_intercept, e.positive)),
        "LinearSVC": _linear_svc,
        "LinearSVR": _linear_svr,
        "SVC": svc,
        "SVR": svr,
        "KernelRidge": kernel_ridge,
        "QuantileRegressor": _quantile,
        "PoissonRegressor": _poisson,
    },
    "skglm": {
        **dict.fromkeys(("Lasso", "WeightedLasso"), _lasso),
        "ElasticNet": _elastic_net,
        "GroupLasso": _group_lasso,
        "MultiTaskLasso": _multi_task,
        "MCPRegression": _mcp,
        "SparseLogisticRegression": lambda e: Objective(
            spec_of("logistic", elastic(e.alpha, getattr(e, "l1_ratio", 1.0)), e.fit_intercept)
        ),
        # It fits no intercept, whatever fit_intercept says.
        "LinearSVC": lambda e: Objective(spec_of(summed("hinge"), elastic(1 / e.C, 0.0), False)),
        "GeneralizedLinearEstimator": _generalized,
    },
    "celer": {
        **dict.fromkeys(("Lasso", "LassoCV"), _lasso),
        **dict.fromkeys(("ElasticNet", "ElasticNetCV"), _elastic_net),
        **dict.fromkeys(("GroupLasso", "GroupLassoCV"), _group_lasso),
        **dict.fromkeys(_MULTI_TASK[:2], _multi_task),
        "LogisticRegression": lambda e: Objective(spec_of(summed("logistic"), elastic(1 / e.C, 1.0), False)),
    },
}

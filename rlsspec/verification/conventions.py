"""The specs that glmnet's and statsmodels' arguments stand for."""

from typing import Any

import numpy as np

from rlsspec.errors import SpecError, suggestion
from rlsspec.linalg.arrays import Array
from rlsspec.linalg.moments import column_moments
from rlsspec.problem.binding import dataset_for
from rlsspec.spec.spec import Spec
from rlsspec.verification.claim import elastic, spec_of, summed
from rlsspec.verification.hypotheses import spread_of

_GLMNET_LOSSES = {
    "gaussian": "half_squared",
    "binomial": "logistic",
    "multinomial": "multinomial",
    "poisson": "poisson",
}
_STATSMODELS_LOSSES: dict[str, Any] = {
    **dict.fromkeys(("OLS", "WLS"), "half_squared"),
    **{"GLM Binomial": "logistic", "GLM Poisson": "poisson"},
    **{"Logit": summed("logistic"), "Poisson": summed("poisson")},
}


def spec_from_glmnet(
    X: Any,
    y: Any,
    lam: float,
    alpha: float = 1.0,
    family: str = "gaussian",
    standardize: bool = True,
    intercept: bool = True,
    penalty_factor: Any = None,
    lower_limits: Any = None,
    upper_limits: Any = None,
    weights: Any = None,
    offset: Any = None,
) -> Spec:
    """The problem that glmnet solves at one lambda, which depends on the data.

    The arguments and defaults are glmnet's. Use the spec with the same X, y, weights and offset.
    """
    loss = _loss(_GLMNET_LOSSES, family, "family")
    lam, alpha = _number(lam, "lam", np.inf), _number(alpha, "alpha", 1.0)
    data = dataset_for(spec_of(loss, elastic(1.0, 1.0), intercept), X, y, weights, offset)
    count = data.X.shape[1]
    if data.y.size != len(data.y):
        raise SpecError("y has several columns, which glmnet treats in ways of its own. Give one value a row.")
    factors = None
    if penalty_factor is not None:
        factors = _strengths(penalty_factor, "penalty_factor")
        if factors.shape != (count,) or not factors.any():
            raise SpecError(f"penalty_factor does not suit X. Give {count} numbers, at least one of them positive.")
        factors = factors / factors.mean()
    l1, l2 = lam * alpha, lam * (1 - alpha)
    if family == "gaussian" and l2:
        if not intercept:
            raise SpecError(
                "glmnet divides its ridge part by y's spread, and without an intercept that spread is not "
                "translated here. Use alpha=1 or an intercept, or write the spec yourself."
            )
        target = data.y.ravel() - (0.0 if data.offset is None else data.offset.ravel())
        l2 /= spread_of(target, data.weights) or 1.0
    penalty: Any = elastic(l1 + l2, l1 / (l1 + l2), factors) if lam else None
    fields: dict[str, Any] = {"standardize": True} if standardize and intercept else {}
    spreads = column_moments(data.X, data.weights, True).spread
    if standardize and not intercept:
        # glmnet scales by the standard deviation even then, where a spec would take the root mean square.
        base = 1.0 if factors is None else factors
        penalty = list(filter(None, [elastic(l1, 1.0, base * spreads), elastic(l2, 0.0, base * spreads**2)]))
    limits = {"lower": lower_limits, "upper": upper_limits}
    bounds = [{"type": "bounds", key: value} for key, value in limits.items() if value is not None]
    if not intercept and not spreads.all():  # glmnet leaves constant columns out
        room = np.where(spreads > 0, np.inf, 0.0)
        bounds.append({"type": "bounds", "lower": (0.0 - room).tolist(), "upper": room.tolist()})
    fields |= {"constraints": bounds} if bounds else {}
    return spec_of(loss, penalty, intercept, **fields)


def spec_from_statsmodels(model: str, alpha: Any = 0.0, L1_wt: float = 1.0) -> Spec:
    """The problem that `fit_regularized(alpha=…, L1_wt=…)` solves, with its other arguments at their defaults.

    `model` is OLS, WLS, GLM Binomial, GLM Poisson, Logit or Poisson. The spec has no intercept: use it with `exog`,
    constant column included, and `params` as the coefficients. WLS's weights are the sample weights.
    """
    loss, share = _loss(_STATSMODELS_LOSSES, model, "model"), _number(L1_wt, "L1_wt", 1.0)
    if model in ("Logit", "Poisson") and share != 1:
        raise SpecError(f"statsmodels' {model} has only an l1 penalty. Leave L1_wt at 1, or name a GLM.")
    strengths = _strengths(alpha, "alpha")
    penalty = elastic(float(strengths), share) if strengths.ndim == 0 else elastic(1.0, share, strengths)
    return spec_of(loss, penalty, False)


def _loss(losses: dict[str, Any], name: Any, what: str) -> Any:
    if not isinstance(name, str) or name not in losses:
        raise SpecError(f"the {what} {name!r} cannot be translated. {suggestion(str(name), losses)}")
    return losses[name]


def _strengths(values: Any, what: str) -> Array:
    try:
        array = np.asarray(values, dtype=float)
    except TypeError, ValueError:
        array = np.array(np.nan)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise SpecError(f"{what} cannot be translated. Give only finite numbers, none negative.")
    return array


def _number(value: Any, what: str, most: float) -> float:
    array = _strengths(value, what)
    if array.size != 1 or array.item() > most:
        raise SpecError(f"{what} is {value!r}. Give one number from 0 to {most:g}.")
    return float(array.item())

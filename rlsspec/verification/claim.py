"""What an estimator claims to minimise, and the pieces that such claims are built from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.linalg.arrays import AnyMatrix, Array
from rlsspec.spec.spec import Spec


@dataclass(frozen=True)
class Objective:
    """A spec, and what must be done to the data for it to be the estimator's problem."""

    spec: Spec
    class_weight: Any = None  # scikit-learn's argument, to be multiplied into the sample weights
    balances_weights: bool = True  # whether "balanced" counts the sample weights, or the rows
    constant: float | None = None  # the value of an added last column, which stands for a penalised intercept
    row_coef: Callable[[Any, AnyMatrix, Array | None], Array] | None = None  # a kernel's, given X and the weights


def refusal(estimator: Any, why: str) -> SpecError:
    return SpecError(
        f"this {type(estimator).__name__} cannot be translated: {why}. "
        "Write the spec that it should solve, and call verify(spec, X, y, coef=…, intercept=…)."
    )


def chosen(estimator: Any, name: str, default: Any = None) -> float:
    """A setting, or the value that cross-validation chose for it."""
    values = np.unique(getattr(estimator, f"{name}_", getattr(estimator, name, default)))
    if len(values) != 1:
        raise refusal(estimator, f"it has a different {name} for each target. Fit the targets one at a time")
    return float(values[0])


def summed(loss: str, **fields: float) -> dict[str, Any]:
    return {"type": loss, "reduction": "sum", **fields}


def elastic(lam: float, l1_ratio: float, factors: Any = None) -> dict[str, Any] | None:
    """lam·Σ factors·(l1_ratio·abs(w) + (1 − l1_ratio)·w²/2), as the simplest term that says so."""
    more = {} if factors is None else {"factors": np.asarray(factors).tolist()}
    if lam == 0:
        return None
    if l1_ratio == 0:
        return {"type": "ridge", "lambda": lam / 2, **more}
    if l1_ratio == 1:
        return {"type": "lasso", "lambda": lam, **more}
    return {"type": "elastic_net", "lambda": lam, "l1_ratio": l1_ratio, **more}


def spec_of(loss: Any, penalty: Any, intercept: bool, positive: bool = False, **fields: Any) -> Spec:
    """Defaults are left out, so that the spec prints short."""
    fields |= {"penalty": penalty} if penalty else {}
    fields |= {} if intercept else {"intercept": False}
    fields |= {"constraints": {"type": "bounds", "lower": 0}} if positive else {}
    return Spec(loss=loss, **fields)

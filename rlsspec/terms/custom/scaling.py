"""Rewriting a CVXPY expression so that its cones hold numbers near 1, whatever the data's units."""

import math
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.atom import Atom

from rlsspec.linalg.arrays import Array, Expression
from rlsspec.terms.custom.form import evaluator

# atom(s·x) = s·atom(x), for s > 0 and all arguments at once.
_DEGREE_ONE = {
    *("abs", "maximum", "minimum", "max", "min", "norm1", "norm_inf", "Pnorm", "PnormApprox", "sum_largest"),
    *("normNuc", "sigma_max", "lambda_max", "cummax", "GeoMean", "GeoMeanApprox", "kl_div", "rel_entr"),
}


def well_scaled(expression: Expression, typical: Array, unit: float) -> Expression:
    """An equal expression. `typical` is a value of its variable, and `unit` the size to assume of a part that is 0."""
    if not isinstance(expression, Atom) or not expression.variables():
        return expression
    parts = [well_scaled(part, typical, unit) for part in expression.args]
    kind = type(expression).__name__
    if kind in _DEGREE_ONE:
        size = max(_size(part, typical) for part in expression.args) or unit
        return size * expression.copy([part / size for part in parts])
    if kind in ("Power", "PowerApprox", "power", "huber", "QuadForm", "quad_over_lin", "dotsort"):
        size = _size(expression.args[0], typical) or unit
        if kind == "huber":
            return size**2 * cp.huber(parts[0] / size, expression.M.value / size)
        degree = float(expression.p.value) if hasattr(expression, "p") else 1 if kind == "dotsort" else 2
        if abs(degree * math.log10(size)) < 100:
            return size**degree * expression.copy([parts[0] / size, *parts[1:]])
    return expression.copy(parts)


def _size(part: Expression, typical: Array) -> float:
    with np.errstate(all="ignore"):
        value: Any = evaluator(part)(typical, None)
        size = float(abs(value).max())
    return size if math.isfinite(size) else 0.0

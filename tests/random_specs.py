"""Seeded random convex specs, each beside the same problem written by hand in CVXPY."""

from dataclasses import dataclass, field
from itertools import pairwise

import cvxpy as cp
import numpy as np
from reference import minimise, regression_data, spreads

import rlsspec as rs

# name: (fields, the kind of target, each row's loss)
LOSSES = {
    "squared": ({}, "real", lambda y, f: cp.square(y - f)),
    "half_squared": ({}, "real", lambda y, f: cp.square(y - f) / 2),
    "root_mean_squared": ({}, "real", None),
    "absolute": ({}, "real", lambda y, f: cp.abs(y - f)),
    "huber": ({"delta": 0.7}, "real", lambda y, f: cp.huber(y - f, 0.7) / 2),
    "quantile": ({"tau": 0.3}, "real", lambda y, f: cp.maximum(0.3 * (y - f), -0.7 * (y - f))),
    "epsilon_insensitive": ({"epsilon": 0.2}, "real", lambda y, f: cp.pos(cp.abs(y - f) - 0.2)),
    "hinge": ({}, "sign", lambda y, f: cp.pos(1 - cp.multiply(y, f))),
    "squared_hinge": ({}, "sign", lambda y, f: cp.square(cp.pos(1 - cp.multiply(y, f)))),
    "logistic": ({}, "sign", lambda y, f: cp.logistic(-cp.multiply(y, f))),
    "multinomial": (
        {},
        "class",
        lambda y, f: cp.log_sum_exp(f, axis=1, keepdims=True) - cp.sum(cp.multiply(y, f), axis=1, keepdims=True),
    ),
    "poisson": ({}, "count", lambda y, f: cp.exp(f) - cp.multiply(y, f) - y + y * np.log(np.maximum(y, 1))),
}


def _absolute_sum(z):
    return cp.sum(cp.abs(z))


def _penalties(rng, p, m, v, sd):
    """name: (fields, R as a function of the standardised coefficients). v are the factors; v[0] may be 0."""
    column, matrix, center = v[:, None], rng.normal(size=(p - 2, p)), rng.normal(size=p)
    initial, first = rng.uniform(0.3, 2, p), int(v[0] == 0)
    disjoint = [list(range(a, b)) for a, b in pairwise([first, 3, 4, p])]
    overlapping = [list(range(first, 4)), list(range(2, p)), [p - 1, 1]]
    edges = [(j, int(k)) for j in range(first, p) for k in rng.choice(range(first, p), 2) if j != k]
    weights = np.sort(rng.uniform(0.2, 2, p * m))[::-1]
    drops = weights - np.append(weights[1:], 0)

    def groups(sets):
        return {"groups": sets, "factors": 1.5}, lambda w: 1.5 * sum(cp.norm(w[g], "fro") for g in sets)

    def isotropic(w):
        pairs = [[w[k] - w[j] for k in (j + 2, j + 1) if k < p and (k != j + 1 or j % 2 == 0)] for j in range(p - 1)]
        return sum(cp.sum(cp.norm(cp.vstack(pair), 2, axis=0)) for pair in pairs)

    return {
        "lasso": ({"factors": v}, lambda w: _absolute_sum(cp.multiply(column, w))),
        "ridge": ({"factors": v}, lambda w: cp.sum(v @ cp.square(w))),
        "elastic_net": ({"factors": v, "l1_ratio": 0.6}, lambda w: cp.sum(v @ (0.6 * cp.abs(w) + 0.2 * cp.square(w)))),
        "tikhonov": (
            {"matrix": matrix, "center": center},
            lambda w: cp.sum_squares(matrix @ (w - (sd * center)[:, None])),
        ),
        "adaptive_lasso": ({"initial": initial, "power": 1}, lambda w: cp.sum((1 / (sd * initial)) @ cp.abs(w))),
        "group_lasso": groups(disjoint),
        "group_lasso overlapping": groups(overlapping),
        "tv": ({}, lambda w: _absolute_sum(w[1:] - w[:-1])),
        "tv trend": ({"order": 2}, lambda w: _absolute_sum(w[2:] - 2 * w[1:-1] + w[:-2])),
        "tv grid": ({"shape": [p // 2, 2]}, lambda w: _absolute_sum(w[2:] - w[:-2]) + _absolute_sum(w[1::2] - w[::2])),
        "tv isotropic": ({"shape": [p // 2, 2], "isotropic": True}, isotropic),
        "tv graph": (
            {"edges": sorted(set(map(tuple, map(sorted, edges))))},
            lambda w: sum(_absolute_sum(w[j] - w[k]) for j, k in set(map(tuple, map(sorted, edges)))),
        ),
        "generalized_lasso": ({"matrix": matrix}, lambda w: _absolute_sum(matrix @ w)),
        "slope": (
            {"weights": weights},
            lambda w: sum(d * cp.sum_largest(cp.abs(w), k + 1) for k, d in enumerate(drops)),
        ),
        "nuclear": ({}, cp.normNuc),
    }


def _constraints(rng, p):
    """name: (fields, constraints on the coefficients w and their standardised form t). All admit w = 0."""
    lower, upper, matrix = rng.choice([0, -0.3, -np.inf], p), rng.choice([0.4, np.inf], p), rng.normal(size=(3, p))
    low, high = np.isfinite(lower), np.isfinite(upper)
    limits = {"matrix": matrix, "lower": [0, -np.inf, -0.2], "upper": [0, 0.1, 0.3]}
    return {
        "bounds": (
            {"lower": lower, "upper": upper},
            lambda w, t: (
                [w[j] >= lower[j] for j in np.flatnonzero(low)] + [w[j] <= upper[j] for j in np.flatnonzero(high)]
            ),
        ),
        "linear": (
            limits,
            lambda w, t: [matrix[0] @ w == 0, matrix[1] @ w <= 0.1, matrix[2] @ w >= -0.2, matrix[2] @ w <= 0.3],
        ),
        "monotone": ({}, lambda w, t: [w[1:] >= w[:-1]]),
        "l1_ball": ({"radius": 0.8}, lambda w, t: [_absolute_sum(t) <= 0.8]),
        "l2_ball": ({"radius": 0.5}, lambda w, t: [cp.norm(t, "fro") <= 0.5]),
    }


PENALTIES = list(_penalties(np.random.default_rng(0), 6, 1, np.ones(6), np.ones(6)))
CONSTRAINTS = list(_constraints(np.random.default_rng(0), 6))


@dataclass
class Case:
    spec: rs.Spec
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    objective: cp.Expression = field(repr=False)
    constraints: list = field(repr=False)
    variables: tuple = field(repr=False)

    def optimum(self):
        return minimise(self.objective, self.constraints)

    def fit(self, X=None, **keywords):
        return rs.fit(self.spec, self.X if X is None else X, self.y, self.weights, self.offset, **keywords)

    def evaluate(self, fit):
        """The hand-written objective at a fit's coefficients, and the worst violation of a constraint."""
        w, b = self.variables
        w.value, b.value = fit.coef.reshape(w.shape), np.reshape(fit.intercept, b.shape)
        return self.objective.value, max((np.max(c.violation()) for c in self.constraints), default=0)


def _targets(rng, kind, signal):
    """What the user passes, and the matrix that the hand-written loss takes."""
    score = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    if kind == "sign":
        y = np.where(score + 2 * rng.normal(size=score.shape) > 0, 1.0, -1.0)
    elif kind == "class":
        labels = np.digitize(score + 2 * rng.normal(size=score.shape), [-0.9, 0.9])
        labels[:3] = 0, 1, 2
        return labels, np.eye(3)[labels]
    else:
        y = signal if kind == "real" else rng.poisson(np.exp(score / 2 + 0.5)).astype(float)
    return y, y.reshape(len(y), -1)


def make_case(seed, loss, penalties, constraints=(), weighted=False, standardize=False, free_column=False, **options):
    rng = np.random.default_rng(seed)
    fields, kind, row_loss = LOSSES[loss]
    n, p = options.get("shape", (60, 6))
    intercept = options.get("intercept", True)
    X, signal = regression_data(seed, n, p, options.get("targets") if kind == "real" else None)
    y, coded = _targets(rng, kind, signal)
    m = coded.shape[1]
    weights = np.r_[1, 1, 1, rng.choice([0, 0.5, 1, 1, 3], n - 3)] if weighted else None
    offset = 0.3 * rng.normal(size=n) if options.get("offset") else None
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    sd = spreads(X, weights, intercept) if standardize else np.ones(p)

    w, b = cp.Variable((p, m)), cp.Variable((1, m))
    standardised = np.diag(sd) @ w
    f = X @ w + np.ones((n, 1)) @ b + (0 if offset is None else np.tile(offset[:, None], m))
    if row_loss is None:
        objective = cp.sum(cp.norm(np.diag(np.sqrt(shares)) @ (coded - f), 2, axis=0))
    else:
        objective = cp.sum(shares[shares > 0] @ row_loss(coded[shares > 0], f[shares > 0]))
    factors = np.r_[float(not free_column), rng.uniform(0.5, 2, p - 1)]
    terms, limits, required = [], [], [] if intercept else [b == 0]
    for name in penalties:
        given, formula = _penalties(rng, p, m, factors, sd)[name]
        lam = 10 ** rng.uniform(-2.3, -0.8)
        terms.append({"type": name.split()[0], "lambda": lam, **given})
        objective += lam * formula(standardised)
    for name in constraints:
        given, formula = _constraints(rng, p)[name]
        limits.append({"type": name, **given})
        required += formula(w, standardised)
    spec = rs.Spec({"type": loss, **fields}, terms, limits, standardize=standardize, intercept=intercept)
    return Case(spec, X, y, weights, offset, objective, required, (w, b))


def random_case(seed):
    rng = np.random.default_rng([seed, 1])
    penalties = list(rng.choice(PENALTIES, rng.choice([0, 1, 1, 1, 2, 2]), replace=False))
    constraints = list(rng.choice(CONSTRAINTS, rng.choice([0, 0, 0, 1, 1, 2]), replace=False))
    weighted, standardize, free_column, offset, no_intercept, several, wide = rng.random(7) < [
        0.4,
        0.4,
        0.3,
        0.2,
        0.2,
        0.2,
        0.3,
    ]
    coercive = {"lasso", "ridge", "elastic_net", "adaptive_lasso", "nuclear", "group_lasso"} & set(penalties)
    return make_case(
        *(seed, str(rng.choice(list(LOSSES))), penalties, constraints, weighted, bool(standardize), free_column),
        offset=offset,
        intercept=not no_intercept,
        targets=2 if several else None,
        shape=(20, 24) if wide and coercive and not free_column else (60, 6),
    )

"""Smooth losses written out in CVXPY, and data for them."""

import cvxpy as cp
import numpy as np
from reference import minimise, regression_data

LOSSES = ["half_squared", "logistic", "poisson", "huber", "squared_hinge", "multinomial"]
DELTA = 0.3


def loss_term(name):
    return {"type": "huber", "delta": DELTA} if name == "huber" else name


def draw(name, seed, n=60, p=12, **options):
    X, y = regression_data(seed, n, p, **options)
    rng, score = np.random.default_rng(seed), (y - y.mean(axis=0)) / y.std(axis=0)
    if name == "poisson":
        return X, rng.poisson(np.exp(score + 0.5)).astype(float)
    if name in ("half_squared", "huber"):
        return X, y
    return X, np.digitize(score + 0.5 * rng.standard_normal(n), [-0.5, 0.5] if name == "multinomial" else [0.2])


def optimum(name, X, y, penalty, weights=None, offset=0, intercept=True, constraints=lambda w: []):
    y = np.eye(3)[y] if name == "multinomial" else y.reshape(len(y), -1)
    s = np.ones(len(y)) if weights is None else weights
    w, b = cp.Variable((X.shape[1], y.shape[1])), cp.Variable((1, y.shape[1]))
    f = X @ w + intercept * np.ones((len(y), 1)) @ b + np.reshape(offset, (-1, 1))
    rows = {
        "half_squared": lambda: cp.square(y - f) / 2,
        "huber": lambda: cp.huber(y - f, DELTA) / 2,
        "logistic": lambda: cp.logistic(cp.multiply(1 - 2 * y, f)),
        "squared_hinge": lambda: cp.square(cp.pos(1 + cp.multiply(1 - 2 * y, f))),
        "poisson": lambda: cp.exp(f) - cp.multiply(y, f) - y + y * np.log(np.maximum(y, 1e-300)),
        "multinomial": lambda: cp.log_sum_exp(f, axis=1) - cp.sum(cp.multiply(y, f), axis=1),
    }[name]()
    return minimise(cp.sum(s / s.sum() @ rows) + penalty(w), constraints(w)), w.value


def l1(w):
    return cp.sum(cp.abs(w))


def group_norms(w, groups):
    return sum(np.sqrt(len(group) * w.shape[1]) * cp.norm(w[group], "fro") for group in groups)

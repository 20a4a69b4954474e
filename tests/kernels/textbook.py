"""Kernels, graphs and objectives, written densely from their definitions."""

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist


def sample(rows=40, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 0] * X[:, -1] / 2 + 0.3 * rng.standard_normal(rows) + 0.5


def unlabelled(y, labels):
    y = np.array(y, dtype=float)
    y[labels:] = np.nan
    return y


def gaussian(A, B, gamma=0.5):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def graph(X, neighbors=10, weights="binary", gamma=None):
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    joined = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(joined, np.argsort(distances, axis=1, kind="stable")[:, :neighbors], True, axis=1)
    return (joined | joined.T) * (np.exp(-gamma * distances) if weights == "heat" else 1.0)


def laplacian(W, normalized=False, power=1):
    degrees = W.sum(axis=1)
    L = np.eye(len(W)) - W / np.sqrt(np.outer(degrees, degrees)) if normalized else np.diag(degrees) - W
    return np.linalg.matrix_power(L, power) / len(W) ** 2


def root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0))


def laprls(K, y, lam, Q=0.0, weights=None, intercept=True):
    """w and b that minimise the weighted mean of (y − Kw − b)², plus lam·wᵀKw + fᵀQf."""
    n = len(K)
    s = np.where(np.isnan(y.reshape(n, -1)[:, 0]), 0.0, 1.0 if weights is None else weights)
    s, y = s / s.sum(), np.nan_to_num(y)
    system = s[:, None] * K + lam * np.eye(n) + np.dot(Q, K)
    if not intercept:
        return np.linalg.solve(system, (s * y.T).T), 0.0
    bordered = np.block([[system, s[:, None]], [s @ K, 1.0]])
    answer = np.linalg.solve(bordered, np.concatenate([(s * y.T).T, [s @ y]]))
    return answer[:-1], answer[-1]


LOSSES = {
    "squared": lambda y, f: (y - f) ** 2,
    "huber": lambda y, f: cp.huber(y - f, 1.0) / 2,
    "absolute": lambda y, f: cp.abs(y - f),
    "hinge": lambda y, f: cp.pos(1 - cp.multiply(y, f)),
    "squared_hinge": lambda y, f: cp.pos(1 - cp.multiply(y, f)) ** 2,
    "logistic": lambda y, f: cp.logistic(-cp.multiply(y, f)),
    "poisson": lambda y, f: cp.exp(f) - cp.multiply(y, f) - y + y * np.log(np.maximum(y, 1)),
}


def target_for(loss, y):
    if loss == "poisson":
        return np.round(np.exp(y))
    return np.sign(y - 0.5) if loss in ("hinge", "squared_hinge", "logistic") else y


def minimum(features, y, loss, penalty, Q=None, intercept=True):
    """The least mean loss of features·z + b, plus penalty(z) and fᵀQf; and f + b there."""
    z, b, known = cp.Variable(features.shape[1]), cp.Variable() if intercept else cp.Constant(0), ~np.isnan(y)
    objective = cp.sum(LOSSES[loss](y[known], features[known] @ z + b)) / known.sum() + penalty(z)
    if Q is not None:
        objective += cp.sum_squares(root(Q).T @ features @ z)
    value = cp.Problem(cp.Minimize(objective)).solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    return value, features @ z.value + b.value

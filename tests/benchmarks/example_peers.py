"""For each spec in specs/, what a person would otherwise run: a library's own fit, or else hand-written CVXPY."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from sklearn.svm import SVC, SVR


def standardised(X):
    return ((X - X.mean()) / X.std(ddof=0)).to_numpy(float)


def linear(X, targets=()):
    w = cp.Variable((X.shape[1], *targets))
    return w, X @ w + np.ones((len(X), 1)) @ cp.Variable((1, *targets))


def expression(X, y):
    w, f = linear(standardised(X))
    formula = cp.norm1(w[4:]) + 0.1 * cp.sum_squares(w[:4]) + 2 * cp.abs(w[2] - w[3])
    return cp.sum_squares(y - f) / (2 * len(y)) + 0.5 * formula, []


def group_lasso_categoricals(X, y):
    dummies = pd.get_dummies(X, prefix_sep="=", dtype=float)
    w, f = linear(standardised(dummies))
    groups = [np.flatnonzero(dummies.columns.str.split("=").str[0] == name) for name in X]
    return cp.sum_squares(y - f) / (2 * len(y)) + 10 * sum(len(g) ** 0.5 * cp.norm(w[g]) for g in groups), []


def nile_change_points(_, y):
    w = cp.Variable(len(y))
    return cp.sum_squares(y - w) / (2 * len(y)) + 10 * cp.tv(w), []


def trend_filtering(_, y):
    w, seen = cp.Variable(len(y)), np.flatnonzero(~np.isnan(y))
    return cp.sum_squares(y[seen] - w[seen]) / (2 * len(seen)) + cp.norm1(cp.diff(w, 2)), []


def image_denoising(_, y):
    w = cp.Variable((round(len(y) ** 0.5),) * 2)
    return cp.sum_squares(y.reshape(w.shape) - w) / 2 + 20 * sum(cp.sum(cp.abs(cp.diff(w, axis=a))) for a in (0, 1)), []


def basis_pursuit(X, y):
    w = cp.Variable(X.shape[1])
    return cp.norm1(w), [X.to_numpy() @ w == y]


def low_rank_targets(X, y):
    w, f = linear(X.to_numpy(), y.shape[1:])
    return cp.sum_squares(y - f) / (2 * len(y)) + 0.4 * cp.normNuc(w), []


def laplacian(X, neighbors, heat=False):
    lengths = kneighbors_graph(X, neighbors, mode="distance")
    lengths.data = np.exp(-(lengths.data**2) / np.mean(lengths.data**2)) if heat else np.ones(lengths.nnz)
    weights = lengths.maximum(lengths.T).toarray()
    return np.diag(weights.sum(axis=1)) - weights


def labelled(y):
    rows = np.flatnonzero(~pd.isna(y))
    return rows, np.where(y[rows] == y[rows[0]], 1.0, -1.0)


def laprls(X, y):
    K, (rows, signs) = rbf_kernel(X, gamma=2), labelled(y)
    system, target = 1e-4 * np.eye(len(K)) + 1e4 / len(K) ** 2 * laplacian(X, 8) @ K, np.zeros(len(K))
    system[rows] += K[rows] / len(rows)
    target[rows] = signs / len(rows)
    return np.linalg.solve(system, target)


def two_moons_lapsvm(X, y):
    K, (rows, signs) = rbf_kernel(X, gamma=4), labelled(y)
    system = 2e-3 * np.eye(len(K)) + 2e4 / len(K) ** 2 * laplacian(X, 6, heat=True) @ K
    folded = K[rows] @ np.linalg.solve(system, np.eye(len(K))[:, rows])
    return SVC(C=1 / len(rows), kernel="precomputed", tol=1e-6).fit(folded, signs)


def two_moons_svm(X, y):
    rows, signs = labelled(y)
    return SVC(C=500 / len(rows), gamma=4, tol=1e-6).fit(X.iloc[rows], signs)


def best_subset(X, y):
    centred = standardised(X)
    return min(np.linalg.lstsq(centred[:, pair], y - y.mean())[1] for pair in combinations(range(X.shape[1]), 2))


def sparse_logistic(X, y):
    return LogisticRegression(alpha=len(y) / 50, l1_ratio=1, tol=1e-6).fit(standardised(X), y)


BY_HAND = {
    formula.__name__: formula
    for formula in (
        *(expression, group_lasso_categoricals, nile_change_points),
        *(trend_filtering, image_denoising, basis_pursuit, low_rank_targets),
    )
}
LIBRARIES = {
    "best_subset": ("every pair, in NumPy", best_subset),
    "diabetes_cv": ("`LassoCV`", lambda X, y: LassoCV(cv=10, tol=5e-7).fit(standardised(X), y)),
    "diabetes_lasso": ("`Lasso`", lambda X, y: Lasso(0.5, tol=5e-7).fit(standardised(X), y)),
    "laprls": ("the dense formula", laprls),
    "phone_location": (
        "`KernelRidge`",
        lambda X, y: KernelRidge(3e-4 * len(y), kernel="rbf", gamma=0.05).fit(standardised(X), y),
    ),
    "sparse_logistic": ("LogisticRegression", sparse_logistic),
    "svr": ("`SVR`", lambda X, y: SVR(gamma=0.1, tol=1e-6).fit(X, y)),
    "two_moons_lapsvm": ("the dense formula and `SVC`", two_moons_lapsvm),
    "two_moons_svm": ("`SVC`", two_moons_svm),
}

"""Gaussian kernel models: ridge, the SVM, and their semi-supervised forms beside the textbook formulas."""

from functools import partial

import numpy as np
import ours
from judges.kernel import judge, nearest, squared_distances
from row import Answer, Data, Peer, Row, Target, ladder
from synthetic import noisy, scaled

DIMENSIONS = 20


def make_supervised(seed, scale, *, n, loss):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((scaled(n, scale), DIMENSIONS))
    y = noisy(rng, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + X[:, 3:].sum(axis=1) / 4)
    hinge = loss == "hinge"
    lam = 1 / ((2 if hinge else 1) * len(y))  # C = 1, alpha = 1
    y = np.sign(y) if hinge else y
    return Data(X=X, y=y, loss=loss, lam=lam, gamma=1 / DIMENSIONS, intercept=hinge, graph_weight=0.0)


def make_manifold(seed, scale, *, loss):
    """Two noisy moons turned into 20 dimensions, with 100 labels."""
    rng = np.random.default_rng(seed)
    n = scaled(5_000, scale, least=200)
    y, angle = rng.choice([-1.0, 1.0], n), rng.uniform(0, np.pi, n)
    moons = y[:, None] * np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25])
    plane = np.linalg.qr(rng.standard_normal((DIMENSIONS, 2)))[0]
    X = moons @ plane.T + 0.1 * rng.standard_normal((n, DIMENSIONS))
    y[100:] = np.nan
    return Data(X=X, y=y, loss=loss, lam=1e-4, gamma=1.0, intercept=False, graph_weight=100.0, neighbors=10)


def fit(data):
    penalty = [ours.term("ridge", data.lam)]
    if data.graph_weight:
        penalty.append(ours.term("laplacian", data.graph_weight, neighbors=data.neighbors))
    model = {"type": "kernel", "kernel": "gaussian", "gamma": data.gamma}
    spec = {"model": model, "loss": data.loss, "intercept": data.intercept, "penalty": penalty}
    return ours.fit(spec, data.X, data.y)


def kernel_ridge(data, _):
    from sklearn.kernel_ridge import KernelRidge

    model = KernelRidge(alpha=len(data.y) * data.lam, kernel="rbf", gamma=data.gamma).fit(data.X, data.y)
    return lambda: Answer(model.dual_coef_)


def svc(data, tol):
    from sklearn.svm import SVC

    n = len(data.y)
    model = SVC(C=1 / (2 * n * data.lam), gamma=data.gamma, tol=tol, cache_size=1000).fit(data.X, data.y)
    return lambda: Answer(np.bincount(model.support_, model.dual_coef_[0], n), model.intercept_[0])


def textbook_system(data):
    """The labelled rows, K, and lambda·I + c·LK, all dense."""
    distances = squared_distances(data.X, data.X)
    n = len(distances)
    W = np.zeros((n, n))
    np.put_along_axis(W, nearest(distances, data.neighbors), 1, axis=1)
    W = np.maximum(W, W.T)
    K = np.exp(-data.gamma * distances)
    system = data.graph_weight / n**2 * (np.diag(W.sum(axis=1)) - W) @ K
    system[np.diag_indices(n)] += data.lam
    return np.flatnonzero(~np.isnan(data.y)), K, system


def textbook_laprls(data, _):
    labelled, K, system = textbook_system(data)
    system[labelled] += K[labelled] / len(labelled)
    w = np.linalg.solve(system, np.nan_to_num(data.y) / len(labelled))
    return lambda: Answer(w)


def textbook_lapsvm(data, _):
    labelled, K, system = textbook_system(data)
    count = len(labelled)
    signs = np.zeros((len(K), count))
    signs[labelled, np.arange(count)] = data.y[labelled]
    expansion = np.linalg.solve(system, signs / 2)
    Q = data.y[labelled, None] * K[labelled] @ expansion
    beta = np.zeros(count)
    for _sweep in range(10_000):
        for i in range(count):
            beta[i] = min(max(beta[i] + (1 - Q[i] @ beta) / Q[i, i], 0), 1 / count)
        slack = 1 - Q @ beta
        if np.maximum(slack, 0).mean() - beta @ slack < 5e-7:
            break
    return lambda: Answer(expansion @ beta)


def row(name, title, make, peer, ratio):
    return Row(name, title, make, fit, judge, loose=peer, tight=peer, targets=(Target("tight", ratio),))


ROWS = [
    row(
        "kernel-ridge",
        "Kernel ridge n = 5,000, d = 20",
        partial(make_supervised, n=5_000, loss="squared"),
        Peer("KernelRidge", "scikit-learn", kernel_ridge, order="C"),
        2,
    ),
    row(
        "kernel-svm",
        "Gaussian SVM n = 8,000, d = 20, C = 1",
        partial(make_supervised, n=8_000, loss="hinge"),
        Peer("SVC", "scikit-learn", svc, ladder(1, 7), order="C"),
        2,
    ),
    row(
        "laprls",
        "LapRLS, 5,000 rows, 100 labels",
        partial(make_manifold, loss="squared"),
        Peer("dense formulas", "numpy", textbook_laprls, order="C"),
        3,
    ),
    row(
        "lapsvm",
        "LapSVM, 5,000 rows, 100 labels",
        partial(make_manifold, loss="hinge"),
        Peer("dense formulas", "numpy", textbook_lapsvm, order="C"),
        3,
    ),
]

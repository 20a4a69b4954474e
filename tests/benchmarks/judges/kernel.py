"""Gaussian kernel models under `squared` or `hinge`, with a ridge and perhaps a neighbour graph."""

import numpy as np


def squared_distances(A, B):
    return (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T


def distance_blocks(X):
    return (squared_distances(X[start : start + 500], X) for start in range(0, len(X), 500))


def kernel_times(data, vector):
    return np.concatenate([np.exp(-data.gamma * block) @ vector for block in distance_blocks(data.X)])


def nearest(distances, count):
    """Each row's neighbours. The very nearest point is the row itself."""
    return np.argpartition(distances, (0, count), axis=1)[:, 1 : count + 1]


def laplacian_times(data, f):
    neighbors = np.vstack([nearest(block, data.neighbors) for block in distance_blocks(data.X)])
    pairs = np.column_stack([np.repeat(np.arange(len(f)), data.neighbors), neighbors.ravel()])
    i, j = np.unique(np.sort(pairs, axis=1), axis=0).T
    return np.bincount(i, f[i] - f[j], len(f)) - np.bincount(j, f[i] - f[j], len(f))


def hinge_duals(guess, y, balanced):
    beta = np.clip(guess, 0, 1 / len(y))
    if balanced:
        sides = [y > 0, y < 0]
        lighter = min(beta[side].sum() for side in sides)
        for side in sides:
            beta[side] *= lighter / max(beta[side].sum(), np.finfo(float).tiny)
    return beta


def judge(data, answer):
    labelled = ~np.isnan(data.y)
    y, w = data.y[labelled], np.ravel(answer.coef)
    f = kernel_times(data, w)
    smoothing = data.graph_weight / len(f) ** 2 * laplacian_times(data, f) if data.graph_weight else np.zeros(len(f))
    fitted = f[labelled] + (answer.intercept if data.intercept else 0)
    u = -2 * (data.lam * w + smoothing)[labelled]  # the loss's dual, if w is stationary
    if data.loss == "hinge":
        u = -y * hinge_duals(-y * u, y, data.intercept)
        loss, conjugate, null = np.maximum(0, 1 - y * fitted).mean(), u @ y, 1.0
    else:
        loss, conjugate, null = np.mean((y - fitted) ** 2), u @ y + len(y) * u @ u / 4, np.mean(y**2)
    v = 2 * smoothing
    v[labelled] += u
    objective = loss + data.lam * w @ f + f @ smoothing
    lower = -conjugate - f @ smoothing - v @ kernel_times(data, v) / (4 * data.lam)
    return objective / null, lower / null

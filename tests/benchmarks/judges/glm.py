"""Lasso and group lasso paths for losses of the form A(f) − y·f + c(y), and MCP paths.

Arrays are (lambdas, rows, targets). Only the Gaussian family may have an intercept.
"""

from collections import namedtuple

import numpy as np


def x_log_x(x):
    return x * np.log(np.where(x > 0, x, 1))


def log_sum_exp(f):
    return np.logaddexp.reduce(f, axis=-1, keepdims=True)


Family = namedtuple("Family", "cumulant mean conjugate constant")
FAMILIES = {
    "half_squared": Family(lambda f: f**2 / 2, lambda f: f, lambda q: q**2 / 2, lambda y: y**2 / 2),
    "logistic": Family(
        lambda f: np.logaddexp(0, f),
        lambda f: (1 + np.tanh(f / 2)) / 2,
        lambda q: x_log_x(q) + x_log_x(1 - q),
        np.zeros_like,
    ),
    "multinomial": Family(log_sum_exp, lambda f: np.exp(f - log_sum_exp(f)), x_log_x, np.zeros_like),
    "poisson": Family(np.exp, np.exp, lambda q: x_log_x(q) - q, lambda y: x_log_x(y) - y),
}


def times(matrix, stack):
    """matrix @ each slice of the stack, in one product."""
    count, size, targets = stack.shape
    product = matrix @ stack.transpose(1, 0, 2).reshape(size, -1)
    return product.reshape(-1, count, targets).transpose(1, 0, 2)


def response(data):
    return np.eye(data.y.max() + 1)[data.y] if data.loss == "multinomial" else data.y[:, None]


def column_scales(data):
    if not data.standardize:
        return 1.0
    X = data.X
    variance = np.asarray(X.power(2).mean(0) - np.square(X.mean(0))) if hasattr(X, "indptr") else X.var(0)
    return np.sqrt(np.where(variance > 0, variance, 1)).reshape(-1, 1)


def group_norms(data, stack):
    if data.group == 1:
        return np.abs(stack).reshape(len(stack), -1)
    return np.linalg.norm(stack.reshape(len(stack), -1, data.group), axis=2)


def dual_norm(data, residual):
    correlation = times(data.X.T, residual) / (len(data.y) * column_scales(data))
    return group_norms(data, correlation).max(axis=1) / np.sqrt(data.group)


def null_predictor(data):
    return np.full((1, *response(data).shape), data.y.mean() if data.intercept else 0.0)


def lambda_max(data):
    return dual_norm(data, response(data) - FAMILIES[data.loss].mean(null_predictor(data)))[0]


def mean_loss(data, f):
    family, y = FAMILIES[data.loss], response(data)
    return (family.cumulant(f).sum(axis=(1, 2)) + (family.constant(y) - y * f).sum(axis=(1, 2))) / len(y)


def judge_path(data, answer, lambdas=None):
    lambdas = data.lambdas if lambdas is None else lambdas
    family, y = FAMILIES[data.loss], response(data)
    w = np.reshape(answer.coef, (len(lambdas), data.X.shape[1], y.shape[1]))
    f = times(data.X, w) + (np.reshape(answer.intercept, (-1, 1, 1)) if data.intercept else 0)
    penalty = np.sqrt(data.group) * group_norms(data, w * column_scales(data)).sum(axis=1)
    objective = mean_loss(data, f) + lambdas * penalty
    residual = y - family.mean(f)
    if data.intercept:
        residual -= residual.mean(axis=1, keepdims=True)
    shrink = lambdas / np.maximum(dual_norm(data, residual), lambdas)
    lower = (family.constant(y) - family.conjugate(y - shrink[:, None, None] * residual)).sum(axis=(1, 2)) / len(y)
    null = mean_loss(data, null_predictor(data))
    return objective / null, lower / null


def judge_selected(data, answer):
    """A whole path, or the one fit at the chosen lambda with NaN at the others."""
    if np.ndim(answer.coef) == 2:
        return judge_path(data, answer)
    position = np.argmin(np.abs(data.lambdas - answer.chosen))
    scores = np.full((2, len(data.lambdas)), np.nan)
    scores[:, [position]] = judge_path(data, answer, data.lambdas[[position]])
    return scores


def judge_mcp(data, answer, gamma):
    """The path's mean objective. No bound exists, so the gap is the worst first-order change in the objective
    that the stationarity residual allows over a step of the size of w."""
    w, lam = answer.coef, data.lambdas[:, None]
    residual = data.y - w @ data.X.T
    size = np.minimum(np.abs(w), gamma * lam)
    objective = np.mean(residual**2, axis=1) / 2 + (lam * size - size**2 / (2 * gamma)).sum(axis=1)
    pull, slope = residual @ data.X / len(data.y), lam - size / gamma
    violation = np.where(w == 0, np.maximum(np.abs(pull) - lam, 0), np.abs(pull - slope * np.sign(w)))
    null = np.mean(data.y**2) / 2
    gap = np.max(violation.max(axis=1) * np.maximum(np.linalg.norm(w, axis=1), np.sqrt(null)))
    return objective.mean() / null, (objective.mean() - gap) / null

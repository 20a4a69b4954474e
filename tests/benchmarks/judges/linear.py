"""Linear models with a ridge and no intercept: leave-one-out, the SVM, and l0."""

import numpy as np


def judge_leave_one_out(data, answer):
    """The chosen lambda's leave-one-out error plus the fit's excess objective, against the grid's least error."""
    X, y, n = data.X, data.y, len(data.y)
    spectrum, basis = np.linalg.eigh(X.T @ X)
    rotated = X @ basis
    inverse = 1 / (spectrum[:, None] + n * data.lambdas)
    exact = inverse * (y @ rotated)[:, None]
    errors = np.mean(((y[:, None] - rotated @ exact) / (1 - rotated**2 @ inverse)) ** 2, axis=0)
    position = np.argmin(np.abs(data.lambdas - answer.chosen))
    excess = np.sum((answer.coef @ basis - exact[:, position]) ** 2 / inverse[:, position]) / n
    return np.array([errors[position] + excess, errors.min()]) / np.mean(y**2)


def judge_svm(data, answer):
    w = np.ravel(answer.coef)
    return np.maximum(0, 1 - data.y * (data.X @ w)).mean() + data.lam * w @ w, data.bound


def svm_bound(data):
    """The dual value at the end of Newton's method on ever less smoothed hinges. Any duals in [0, 1] give a bound."""
    Z, lam = data.y[:, None] * data.X, data.lam
    n, p = Z.shape
    w, best = np.zeros(p), 0.0
    for width in np.geomspace(1, 1e-7, 15):
        for _ in range(50):
            slack = 1 - Z @ w
            duals = np.clip(slack / width, 0, 1)
            pull = duals @ Z / n
            best = max(best, duals.mean() - pull @ pull / (4 * lam))
            curved, descent = Z[(slack > 0) & (slack < width)], pull - 2 * lam * w
            if descent @ descent / (4 * lam) < 1e-11:
                break
            step = np.linalg.solve(curved.T @ curved / (n * width) + 2 * lam * np.eye(p), descent)
            change, length = Z @ step, 1.0
            while length > 1e-12:
                slope = 2 * lam * (w + length * step) @ step
                if slope - np.clip((slack - length * change) / width, 0, 1) @ change / n <= 1e-3 * descent @ step:
                    break
                length /= 2
            w = w + length * step
    return float(best)


def judge_subset(data, answer):
    """Only a search can bound l0: a contender's word that it finished is taken, then held against the others."""
    w = answer.coef
    total = np.sum((data.y - data.X @ w) ** 2) / 2 + data.l0 * np.count_nonzero(w) + data.l2 * w @ w
    objective = total / (data.y @ data.y / 2) if np.abs(w).max() <= data.limit * (1 + 1e-9) else np.inf
    return objective, objective if answer.status == "optimal" else -np.inf

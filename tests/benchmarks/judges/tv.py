"""Total variation under `half_squared`: denoising of chains and grids, and the fused lasso."""

import numpy as np


def variation(w):
    return sum(np.abs(np.diff(w, axis=axis)).sum() for axis in range(w.ndim))


def difference_adjoint(duals):
    return -sum(np.diff(u, axis=axis, prepend=0, append=0) for axis, u in enumerate(duals))


def dual_value(y, residual):
    return np.sum(residual * (2 * y - residual)) / np.sum(y**2)


def denoising_objective(data, w):
    return (np.sum((data.y - w) ** 2) + 2 * data.strength * variation(w)) / np.sum(data.y**2)


def judge_chain(data, answer):
    duals = np.clip(np.cumsum(answer.coef - data.y)[:-1], -data.strength, data.strength)
    return denoising_objective(data, answer.coef), dual_value(data.y, difference_adjoint([duals]))


def judge_grid(data, answer):
    return denoising_objective(data, np.reshape(answer.coef, data.y.shape)), data.bound


def grid_bound(data):
    """Accelerated projected gradient on the dual, every iterate of which gives a bound."""
    duals = ahead = [np.zeros_like(np.diff(data.y, axis=axis)) for axis in (0, 1)]
    for step in range(20_000):
        w = data.y - difference_adjoint(ahead)
        moved = [np.clip(u + np.diff(w, axis=axis) / 8, -data.strength, data.strength) for axis, u in enumerate(ahead)]
        ahead = [new + step / (step + 4) * (new - old) for new, old in zip(moved, duals, strict=True)]
        duals = moved
        if step % 100 == 0:
            residual = difference_adjoint(duals)
            lower = dual_value(data.y, residual)
            if denoising_objective(data, data.y - residual) - lower < 2e-8:
                break
    return float(lower)


def splits(correlation, lasso, fusion):
    """Whether correlation = a + Dᵀb for some |a| ≤ lasso and |b| ≤ fusion: carry the interval that b can lie in."""
    low = high = 0.0
    for value in correlation:
        low, high = max(low, -fusion), min(high, fusion)
        if low > high:
            return False
        low, high = low + value - lasso, high + value + lasso
    return low <= 0 <= high


def judge_fused(data, answer):
    w, y = answer.coef, data.y
    residual = y - data.X @ w
    correlation = residual @ data.X / len(y)
    fits, fails = 0.0, 1.0
    for _ in range(50):
        middle = (fits + fails) / 2
        fits, fails = (middle, fails) if splits(middle * correlation, data.lam, data.lam) else (fits, middle)
    objective = np.mean(residual**2) + 2 * data.lam * (np.abs(w).sum() + variation(w))
    return objective / np.mean(y**2), dual_value(y, fits * residual)

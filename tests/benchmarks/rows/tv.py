"""Total variation. `strength` is n·lambda, the weight against a summed loss."""

import numpy as np
import ours
from judges.tv import grid_bound, judge_chain, judge_fused, judge_grid
from row import Answer, Data, Peer, Row, Target, ladder
from synthetic import correlated_features, noisy, scaled


def steps(rng, size, count):
    return rng.standard_normal(count)[np.sort(rng.integers(count, size=size))]


def make_chain(seed, scale):
    rng = np.random.default_rng(seed)
    n = scaled(10**6, scale, least=2_000)
    return Data(y=noisy(rng, steps(rng, n, n // 1_000)), strength=5.0)


def make_grid(seed, scale):
    rng = np.random.default_rng(seed)
    side = scaled(256, scale)
    image = np.zeros((side, side))
    for (top, bottom), (left, right) in np.sort(rng.integers(side, size=(20, 2, 2))):
        image[top:bottom, left:right] += rng.standard_normal()
    return Data(y=noisy(rng, image / image.std()), strength=0.3)


def make_fused(seed, scale):
    rng = np.random.default_rng(seed)
    X = correlated_features(rng, scaled(300, scale), scaled(1_000, scale, least=100))
    w = np.zeros((X.shape[1] // 10, 10))
    w[rng.choice(len(w), 5, replace=False)] = rng.standard_normal((5, 1))
    y = noisy(rng, X[:, : w.size] @ w.ravel())
    y /= y.std()
    return Data(X=X, y=y, lam=float(np.abs(y @ X).max()) / len(y) / 20)


def denoise(data, fields, **options):
    penalty = ours.term("tv", data.strength / data.y.size, **fields)
    return ours.fit({"model": "signal", "loss": "half_squared", "penalty": penalty}, None, data.y.ravel(), **options)


def fit_chain(data):
    return denoise(data, {})


def fit_grid(data):
    return denoise(data, {"shape": list(data.y.shape)}, tolerance=1e-6)


def fit_fused(data):
    penalty = [ours.term("lasso", data.lam), ours.term("tv", data.lam)]
    return ours.fit({"loss": "half_squared", "intercept": False, "penalty": penalty}, data.X, data.y)


def prox_tv_chain(data, _):
    from prox_tv import tv1_1d

    w = tv1_1d(data.y, data.strength)
    return lambda: Answer(w)


def prox_tv_grid(data, iterations):
    from prox_tv import tv1_2d

    w = tv1_2d(data.y, data.strength, method="dr", max_iters=iterations, n_threads=2)
    return lambda: Answer(w)


def solve_with_clarabel(objective, w, tol):
    import cvxpy as cp

    cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
    return lambda: Answer(w.value)


def clarabel_grid(data, tol):
    import cvxpy as cp

    w = cp.Variable(data.y.shape)
    variation = sum(cp.sum(cp.abs(cp.diff(w, axis=axis))) for axis in (0, 1))
    return solve_with_clarabel(cp.sum_squares(data.y - w) / 2 + data.strength * variation, w, tol)


def clarabel_fused(data, tol):
    import cvxpy as cp

    w = cp.Variable(data.X.shape[1])
    loss = cp.sum_squares(data.y - data.X @ w) / (2 * len(data.y))
    return solve_with_clarabel(loss + data.lam * (cp.norm1(w) + cp.norm1(cp.diff(w))), w, tol)


PROX_TV = Peer("prox_tv", "prox-tv", prox_tv_chain)
ROWS = [
    Row(
        "tv-1d",
        "1-D TV, n = 10⁶",
        make_chain,
        fit_chain,
        judge_chain,
        PROX_TV,
        PROX_TV,
        targets=(Target("loose", 0.7),),
    ),
    Row(
        "tv-2d",
        "2-D TV 256×256, `tolerance=1e-6`",
        make_grid,
        fit_grid,
        judge_grid,
        Peer("prox_tv", "prox-tv", prox_tv_grid, tuple(round(10 * 2 ** (rung / 4)) for rung in range(30))),
        others=(Peer("Clarabel", "cvxpy", clarabel_grid, ladder(4, 10)),),
        targets=(Target("loose", 1),),
        bound=grid_bound,
    ),
    Row(
        "fused",
        "Fused lasso 300×1,000",
        make_fused,
        fit_fused,
        judge_fused,
        Peer("Clarabel", "cvxpy", clarabel_fused, ladder(4, 12)),
        targets=(Target("loose", 30),),
    ),
]

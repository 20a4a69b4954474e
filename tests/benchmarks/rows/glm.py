"""Paths with other losses and penalties, all to lambda_max/100 except MCP."""

from functools import partial

import numpy as np
from judges.glm import judge_mcp, judge_path
from path_peers import ADELIE, GLMNET
from row import Answer, Peer, Row, Target, ladder
from synthetic import correlated_features, noisy, scaled, sparse_signal

from rows.lasso import fit_path, with_grid

CLASSES = 4
GROUP = 5
MCP_GAMMA = 3.0


def draw_response(rng, X, loss, group):
    if loss == "multinomial":
        return np.argmax([noisy(rng, sparse_signal(rng, X, 50 // CLASSES)) for _ in range(CLASSES)], axis=0)
    signal = sparse_signal(rng, X, group=group)
    if loss == "poisson":
        return rng.poisson(np.exp(signal)).astype(float)
    y = noisy(rng, signal)
    return (y > 0).astype(float) if loss == "logistic" else y


def make(seed, scale, *, n, p, loss="half_squared", group=1, depth=100):
    rng = np.random.default_rng(seed)
    X = correlated_features(rng, scaled(n, scale), group * scaled(p / group, scale))
    return with_grid(X, draw_response(rng, X, loss, group), depth, loss=loss, group=group)


def fit_groups(data):
    return fit_path(data, "group_lasso", groups=np.arange(data.X.shape[1]).reshape(-1, data.group).tolist())


def skglm_mcp(data, tol):
    from skglm import MCPRegression

    model = MCPRegression(gamma=MCP_GAMMA, fit_intercept=False, tol=tol, max_iter=1000)
    coefs = model.path(data.X, data.y, data.lambdas)[1]
    return lambda: Answer(coefs.T)


SKGLM_MCP = Peer("skglm", "skglm", skglm_mcp, ladder(3, 10))
ROWS = [
    Row(
        "logistic",
        "l1-logistic path 1,000×5,000",
        partial(make, n=1_000, p=5_000, loss="logistic"),
        fit_path,
        judge_path,
        ADELIE,
        ADELIE,
        (GLMNET,),
        (Target("loose", 1), Target("tight", 4)),
    ),
    Row(
        "group",
        "Group lasso path 500×5,000, groups of 5",
        partial(make, n=500, p=5_000, group=GROUP),
        fit_groups,
        judge_path,
        ADELIE,
        ADELIE,
        targets=(Target("tight", 4),),
    ),
    Row(
        "multinomial",
        "l1-multinomial path 500×2,000, 4 classes",
        partial(make, n=500, p=2_000, loss="multinomial"),
        fit_path,
        judge_path,
        GLMNET,
        GLMNET,
    ),
    Row(
        "poisson",
        "l1-Poisson path 1,000×2,000",
        partial(make, n=1_000, p=2_000, loss="poisson"),
        fit_path,
        judge_path,
        ADELIE,
        ADELIE,
    ),
    Row(
        "mcp",
        "MCP path 500×5,000, to λmax/20 (gap: stationarity)",
        partial(make, n=500, p=5_000, depth=20),
        partial(fit_path, penalty="mcp", gamma=MCP_GAMMA),
        partial(judge_mcp, gamma=MCP_GAMMA),
        tight=SKGLM_MCP,
        targets=(Target("tight", 2),),
        convex=False,
        status="local",
    ),
]

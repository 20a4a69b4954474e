"""Losses with penalties and constraints at four shapes: `auto` beside the best named solver and hand-written CVXPY.

python tests/benchmarks/combinations.py [WORD ...] [--seed N] [--ours-only]
"""

import argparse
import warnings
from functools import partial

import cvxpy as cp
import numpy as np
from scipy.stats import norm
from stopwatch import best_seconds, by_clarabel, fastest_named, ms
from synthetic import correlated_features

import rlsspec as rs

SHAPES = ((30, 10), (300, 100), (3000, 300), (200, 2000))
PATIENCE = 10.0  # the most seconds that Clarabel gets
TARGETS = 8
LAM = 0.03

LOSSES = {
    "half_squared": lambda y, f: cp.sum_squares(y - f) / (2 * len(y)),
    "root_mean_squared": lambda y, f: cp.norm(y - f, "fro") / len(y) ** 0.5,
    "huber": lambda y, f: cp.sum(cp.huber(y - f, 1)) / (2 * len(y)),
    "absolute": lambda y, f: cp.sum(cp.abs(y - f)) / len(y),
    "logistic": lambda y, f: cp.sum(cp.logistic(-cp.multiply(y, f))) / len(y),
    "hinge": lambda y, f: cp.sum(cp.pos(1 - cp.multiply(y, f))) / len(y),
    "squared_hinge": lambda y, f: cp.sum_squares(cp.pos(1 - cp.multiply(y, f))) / len(y),
    "poisson": lambda y, f: cp.sum(cp.exp(f) - cp.multiply(y, f) - y + y * np.log(np.maximum(y, 1))) / len(y),
    "multinomial": lambda y, f: (cp.sum(cp.log_sum_exp(f, axis=1)) - cp.sum(cp.multiply(y, f))) / len(y),
}


def terms(p):
    """name: (the term, and its value or its constraints as a function of w)."""
    disjoint = np.arange(p).reshape(-1, 5)
    overlapping = np.arange(0, p - 6, 3)[:, None] + np.arange(7)
    overlapping[-1] = np.arange(p - 7, p)
    contrasts = np.random.default_rng(0).standard_normal((p // 2, p)) / p**0.5
    steps = -np.diff(norm.ppf(1 - 0.05 * np.arange(1, p + 1) / p), append=0)

    def groups(members):
        def value(w):
            blocks = cp.reshape(w[members.ravel()], (len(members), -1), order="C")
            return LAM * cp.sum(cp.norm(blocks, 2, axis=1))

        return rs.GroupLasso(LAM, members.tolist(), factors=1), value

    def absolute(z):
        return LAM * cp.sum(cp.abs(z))

    return {
        "lasso": (rs.Lasso(LAM), absolute),
        "ridge": (rs.Ridge(LAM), lambda w: LAM * cp.sum_squares(w)),
        "groups": groups(disjoint),
        "overlapping": groups(overlapping),
        "tv": (rs.TV(LAM), lambda w: absolute(cp.diff(w))),
        "trend": (rs.TV(LAM, order=2), lambda w: absolute(cp.diff(w, 2))),
        "grid": (
            rs.TV(LAM, shape=[p // 5, 5]),
            lambda w: sum(absolute(cp.diff(cp.reshape(w, (-1, 5), order="C"), axis=axis)) for axis in (0, 1)),
        ),
        "contrasts": (rs.GeneralizedLasso(LAM, contrasts), lambda w: absolute(contrasts @ w)),
        "tikhonov": (rs.Tikhonov(LAM, contrasts), lambda w: LAM * cp.sum_squares(contrasts @ w)),
        "slope": (rs.Slope(LAM / 3), lambda w: LAM / 3 * cp.dotsort(cp.abs(w), np.cumsum(steps[::-1]))),
        "nuclear": (rs.Nuclear(5 * LAM), lambda w: 5 * LAM * cp.normNuc(w)),
        "positive": (rs.Bounds(0), lambda w: [w >= 0]),
        "zero sum": (rs.Linear(np.ones((1, p)), 0, 0), lambda w: [cp.sum(w) == 0]),
        "unit sum": (rs.Linear(np.ones((1, p)), 1, 1), lambda w: [cp.sum(w) == 1]),
        "inequalities": (rs.Linear(contrasts[:5], upper=0), lambda w: [contrasts[:5] @ w <= 0]),
        "monotone": (rs.Monotone(), lambda w: [cp.diff(w) >= 0]),
        "l1_ball": (rs.L1Ball(1), lambda w: [cp.sum(cp.abs(w)) <= 1]),
        "l2_ball": (rs.L2Ball(0.3), lambda w: [cp.norm(w, "fro") <= 0.3]),
    }


MODELS = [
    f"{loss}: {parts}"
    for loss, listed in {
        "half_squared": (
            *("lasso", "ridge", "lasso, ridge", "lasso, groups", "overlapping", "lasso, tv", "lasso, trend", "grid"),
            *("lasso, contrasts", "lasso, tikhonov", "slope", "nuclear", "lasso, nuclear", "lasso, zero sum"),
            *("positive, unit sum", "ridge, inequalities", "monotone", "l1_ball", "l2_ball"),
        ),
        "root_mean_squared": ("lasso", "groups", "lasso, tv"),
        "huber": ("lasso", "ridge", "lasso, tv"),
        "absolute": ("lasso", "ridge", "groups", "lasso, tv"),
        "logistic": (
            *("lasso", "ridge", "groups", "overlapping", "lasso, tv", "grid", "slope", "lasso, zero sum", "l1_ball"),
            "ridge, positive",
        ),
        "hinge": ("lasso", "ridge", "lasso, ridge", "groups"),
        "squared_hinge": ("lasso", "ridge"),
        "poisson": ("lasso", "ridge", "lasso, tv"),
        "multinomial": ("lasso", "ridge", "groups", "nuclear"),
    }.items()
    for parts in listed
]


def draw(rng, loss, several, n, p, X=None):
    """X, the user's y, and the matrix that the hand-written loss takes. The true w is flat in runs of five."""
    X = correlated_features(rng, n, p) if X is None else X
    targets = 4 if loss == "multinomial" else TARGETS if several else 1
    runs = np.zeros((p // 5, targets))
    runs[rng.choice(min(p // 5, 600), min(6, p // 10), replace=False)] = rng.standard_normal((min(6, p // 10), targets))
    signal = X @ np.repeat(runs, 5, axis=0)
    signal /= signal.std(axis=0)
    y = signal + 0.5 * rng.standard_normal(signal.shape)
    if loss == "multinomial":
        labels = np.r_[np.arange(targets), y.argmax(axis=1)[targets:]]
        return X, labels, np.eye(targets)[labels]
    y = rng.poisson(np.exp(signal / 2)).astype(float) if loss == "poisson" else y
    y = np.sign(y) if loss in ("logistic", "hinge", "squared_hinge") else y
    return X, y if several else y[:, 0], y


def by_hand(loss, forms, X, coded):
    w = cp.Variable((X.shape[1], coded.shape[1]))
    parts = [form(w) for form in forms]
    f = X @ w + np.ones((len(X), 1)) @ cp.Variable((1, coded.shape[1]))
    penalties = sum(part for part in parts if not isinstance(part, list))
    return LOSSES[loss](coded, f) + penalties, [c for part in parts if isinstance(part, list) for c in part]


def line(model, shape, seed, ours_only):
    loss, listed = model.split(": ")
    chosen, forms = zip(*(terms(shape[1])[name] for name in listed.split(", ")), strict=True)
    X, y, coded = draw(np.random.default_rng(seed), loss, "nuclear" in listed, *shape)
    penalties = [term for term in chosen if isinstance(term, rs.Penalty)]
    spec = rs.Spec(loss, penalties, [term for term in chosen if not isinstance(term, rs.Penalty)])
    ours, fit = best_seconds(lambda: rs.fit(spec, X, y, time_limit=2 * PATIENCE), 7, 0.5)
    cells = [model, "{:,}×{:,}".format(*shape), fit.solver + ("" if fit.status == "optimal" else f" ({fit.status})")]
    cells.append(ms(ours))
    if not ours_only:
        patience = min(PATIENCE, 0.3 + 10 * ours)
        # The hand-written forms of these two grow with the square of the columns.
        too_large = shape[1] > 10 and ("slope" in listed or "nuclear" in listed)
        theirs = None if too_large else by_clarabel(partial(by_hand, loss, forms, X, coded), fit.objective, patience)
        named, name = fastest_named(spec, X, y, ours, conic=theirs is not None and theirs < 10 * ours)
        ratio = f"{theirs / ours:.1f}" if theirs else "" if too_large else f"over {patience / ours:.0f}"
        cells += [f"{ms(named)} ({name})", f"{ours / named:.1f}", ms(theirs), ratio]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the lines whose model and shape hold one of these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ours-only", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Model | Shape | `auto` takes | ms | Best named | `auto` over that | CVXPY by hand | That over `auto` |")
    print("|---|---|---|---|---|---|---|---|")
    for model in MODELS:
        for shape in SHAPES:
            if any(word in "{} {}x{}".format(model, *shape) for word in options.words or [""]):
                print(line(model, shape, options.seed, options.ours_only), flush=True)

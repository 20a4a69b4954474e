"""Single fits of everyday models beside scikit-learn, at the loosest tolerance that comes within 1e-6 of our objective.

python tests/benchmarks/everyday.py [WORD ...]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
from combinations import draw
from scipy.special import logsumexp
from sklearn import linear_model as lm
from sklearn.svm import LinearSVC
from stopwatch import best_seconds, ms
from synthetic import tf_idf

import rlsspec as rs

SHAPES = ((300, 100), (3000, 300), (200, 2000), (30_000, 100), (3000, 3000), "sparse")
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
SLOWEST = 15.0  # seconds, after which a peer gets no tighter tolerance
SETTLE = 0.3  # seconds, for the last contender's threads to stop spinning
LOSSES = {
    "half_squared": lambda y, f: (y - f) ** 2 / 2,
    "logistic": lambda y, f: np.logaddexp(0, -y * f),
    "multinomial": lambda y, f: logsumexp(f, axis=1) - (y * f).sum(axis=1),
    "poisson": lambda y, f: np.exp(f) - y * f - y + y * np.log(np.maximum(y, 1)),
    "squared_hinge": lambda y, f: np.maximum(1 - y * f, 0) ** 2,
}
LOGISTIC = [partial(lm.LogisticRegression, solver=name, max_iter=10_000) for name in ("lbfgs", "newton-cg")]
L1_SOLVERS = {}, {"solver": "liblinear", "intercept_scaling": 1e3}


def models(n, top):
    """name: (loss, penalty, its value, the peers). The ridges are scikit-learn's defaults; `top` is lambda_max."""
    lam, many = top / 20, {"max_iter": 100_000}
    ridge = rs.Ridge(0.5 / n), lambda w: 0.5 / n * (w**2).sum()

    def net(ratio):
        penalty = rs.ElasticNet(lam / ratio, ratio), lambda w: lam * (abs(w) + (1 / ratio - 1) * w**2 / 2).sum()
        return "half_squared", *penalty, [partial(lm.ElasticNet, lam / ratio, l1_ratio=ratio, **many)]

    return {
        "ridge": ("half_squared", *ridge, [lm.Ridge]),
        "lasso": net(1.0),
        "elastic net, l1_ratio 0.05": net(0.05),
        "ridge logistic": ("logistic", *ridge, LOGISTIC),
        "ridge multinomial": ("multinomial", *ridge, LOGISTIC),
        "ridge Poisson": ("poisson", *ridge, [partial(lm.PoissonRegressor, alpha=1 / n, **many)]),
        "squared hinge": ("squared_hinge", *ridge, [partial(LinearSVC, intercept_scaling=30, **many)]),
        "l1 logistic": (
            *("logistic", rs.Lasso(lam / 2), lambda w: lam / 2 * abs(w).sum()),
            [partial(lm.LogisticRegression, alpha=lam * n / 2, l1_ratio=1, **options) for options in L1_SOLVERS],
        ),
    }


def data(loss, shape):
    rng = np.random.default_rng(2)
    if shape != "sparse":
        return draw(rng, loss, False, *shape)
    X = tf_idf(rng, 10_000, 50_000).tocsr()
    return draw(rng, loss, False, *X.shape, X=X)


def cell(name, shape):
    X, y, coded = data(models(1, 1.0)[name][0], shape)
    top = np.abs(X.T @ (coded - coded.mean(axis=0))).max() / len(y)
    loss, penalty, value, peers = models(len(y), top)[name]
    time.sleep(SETTLE)
    ours, fit = best_seconds(lambda: rs.fit(rs.Spec(loss, penalty), X, y), 5, 1.0)
    assert fit.status == "optimal"

    def excess(model):
        w = model.coef_.T.reshape(X.shape[1], -1)
        return (LOSSES[loss](coded, X @ w + model.intercept_).mean() + value(w)) / fit.objective - 1

    times = []
    for peer in peers:
        for tol in TOLERANCES:
            seconds, model = best_seconds(partial(peer(tol=tol).fit, X, y), 1)
            assert excess(model) > -1e-9
            if excess(model) <= 1e-6 or seconds > SLOWEST:
                break
        time.sleep(SETTLE)
        times.append(seconds if seconds > 1 else best_seconds(partial(peer(tol=tol).fit, X, y), 5, 1.0)[0])
    return f"{min(times) / ours:.1f}× ({ms(ours)})"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(
        "| Model |", " | ".join("Sparse" if shape == "sparse" else "{:,}×{:,}".format(*shape) for shape in SHAPES), "|"
    )
    print("|---" * (len(SHAPES) + 1) + "|")
    for name in models(1, 1.0):
        if any(word in name for word in sys.argv[1:] or [""]):
            print(f"| {name} |", " | ".join(cell(name, shape) for shape in SHAPES), "|", flush=True)

"""The linear SVM, without an intercept because ReHLine has none."""

import numpy as np
import ours
from judges.linear import judge_svm, svm_bound
from row import Answer, Data, Peer, Row, Target, ladder
from synthetic import correlated_features, noisy, scaled, sparse_signal


def make(seed, scale):
    rng = np.random.default_rng(seed)
    X = correlated_features(rng, scaled(100_000, scale), scaled(100, scale))
    return Data(X=X, y=np.sign(noisy(rng, sparse_signal(rng, X))), lam=1 / (2 * len(X)))


def fit(data):
    return ours.fit({"loss": "hinge", "intercept": False, "penalty": ours.term("ridge", data.lam)}, data.X, data.y)


def rehline(data, tol):
    from rehline import plqERM_Ridge

    model = plqERM_Ridge(loss={"name": "svm"}, C=1 / (2 * len(data.y) * data.lam), tol=tol, max_iter=10**6)
    model.fit(data.X, data.y)
    return lambda: Answer(model.coef_)


REHLINE = Peer("ReHLine", "rehline", rehline, ladder(0, 8), order="C")
ROWS = [
    Row(
        "linear-svm",
        "Linear SVM 100,000×100, C = 1",
        make,
        fit,
        judge_svm,
        loose=REHLINE,
        tight=REHLINE,
        targets=(Target("tight", 4),),
        bound=svm_bound,
    )
]

"""Choosing lambda: cross-validation of the lasso and leave-one-out for ridge.

LassoCV keeps no fold's coefficients, so its setting is judged on the whole data's path. With `standardize` it scales
once, before the folds: less work than rlsspec's scaling inside each fold, and it may choose another lambda.
"""

import numpy as np
import ours
from judges.glm import judge_selected
from judges.linear import judge_leave_one_out
from path_peers import LASSO_PATH, on_standardized
from row import Answer, Peer, Row, Target

from rows import lasso

FOLDS = 10


def make_cv(seed, scale, standardize=False):
    data = lasso.make(seed, scale, n=2_000, p=1_000, depth=1000, standardize=standardize)
    data.folds = np.arange(len(data.y)) % FOLDS
    return data


def fit_cv(data):
    select = {"method": "cv", "folds": data.folds.tolist(), "lambdas": data.lambdas.tolist()}
    return ours.fit(lasso.spec(data, ours.term("lasso", "auto")) | {"select": select}, data.X, data.y)


def lasso_cv(data, tol):
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    model = LassoCV(alphas=data.lambdas, cv=PredefinedSplit(data.folds), fit_intercept=False, tol=tol, max_iter=10**6)
    model.fit(data.X, data.y)
    return lambda: Answer(model.coef_, chosen=float(model.alpha_))


def make_ridge(seed, scale):
    data = lasso.make(seed, scale, n=10_000, p=1_000, depth=1)
    data.loss, data.lambdas = "squared", np.geomspace(10, 1e-5, 100)
    return data


def fit_ridge(data):
    select = {"method": "loo", "lambdas": data.lambdas.tolist()}
    return ours.fit(lasso.spec(data, ours.term("ridge", "auto")) | {"select": select}, data.X, data.y)


def ridge_cv(mode):
    def call(data, _):
        from sklearn.linear_model import RidgeCV

        n = len(data.y)
        model = RidgeCV(n * data.lambdas, fit_intercept=False, gcv_mode=mode).fit(data.X, data.y)
        return lambda: Answer(model.coef_, chosen=float(model.alpha_ / n))

    return Peer(f"RidgeCV {mode}", "scikit-learn", call, order="C")


LASSO_CV = Peer("LassoCV", "scikit-learn", on_standardized(lasso_cv), LASSO_PATH.ladder, audit=LASSO_PATH.call)
RIDGE_CV = ridge_cv("svd")
CV = Row(
    "cv",
    "10-fold lasso CV 2,000×1,000, to λmax/1000",
    make_cv,
    fit_cv,
    judge_selected,
    LASSO_CV,
    targets=(Target("loose", 2.5),),
)
ROWS = [
    CV,
    lasso.standardized(CV),
    Row(
        "ridge-loo",
        "Ridge leave-one-out 10,000×1,000, 100 lambdas",
        make_ridge,
        fit_ridge,
        judge_leave_one_out,
        RIDGE_CV,
        RIDGE_CV,
        (ridge_cv("auto"),),
        (Target("tight", 8),),
    ),
]

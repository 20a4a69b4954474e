"""Lasso paths and single fits: four workloads, their variants, and peak memory."""

from dataclasses import replace
from functools import partial

import numpy as np
import ours
from judges.glm import judge_path, lambda_max
from path_peers import ADELIE, ADELIE_COVARIANCE, CELER, GLMNET, LARS_PATH, LASSO, LASSO_PATH, SKGLM
from row import Data, Row, Target
from synthetic import correlated_features, noisy, scaled, sparse_signal, tf_idf


def with_grid(X, y, depth, count=100, loss="half_squared", group=1, standardize=False):
    """The data with `count` lambdas that end at lambda_max/depth."""
    data = Data(X=X, y=y, loss=loss, group=group, standardize=standardize, intercept=standardize)
    data.lambdas = lambda_max(data) * np.geomspace(1 / depth, 1, count)[::-1]
    return data


def make(seed, scale, *, n, p, depth, count=100, features=correlated_features, standardize=False):
    rng = np.random.default_rng(seed)
    X = features(rng, scaled(n, scale), scaled(p, scale))
    y = noisy(rng, sparse_signal(rng, X))
    if standardize:
        y += 5 * y.std()
        if isinstance(X, np.ndarray):
            X = (X + rng.standard_normal(X.shape[1])) * rng.lognormal(size=X.shape[1])
    return with_grid(X, y, depth, count, standardize=standardize)


def spec(data, penalty):
    return {"loss": data.loss, "intercept": data.intercept, "standardize": data.standardize, "penalty": penalty}


def fit_path(data, penalty="lasso", **fields):
    return ours.fit_path(spec(data, ours.term(penalty, "auto", **fields)), data.X, data.y, data.lambdas)


def fit_one(data):
    return ours.fit(spec(data, ours.term("lasso", float(data.lambdas[0]))), data.X, data.y)


def shaped(row, name, n, p):
    return replace(row, name=name, title=row.title.format(f"{n:,}×{p:,}"), make=partial(row.make, n=n, p=p))


def standardized(row, **changes):
    title, make = f"{row.title}, intercept and `standardize`", partial(row.make, standardize=True)
    return replace(row, name=f"{row.name}-std", title=title, make=make, **changes)


def template(title, make, call, loose, tight, others, *targets):
    return Row("", title, make, call, judge_path, loose, tight, others, targets)


WIDE = template(
    "Lasso path {}, to λmax/100",
    partial(make, depth=100),
    fit_path,
    ADELIE,
    LARS_PATH,
    (GLMNET, LASSO_PATH, SKGLM, CELER),
    Target("loose", 2.5),
)
TALL = template(
    "Lasso path {}, to λmax/1000",
    partial(make, depth=1000),
    fit_path,
    ADELIE_COVARIANCE,
    LASSO_PATH,
    (GLMNET, ADELIE),
    Target("loose", 1.2),
)
SPARSE = template(
    "Sparse tf-idf lasso path {}, to λmax/100",
    partial(make, depth=100, features=tf_idf),
    fit_path,
    GLMNET,
    GLMNET,
    (ADELIE, SKGLM, CELER),
    Target("loose", 1),
    Target("tight", 6),
)
SINGLE = template(
    "One lasso {}, at λmax/20",
    partial(make, depth=20, count=1),
    fit_one,
    SKGLM,
    SKGLM,
    (CELER, LASSO, GLMNET),
    Target("tight", 2),
)
MEMORY = template("Lasso path {}, peak memory", WIDE.make, fit_path, None, None, (), Target("memory", 1.3))

wide, tall = shaped(WIDE, "wide", 500, 10_000), shaped(TALL, "tall", 20_000, 500)
sparse, single = shaped(SPARSE, "sparse", 10_000, 50_000), shaped(SINGLE, "single", 500, 10_000)
ROWS = [
    wide,
    tall,
    sparse,
    single,
    shaped(WIDE, "wide-thin", 200, 50_000),
    shaped(WIDE, "wide-thick", 1_000, 5_000),
    shaped(TALL, "tall-thin", 100_000, 100),
    shaped(TALL, "tall-thick", 5_000, 1_000),
    shaped(SPARSE, "sparse-wide", 3_000, 100_000),
    shaped(SPARSE, "sparse-tall", 30_000, 10_000),
    shaped(SINGLE, "single-thin", 200, 50_000),
    shaped(SINGLE, "single-thick", 2_000, 5_000),
    standardized(wide),
    standardized(tall),
    standardized(sparse, others=()),  # only glmnet standardises without making X dense
    standardized(single),
    shaped(MEMORY, "memory", 200, 1_000_000),
]

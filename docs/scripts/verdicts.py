"""Print the table of verdicts in verifying-a-solver.md. Needs scikit-learn, skglm and python-glmnet."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import glmnet
import numpy as np
import skglm
from sklearn import datasets, linear_model, svm
from sklearn.base import clone

import rlsspec as rs

Fitted = tuple[Callable[[], Any], bool]  # the verification still to run, and whether the solver warned
SHARE = 0.01  # of lambda_max on the standardised columns; the same lambda serves for the raw ones


def standardised(X: Any) -> Any:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def lambda_for(X: Any, y: Any) -> float:
    return SHARE * float(np.abs(standardised(X).T @ (y - y.mean())).max()) / len(y)


def of_estimator(model: Any, X: Any, y: Any) -> Fitted:
    model = clone(model)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    return partial(rs.verify_estimator, model, X, y), any("Convergence" in w.category.__name__ for w in caught)


def of_glmnet(family: str, lam: float, X: Any, y: Any) -> Fitted:
    """glmnet is made for paths, so it gets one of 100 values that ends at lam."""
    kind = glmnet.ElasticNet if family == "gaussian" else glmnet.LogitNet
    model = kind(lambda_path=np.geomspace(lam / SHARE, lam, 100), n_splits=0).fit(X, y)
    spec = rs.spec_from_glmnet(X, y, lam, family=family)
    return partial(rs.verify, spec, X, y, model.coef_path_[..., -1], model.intercept_path_[..., -1]), bool(model.jerr_)


def rows() -> Iterator[tuple[str, str, list[Fitted]]]:
    problems = {
        "diabetes": datasets.load_diabetes(return_X_y=True, scaled=False),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
    }
    for name, (raw, y) in problems.items():
        lam, both = lambda_for(raw, y), (standardised(raw), raw)
        if name == "diabetes":
            family, models = "gaussian", [linear_model.Lasso(lam), linear_model.Ridge(), skglm.Lasso(lam)]
        else:
            family = "binomial"
            models = [linear_model.LogisticRegression(), svm.LinearSVC(), skglm.SparseLogisticRegression(lam)]
        for model in models:
            library = type(model).__module__.partition(".")[0].replace("sklearn", "scikit-learn")
            yield name, f"{library} `{type(model).__name__}`", [of_estimator(model, X, y) for X in both]
        yield name, f"glmnet, {family}", [of_glmnet(family, lam, X, y) for X in both]


def cell(verify: Callable[[], Any], warned: bool) -> str:
    check = verify()
    excess = check.relative_excess[1]
    parts = [check.verdict, "< 1e-12" if excess < 1e-12 else f"{excess:.2e}"]
    return ", ".join(parts + [f"`{check.cause}`"] * bool(check.cause) + ["warned"] * warned)


if __name__ == "__main__":
    print("| data | solver | standardised columns | raw columns |\n|---|---|---|---|")
    for data, solver, fits in list(rows()):
        print(f"| {data} | {solver} | {' | '.join(cell(*fitted) for fitted in fits)} |")
    print(
        "\nVersions:", ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "skglm", "python-glmnet")) + "."
    )

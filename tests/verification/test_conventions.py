import numpy as np
import pytest
from reference import regression_data

import rlsspec as rs

X, Y = regression_data(5, n=60, p=6, noise=2)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 60)
LABELS, COUNTS = 1.0 * (np.median(Y) < Y), np.floor(np.exp((Y - Y.mean()) / Y.std()))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("family", "alpha", "intercept"),
    [("gaussian", 0.4, True), ("gaussian", 1, False), ("binomial", 0.4, True), ("binomial", 0.4, False)],
)
def test_glmnet(family, alpha, intercept, standardize):
    glmnet = pytest.importorskip("glmnet")
    kind, y = (glmnet.ElasticNet, Y) if family == "gaussian" else (glmnet.LogitNet, LABELS)
    factors, shared = np.arange(6.0), {"alpha": alpha, "standardize": standardize, "upper_limits": np.full(6, 0.4)}
    model = kind(lambda_path=np.array([0.1, 0.05]), n_splits=0, tol=1e-14, fit_intercept=intercept, **shared)
    model.fit(X, y, sample_weight=WEIGHTS, relative_penalties=factors.copy())
    spec = rs.spec_from_glmnet(
        X, y, 0.05, family=family, intercept=intercept, penalty_factor=factors, weights=WEIGHTS, **shared
    )
    check = rs.verify(spec, X, y, model.coef_path_[..., -1], model.intercept_path_[..., -1], sample_weight=WEIGHTS)
    assert check.verdict == "optimal", str(check)


def test_glmnet_s_scaling_by_hand():
    spec = rs.spec_from_glmnet([[0, 1], [1, 0]], [0, 8], 1.0, alpha=0, penalty_factor=[1, 3])
    assert spec == rs.Spec(loss="half_squared", standardize=True, penalty=rs.Ridge(1 / 8, factors=[0.5, 1.5]))


@pytest.mark.parametrize("name", ["OLS", "WLS", "GLM Binomial", "GLM Poisson", "Logit", "Poisson"])
def test_statsmodels(name):
    sm = pytest.importorskip("statsmodels.api")
    exog, alpha = sm.add_constant((X - X.mean(axis=0))[:, ::2]), np.array([0.01, 0.002, 0.01, 0.03])
    y, weights = Y if "LS" in name else COUNTS if "Poisson" in name else LABELS, WEIGHTS if name == "WLS" else None
    if name in ("Logit", "Poisson"):
        spec = rs.spec_from_statsmodels(name, 60 * alpha)
        result = getattr(sm, name)(y, exog).fit_regularized(alpha=60 * alpha, acc=1e-12, disp=0, trim_mode="off")
    else:
        spec = rs.spec_from_statsmodels(name, alpha, 0.3)
        if name.startswith("GLM"):
            model = sm.GLM(y, exog, family=getattr(sm.families, name[4:])())
        else:
            model = sm.OLS(y, exog) if weights is None else sm.WLS(y, exog, weights)
        result = model.fit_regularized(alpha=alpha, L1_wt=0.3)
    check = rs.verify(spec, exog, y, result.params, sample_weight=weights)
    assert check.verdict == "optimal", str(check)


def test_refusals():
    for arguments in ({"family": "cox"}, {"alpha": 2}, {"alpha": 0.5, "intercept": False}, {"penalty_factor": [1]}):
        with pytest.raises(rs.SpecError):
            rs.spec_from_glmnet(X, Y, 0.1, **arguments)
    for arguments in (("Probit",), ("Logit", 1.0, 0.5), ("OLS", -1)):
        with pytest.raises(rs.SpecError):
            rs.spec_from_statsmodels(*arguments)

"""The peers that fit lasso-type paths. Those that cannot standardise get it done in NumPy, on the clock."""

from dataclasses import replace

import numpy as np
from row import Answer, Data, Peer, ladder


def on_standardized(call):
    """Wrap a solver that has no intercept. Every row with an intercept is Gaussian and standardised."""

    def wrapped(data, setting):
        if not data.standardize:
            return call(data, setting)
        means, level = data.X.mean(axis=0), data.y.mean()
        X = data.X - means
        scales = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
        X /= scales
        read = call(Data(**vars(data) | {"X": X, "y": data.y - level}), setting)

        def in_data_units():
            answer = read()
            coef = answer.coef / scales
            return replace(answer, coef=coef, intercept=level - coef @ means)

        return in_data_units

    return wrapped


def glmnet(data, tol):
    from glmnet import ElasticNet, LogitNet

    model = (ElasticNet if data.loss == "half_squared" else LogitNet)(
        lambda_path=data.lambdas,
        standardize=data.standardize,
        fit_intercept=data.intercept,
        n_splits=0,
        tol=tol,
        max_iter=10**7,
    ).fit(data.X, data.y)
    return lambda: Answer(model.coef_path_.T, model.intercept_path_.T)


def adelie_options(data, tol):
    return {"lmda_path": data.lambdas, "early_exit": False, "progress_bar": False, "tol": tol, "max_iters": 10**7}


def adelie(data, tol):
    import adelie as ad

    family = {"half_squared": ad.glm.gaussian, "logistic": ad.glm.binomial, "poisson": ad.glm.poisson}[data.loss]
    X = ad.matrix.sparse(data.X) if hasattr(data.X, "indptr") else data.X
    groups = np.arange(0, data.X.shape[1], data.group)
    options = adelie_options(data, tol)
    state = ad.grpnet(X, family(data.y), groups=groups, intercept=False, irls_tol=max(tol, 1e-12), **options)
    return lambda: Answer(state.betas.toarray())


def adelie_covariance(data, tol):
    import adelie as ad

    n = len(data.y)
    state = ad.solver.gaussian_cov((data.X.T @ data.X).T / n, data.y @ data.X / n, **adelie_options(data, tol))
    return lambda: Answer(state.betas.toarray())


def lasso_path(data, tol):
    from sklearn.linear_model import lasso_path

    coefs = lasso_path(data.X, data.y, alphas=data.lambdas, tol=tol, max_iter=10**6)[1]
    return lambda: Answer(coefs.T)


def lars_path(data, _):
    from sklearn.linear_model import lars_path

    # lars_path stops within float32's epsilon of alpha_min, so aim a little below the last lambda.
    knots, _, coefs = lars_path(data.X, data.y, method="lasso", alpha_min=0.999 * data.lambdas[-1], max_iter=10**5)
    return lambda: Answer(np.array([np.interp(-data.lambdas, -knots, coef) for coef in coefs]).T)


def lasso(data, tol):
    from sklearn.linear_model import Lasso

    model = Lasso(data.lambdas[0], fit_intercept=False, tol=tol, max_iter=10**6).fit(data.X, data.y)
    return lambda: Answer(model.coef_)


def skglm(data, tol):
    from skglm import Lasso

    model = Lasso(data.lambdas[0], fit_intercept=False, tol=tol, max_iter=1000)
    if len(data.lambdas) == 1:
        model.fit(data.X, data.y)
        return lambda: Answer(model.coef_)
    coefs = model.path(data.X, data.y, data.lambdas)[1].T
    return lambda: Answer(coefs)


def celer(data, tol):
    from celer import celer_path

    coefs = celer_path(data.X, data.y, "lasso", alphas=data.lambdas, tol=tol, max_iter=1000)[1]
    return lambda: Answer(coefs.T)


GLMNET = Peer("glmnet", "python-glmnet", glmnet, ladder(4, 20))
ADELIE = Peer("adelie", "adelie", on_standardized(adelie), ladder(4, 20))
ADELIE_COVARIANCE = Peer("adelie cov", "adelie", on_standardized(adelie_covariance), ladder(3, 20))
LASSO_PATH = Peer("lasso_path", "scikit-learn", on_standardized(lasso_path), ladder(2, 8))
LARS_PATH = Peer("lars_path", "scikit-learn", on_standardized(lars_path))
LASSO = Peer("Lasso", "scikit-learn", on_standardized(lasso), ladder(2, 8))
SKGLM = Peer("skglm", "skglm", on_standardized(skglm), ladder(2, 12))
CELER = Peer("celer", "celer", on_standardized(celer), ladder(2, 14))

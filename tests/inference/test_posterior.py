import numpy as np
import pytest
from reference import regression_data, spreads
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import BayesianRidge

import rlsspec as rs
from rlsspec.fitting.inference.posterior import posterior


@pytest.mark.parametrize("p", [6, 50])
def test_ridge_matches_bayesian_ridge(p):
    X, y = regression_data(0, 30, p, noise=3)
    peer = BayesianRidge(fit_intercept=False, max_iter=3).fit(X, y)
    fit = rs.fit(rs.Spec("squared", rs.Ridge(peer.lambda_ / peer.alpha_ / 30), intercept=False), X, y)
    belief = posterior(fit, X, y, sigma=peer.alpha_**-0.5)
    np.testing.assert_allclose(belief.covariance, peer.sigma_, atol=1e-10)
    np.testing.assert_allclose(belief.standard_deviation**2, peer.sigma_.diagonal())
    np.testing.assert_allclose(belief.predictive_variance(X + 1, noise=True), peer.predict(X + 1, True)[1] ** 2)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_tikhonov_with_weights_an_intercept_and_two_targets(store):
    X, Y = regression_data(1, 30, 5, targets=2)
    weights, gamma = np.random.default_rng(1).uniform(0.5, 2, 30), np.diff(np.eye(5), axis=0)
    fit = rs.fit(rs.Spec("half_squared", rs.Tikhonov(0.3, matrix=gamma), standardize=True), store(X), Y, weights)
    belief = posterior(fit, store(X), Y, weights)
    A, root = np.c_[X, np.ones(30)], np.c_[gamma * spreads(X, weights), np.zeros(4)]
    inverse = np.linalg.inv(A.T * weights @ A + 0.6 * weights.sum() * root.T @ root)
    leverages = np.einsum("ij,jk,ik->i", A, inverse, A)
    noise = weights @ (Y - fit.predict(X)) ** 2 / (30 - weights @ leverages)
    np.testing.assert_allclose(belief.covariance, inverse[:5, :5, None] * noise)
    np.testing.assert_allclose(belief.predictive_variance(store(X)), np.outer(leverages, noise))
    assert belief.to_frame().shape == (10, 2) and "y1" in str(belief)


@pytest.mark.parametrize("intercept", [False, True])
def test_kernel_ridge_matches_a_gaussian_process(intercept):
    X, y = regression_data(2, 30, 2)
    weights, new = np.r_[0, np.random.default_rng(2).uniform(0.5, 2, 29)], X[:7] + 0.7
    prior = ConstantKernel(0.25 / (0.01 * weights.sum())) * RBF(1.0)
    prior = prior + ConstantKernel(1e6) if intercept else prior
    peer = GaussianProcessRegressor(prior, alpha=0.25 / weights[1:], optimizer=None).fit(X[1:], y[1:])
    for model, train, test, extra in [
        ({"gamma": 0.5}, X, new, {}),
        ({"kernel": "precomputed"}, RBF()(X), RBF()(new, X), {"diagonal": 1}),
    ]:
        spec = rs.Spec("squared", rs.Ridge(0.01), model={"type": "kernel", **model}, intercept=intercept)
        belief = posterior(rs.fit(spec, train, y, weights), train, y, weights, sigma=0.5)
        np.testing.assert_allclose(belief.predictive_variance(test, **extra), peer.predict(new, True)[1] ** 2, 1e-5)


def test_a_linear_kernel_estimates_the_same_noise_as_ridge():
    X, y = regression_data(3)
    models = ("linear", {"type": "kernel", "kernel": "linear"})
    plain, kernel = (posterior(rs.fit(rs.Spec("squared", rs.Ridge(0.1), model=m), X, y), X, y) for m in models)
    np.testing.assert_allclose(kernel.predictive_variance(X + 1), plain.predictive_variance(X + 1), rtol=1e-6)


def test_what_has_no_gaussian_posterior_is_refused():
    X, y = regression_data(4)
    X[:, 1] = X[:, 0]
    for penalty, reason in ((rs.Lasso(0.1), "lasso"), (None, "improper")):
        with pytest.raises(rs.SpecError, match=reason):
            posterior(rs.fit(rs.Spec("squared", penalty), X, y), X, y)

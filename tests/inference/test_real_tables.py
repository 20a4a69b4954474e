"""Inference on a table with categoricals, weights and an offset."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

import rlsspec as rs
from rlsspec.cli import main

FEATURES = ["age", "km", "region", "fuel"]
LOSSES = ["half_squared", "logistic", "poisson"]


def make_table(n=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(18, 80, n), "km": rng.lognormal(9, 0.5, n)})
    table["region"], table["fuel"] = rng.choice(list("ENS"), n), rng.choice(["diesel", "petrol"], n)
    table["weight"], table["exposure"] = rng.integers(0, 4, n), rng.normal(0, 0.3, n)
    f = 0.02 * (50 - table.age) + 0.8 * (table.region == "E") - 0.5 * (table.fuel == "diesel") + table.exposure
    table["half_squared"], table["poisson"] = f + rng.standard_normal(n), rng.poisson(np.exp(f))
    table["logistic"] = 1 * (f + rng.logistic(size=n) > 0)
    return table


TABLE = make_table()
USED = TABLE[TABLE.weight > 0]


def spec_for(loss, penalty, **fields):
    data = {"target": loss, "features": FEATURES, "weights": "weight", "offset": "exposure"}
    return rs.Spec(loss, penalty, standardize=True, data=data, **fields)


def textbook_glm(loss, names, intercept=True, known_noise=False):
    """By iteratively reweighted least squares."""
    X = pd.get_dummies(USED[FEATURES], prefix_sep="=", dtype=float)[names].to_numpy()
    X = np.c_[X, np.ones(len(X))] if intercept else X
    y, s, offset = (USED[name].to_numpy() for name in (loss, "weight", "exposure"))
    coef, spare = np.zeros(X.shape[1]), len(X) - X.shape[1]
    for _ in range(20):
        f = X @ coef + offset
        mean = {"half_squared": f, "logistic": special.expit(f), "poisson": np.exp(f)}[loss]
        variance = {"half_squared": 1, "logistic": mean * (1 - mean), "poisson": mean}[loss]
        inverse = np.linalg.inv(X.T * (s * variance) @ X)
        coef += inverse @ X.T @ (s * (y - mean))
    dispersion, law = (1, stats.norm) if known_noise else (s @ ((y - mean) ** 2 / variance) / spare, stats.t(spare))
    error = np.sqrt(dispersion * inverse.diagonal())
    ends = [coef + law.ppf(share) * error for share in (0.025, 0.975)]
    return np.c_[coef, error, *ends, 2 * law.sf(abs(coef) / error)][: len(names)]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("penalty", "intercept", "reference", "levels"),
    [
        (rs.Lasso(0.02), True, None, ["region=N", "region=S", "fuel=petrol"]),
        (rs.Ridge(0.1), True, "region=S", ["region=E", "region=N", "fuel=petrol"]),
        (rs.Lasso(0.02), False, None, ["region=E", "region=N", "region=S", "fuel=petrol"]),
        (None, True, None, ["region=N", "region=S", "fuel=petrol"]),
    ],
)
def test_intervals_are_those_of_a_glm(loss, penalty, intercept, reference, levels):
    names = ["age", "km", *levels]
    ours = rs.debiased(rs.fit(spec_for(loss, penalty, intercept=intercept), TABLE), TABLE, reference=reference)
    frame = ours.to_frame()
    np.testing.assert_allclose(frame.loc[names], textbook_glm(loss, names, intercept, loss == "logistic"), rtol=1e-4)
    assert ours.method == "inverse" and set(ours.references) == set(frame.index) - set(names)
    assert not frame.loc[list(ours.references), ["estimate", "standard_error"]].to_numpy().any()
    assert ("sigma" in str(ours)) == (loss != "logistic")


@pytest.mark.parametrize("loss", LOSSES)
def test_nodewise_compares_levels_too(loss):
    fit = rs.fit(spec_for(loss, rs.Lasso(0.02)), TABLE)
    exact, rough = (rs.debiased(fit, TABLE, method=method) for method in ("inverse", "nodewise"))
    assert (np.abs(rough.estimate - exact.estimate) <= 0.5 * exact.standard_error).all()
    np.testing.assert_allclose(rough.standard_error, exact.standard_error, rtol=0.15)
    for method in ("inverse", "nodewise"):
        assert rs.debiased(fit, TABLE, columns="region=E", method=method).upper.tolist() == [0]


@pytest.mark.parametrize(("loss", "size", "lam"), [("logistic", 1.0, 0.1), ("poisson", 0.5, 0.15)])
def test_coverage_with_few_events(loss, size, lam):
    rng = np.random.default_rng(0)
    X, truth, covered = rng.standard_normal((200, 120)), size * np.array([1, -1, 0.5, 0, 0, 0]), []
    for f in [X[:, :6] @ truth] * 40:
        y = rng.poisson(np.exp(f)) if loss == "poisson" else f + rng.logistic(size=200) > 0
        result = rs.debiased(rs.fit(rs.Spec(loss, rs.Lasso(lam)), X, y), X, y, columns=range(6))
        covered.append((result.lower <= truth) & (truth <= result.upper))
    assert result.method == "nodewise" and np.mean(covered, axis=0).reshape(2, 3).mean(axis=1).min() > 0.87


def test_counted_rows_equal_repeated_ones():
    X, y, counts = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1]), np.array([90, 10, 60, 40])
    result = rs.debiased(rs.fit(rs.Spec("logistic", rs.Lasso(0.05)), X, y, counts), X, y, counts)
    np.testing.assert_allclose([result.estimate[0], result.standard_error[0]], [np.log(6), (1 / counts).sum() ** 0.5])


def test_unlabelled_rows_take_no_part():
    X, y = TABLE[FEATURES][:150], TABLE.logistic[:150].where(np.arange(150) < 120)
    with_graph = rs.debiased(rs.fit(rs.Spec("logistic", rs.Laplacian(0.1), standardize=True), X, y), X, y)
    alone = rs.debiased(rs.fit(rs.Spec("logistic", rs.Lasso(0)), X[:120], y[:120]), X[:120], y[:120])
    np.testing.assert_allclose(with_graph.to_frame(), alone.to_frame(), rtol=1e-4)


def test_separable_data_falls_back():
    table = TABLE.assign(logistic=TABLE.logistic * (TABLE.region != "S"))
    fit = rs.fit(spec_for("logistic", rs.Lasso(0.01)), table)
    assert rs.debiased(fit, table).method == "nodewise"
    with pytest.raises(rs.NoMinimiserError, match="nodewise"):
        rs.debiased(fit, table, method="inverse")


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
@pytest.mark.parametrize(("wide", "form"), [(False, np.asarray), (False, sparse.csr_array), (True, np.asarray)])
def test_laplace_posterior(loss, wide, form):
    table = USED.drop_duplicates(["region", "fuel"]) if wide else USED
    X = pd.get_dummies(table[FEATURES], dtype=float).to_numpy()
    y, s, offset = (table[name].to_numpy() for name in (loss, "weight", "exposure"))
    fit = rs.fit(rs.Spec(loss, rs.Ridge(0.05), standardize=True), form(X), y, s, offset)
    f, A = fit.decision_function(X, offset), np.c_[X, np.ones(len(X))]
    variances = np.exp(f) if loss == "poisson" else 1 / (2 + 2 * np.cosh(f))
    prior = 2 * 0.05 * s.sum() * np.cov(X.T, aweights=s, bias=True).diagonal()
    covariance = np.linalg.inv(A.T @ (A * (s * variances)[:, None]) + np.diag([*prior, 0]))
    belief = rs.posterior(fit, form(X), y, s, offset)
    np.testing.assert_allclose(belief.covariance, covariance[:-1, :-1], rtol=1e-6)
    np.testing.assert_allclose(belief.predictive_variance(X), np.einsum("ij,jk,ik->i", A, covariance, A), rtol=1e-6)
    with pytest.raises(rs.SpecError, match="noise"):
        belief.predictive_variance(X, noise=True)


def test_refusals():
    X, y = TABLE[FEATURES], TABLE.logistic
    for loss, target, keywords, reason in (
        ("hinge", y, {}, "hinge"),
        ("logistic", TABLE.region, {}, "two classes"),
        ("logistic", y, {"sigma": 2}, "sigma"),
        ("logistic", y, {"method": "nodewise"}, "lasso"),
        ("logistic", y, {"reference": "age"}, "'age'"),
        ("logistic", y, {"reference": ["region=N", "region=S"]}, "at most one"),
    ):
        with pytest.raises(rs.SpecError, match=reason):
            rs.debiased(rs.fit(rs.Spec(loss, rs.Ridge(0.1), standardize=True), X, target), X, target, **keywords)


def test_columns_are_matched_by_name():
    X, y = TABLE[FEATURES], TABLE.half_squared
    fit = rs.fit(rs.Spec("squared", rs.Lasso(0.1)), X, y)
    np.testing.assert_array_equal(rs.refit(fit, TABLE.iloc[:, ::-1], y).coef, rs.refit(fit, X, y).coef)


def test_a_refits_spec_still_leaves_out_the_folds_column():
    X, y = TABLE[FEATURES].assign(fold=np.arange(400) % 2), TABLE.half_squared
    relaxed = rs.refit(rs.fit(rs.Spec("squared", rs.Lasso("auto"), select={"folds": "fold"}, lambdas=0.1), X, y), X, y)
    assert rs.fit(relaxed.spec, X, y).objective == pytest.approx(relaxed.objective)


@pytest.mark.parametrize("grid", [{"intercept": [False]}, {"penalty": [{"type": "ridge", "lambda": 0.1}]}])
def test_a_grid_keeps_the_levels_that_its_winner_needs(grid):
    X, y = TABLE[FEATURES], TABLE.half_squared
    fit = rs.fit(rs.Spec("squared", grid=grid), X, y)
    assert fit.objective == pytest.approx(rs.fit(fit.spec, X, y).objective)


def test_the_command(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "cars.csv", index=False)
    spec = spec_for("poisson", rs.Lasso(0.02)).updated({"data.path": str(tmp_path / "cars.csv")})
    (tmp_path / "cars.yaml").write_text(spec.to_yaml())
    command = ["intervals", str(tmp_path / "cars.yaml"), "--reference", "region=S", "--sigma", "1"]
    assert main([*command, "--json", "--out", str(tmp_path / "out.csv")]) == 0
    printed, written = json.loads(capsys.readouterr().out), pd.read_csv(tmp_path / "out.csv", index_col="column")
    assert printed["references"] == ["region=S", "fuel=diesel"]
    np.testing.assert_allclose(pd.DataFrame(printed["intervals"]).set_index("column"), written)
    names = ["age", "km", "region=E", "region=N", "fuel=petrol"]
    np.testing.assert_allclose(written.loc[names], textbook_glm("poisson", names, known_noise=True), rtol=1e-4)
    assert main([*command, "--level", "95"]) == 2

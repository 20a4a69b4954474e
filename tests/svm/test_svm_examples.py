"""The examples, the guide and the published errors."""

import numpy as np
import pandas as pd
import published
import pytest
from pages import ROOT, run_page
from sklearn.svm import SVR

import rlsspec as rs

SPECS = ROOT / "specs"


def test_lapsvm_gets_the_moons_right_and_the_svm_does_not():
    table, truth = pd.read_csv(SPECS / "data" / "two_moons.csv"), np.repeat(["upper", "lower"], 100)
    assert table.moon.count() == 2
    svm, lapsvm = (rs.fit(rs.load(SPECS / f"two_moons_{name}.yaml")).predict(table) for name in ("svm", "lapsvm"))
    assert (lapsvm == truth).all()
    assert (svm == truth).mean() < 0.8


def test_svr_finds_the_curve_despite_the_outliers():
    table, fit = pd.read_csv(SPECS / "data" / "ripple.csv"), rs.fit(rs.load(SPECS / "svr.yaml"))
    theirs = SVR(gamma=0.1, tol=1e-9).fit(table[["x"]], table.y)
    assert fit.predict(table) == pytest.approx(theirs.predict(table[["x"]]), abs=1e-4)
    assert fit.predict(table) == pytest.approx(np.sinc(table.x.to_numpy() / np.pi), abs=0.12)
    assert np.count_nonzero(fit.coef) < len(table) / 3


def test_the_guide_runs(tmp_path):
    names = run_page("docs/svm.md", tmp_path)
    assert names["fit"].solver == "dual_coordinate_descent"
    assert (tmp_path / "lapsvm.png").exists()
    spec, X, y, dual = (names[name] for name in ("spec", "X", "y", "dual"))
    assert rs.verify(spec, X, y, dual.coef.value, dual.intercept, tolerance=1e-5)


@pytest.mark.parametrize("name", ["SVM", "LapSVM"])
def test_the_postal_digits_have_the_published_error(name):
    values, path = published.case("uspst_ssl")
    table = pd.read_csv(path).to_numpy()
    X, digits, gamma = table[:, :-1], table[:, -1], 1 / (2 * 9.4**2)
    graph = [rs.Laplacian(0.01 * 2007**2, 10, "heat", gamma, normalized=True, power=2)] * (name == "LapSVM")
    spec = rs.Spec(rs.Hinge(reduction="sum"), [rs.Ridge(1e-6), *graph], model=rs.Kernel(gamma=gamma))
    errors = []
    for _, split in pd.read_csv(published.data_file("uspst_splits.csv")).groupby("split"):
        known = np.isin(np.arange(len(X)), split.row)
        fit = rs.fit(spec, X, np.where(known, digits, np.nan)) if graph else rs.fit(spec, X[known], digits[known])
        assert fit.status == "optimal"
        errors.append(100 * np.mean(fit.predict(X[~known]) != digits[~known]))
    assert np.mean(errors) == pytest.approx(values[name], abs=0.1)

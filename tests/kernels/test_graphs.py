"""`laplacian` and `gradient_norm` on each kind of model."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from kernels.textbook import gaussian, graph, laplacian, laprls, minimum, root, sample, target_for, unlabelled
from numpy.testing import assert_allclose, assert_array_equal
from published import case, data_file
from scipy import sparse
from scipy.spatial.distance import cdist

import rlsspec as rs
from rlsspec.linalg import neighbours
from rlsspec.linalg.neighbour_cells import CellSearch

X, Y = sample()
FEW = unlabelled(Y, 12)
KERNEL = rs.Kernel(gamma=0.5)
RNG = np.random.default_rng(0)
SHAPES = {
    "plane": RNG.standard_normal((1700, 2)),
    "wide": RNG.standard_normal((900, 30)),
    "ties": RNG.integers(0, 4, (900, 3)) * 1.0,
    "wide ties": RNG.integers(0, 2, (900, 12)) * 1.0,
    "far apart": RNG.standard_normal((900, 12)) + 1e9 * RNG.integers(0, 3, (900, 1)),
    "uneven": RNG.standard_normal((900, 5)) * 10.0 ** np.arange(-9, 10, 4),
    "huge": RNG.standard_normal((900, 10)) * 1e100,
    "tiny beside an outlier": np.vstack([RNG.standard_normal((768, 3)) * 1e-30, np.eye(1, 3)]),
    "closer than single precision": RNG.integers(0, 3, (900, 4)) + 1e-9 * RNG.standard_normal((900, 4)),
    "sparse": sparse.csr_array(RNG.integers(1, 5, (500, 200)) * (RNG.random((500, 200)) < 0.02) * 1.0),
}


@pytest.mark.parametrize(("cells_from", "count"), [(10**6, 7), (0, 7), (0, 400)])
@pytest.mark.parametrize("shape", SHAPES)
def test_neighbours_are_exact_and_ties_go_to_the_earlier_row(shape, cells_from, count, monkeypatch):
    monkeypatch.setattr(neighbours, "_CELLS_FROM", cells_from)
    rows = SHAPES[shape]
    distances = cdist(*[rows.toarray() if shape == "sparse" else rows] * 2, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    expected = np.argsort(distances, axis=1, kind="stable")[:, :count]
    nearest, found = neighbours.nearest_neighbours(rows, count)
    assert_array_equal(nearest, expected)
    assert_allclose(found, np.take_along_axis(distances, expected, axis=1), rtol=1e-13)


@pytest.mark.parametrize(("columns", "share"), [(2, 0.35), (20, 0.53)])
def test_the_search_multiplies_a_pair_once_and_measures_few(columns, share):
    rows = np.random.default_rng(0).standard_normal((8000, columns))
    search = CellSearch(rows, 10)
    found = np.sort(search.run()[0], axis=1)
    assert_array_equal(found[::40], np.sort(np.argsort(cdist(rows[::40], rows))[:, 1:11], axis=1))
    assert search.multiplied < share * 8000**2 and search.measured < 70 * 8000


@pytest.mark.parametrize("power", [1, 2, 3])
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("edges", [{}, {"neighbors": 4, "weights": "heat", "gamma": 0.3}])
def test_laprls_is_the_textbook_formula(edges, normalized, power):
    term = rs.Laplacian(20, normalized=normalized, power=power, **edges)
    fit = rs.fit(rs.Spec("squared", [rs.Ridge(0.01), term], model=KERNEL), X, FEW)
    w, b = laprls(gaussian(X, X), FEW, 0.01, 20 * laplacian(graph(X, **edges), normalized, power))
    assert_allclose([*fit.coef, fit.intercept], [*w, b], atol=1e-9)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("loss", "normalized"), [("squared", False), ("squared", True), ("logistic", True)])
def test_a_linear_model_is_smoothed_on_its_raw_outputs(loss, normalized, standardize, form):
    rows, y = X * [1, 5, 0.2] + [3, 0, -1], unlabelled(target_for(loss, Y), 12)
    sd = rows.std(axis=0) if standardize else np.ones(3)
    terms = [rs.Lasso(0.02), rs.Laplacian(20, normalized=normalized)]
    fit = rs.fit(rs.Spec(loss, terms, standardize=standardize), form(rows), y)
    Q = 20 * laplacian(graph(rows / sd), normalized)
    value, outputs = minimum(rows, y, loss, lambda w: 0.02 * sd @ cp.abs(w), Q)
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(value, rel=1e-7)
    assert_allclose(fit.decision_function(rows), outputs, atol=1e-4)


@pytest.mark.parametrize(("normalized", "power"), [(False, 1), (True, 1), (False, 2), (True, 3)])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_signal_is_filled_in_along_its_graph(loss, normalized, power):
    W = graph(X, 4, "heat", 0.3)
    term = rs.Laplacian(20, graph=sparse.csr_array(W), normalized=normalized, power=power)
    fit = rs.fit(rs.Spec(loss, term, model="signal"), None, FEW)
    value = minimum(np.eye(40), FEW, loss, lambda w: 0, 20 * laplacian(W, normalized, power), intercept=False)[0]
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(value, rel=1e-6)


def test_an_own_graph_loses_the_rows_of_weight_zero():
    W, weights = graph(X), np.arange(40) % 5
    fit = rs.fit(
        rs.Spec("squared", [rs.Ridge(0.01), rs.Laplacian(20, graph=W + np.eye(40))], model=KERNEL), X, FEW, weights
    )
    kept = weights > 0
    w, _ = laprls(gaussian(X[kept], X[kept]), FEW[kept], 0.01, 20 * laplacian(W[kept][:, kept]), weights[kept])
    assert_allclose(fit.coef[kept], w, atol=1e-9)


def test_a_nystrom_model_takes_the_graph_of_all_rows():
    rows, y = sample(600)
    y = unlabelled(y, 30)
    fit = rs.fit(rs.Spec("squared", [rs.Ridge(0.01), rs.Laplacian(50)], model=rs.Kernel(gamma=0.5, rank=40)), rows, y)
    centres = rows[fit.coef != 0]
    C = gaussian(rows, centres)
    penalty = root(0.01 * gaussian(centres, centres) + 50 * C.T @ laplacian(graph(rows)) @ C).T
    assert fit.objective == pytest.approx(minimum(C, y, "squared", lambda w: cp.sum_squares(penalty @ w))[0], rel=1e-7)


def test_one_neighbour_gives_a_symmetric_graph():
    x, y = np.array([[0.0], [1], [3]]), np.array([1.0, np.nan, 2])
    fit = rs.fit(rs.Spec("squared", [rs.Ridge(0.1), rs.Laplacian(9, 1)], model=KERNEL), x, y)
    path = np.array([[1, -1, 0], [-1, 2, -1], [0, -1, 1]])
    assert_allclose(fit.coef, laprls(gaussian(x, x), y, 0.1, path)[0])


@pytest.mark.parametrize("model", [KERNEL, "linear"])
def test_rows_that_no_label_reaches_are_named(model):
    x, y = np.array([[0.0], [1], [10], [11], [50], [51]]), [1, None, -1, None, None, None]
    with pytest.warns(rs.FitWarning, match="no label reaches row 4, row 5 "):
        assert rs.fit(rs.Spec("squared", [rs.Ridge(0.1), rs.Laplacian(1, 1)], model=model), x, y).status == "optimal"


@pytest.mark.parametrize(
    ("model", "term", "words"),
    [
        ("linear", {"type": "laplacian", "graph": np.eye(3)}, "shape"),
        ("linear", {"type": "laplacian", "graph": np.triu(graph(X))}, "not symmetric"),
        ("linear", {"type": "laplacian", "graph": laplacian(graph(X))}, "0 or more"),
        ("linear", {"type": "laplacian", "graph": graph(X), "neighbors": 3}, "beside `graph`"),
        ("linear", {"type": "laplacian", "gamma": 1}, "heat"),
        ("signal", {"type": "laplacian"}, "Give `graph`"),
        ("signal", {"type": "gradient_norm"}, "no inputs"),
        (rs.Kernel("exponential"), {"type": "gradient_norm"}, "no known derivative"),
    ],
)
def test_what_cannot_work_is_refused(model, term, words):
    with pytest.raises(rs.SpecError, match=words):
        rs.fit(
            rs.Spec("squared", [rs.Ridge(1), term | {"lambda": 1}], model=model), None if model == "signal" else X, Y
        )


def slopes_gram(features, rows):
    """The mean of ‖∇f‖² as a quadratic form, by central differences."""
    slopes = [(features(rows + step) - features(rows - step)) / 2e-5 for step in 1e-5 * np.eye(rows.shape[1])]
    return sum(slope.T @ slope for slope in slopes) / len(rows)


@pytest.mark.parametrize("loss", ["squared", "hinge"])
@pytest.mark.parametrize(
    ("model", "features"),
    [
        ("linear", lambda A: A),
        ("polynomial", lambda A: np.column_stack([A, *(A[:, [j]] * A[:, j:] for j in range(3))])),
        (KERNEL, lambda A: gaussian(A, X)),
        (rs.Kernel("polynomial", 0.5, degree=3), lambda A: (0.5 * A @ X.T + 1) ** 3),
        (rs.Kernel("linear"), lambda A: A @ X.T),
    ],
)
def test_gradient_norm_is_the_mean_squared_gradient(model, features, loss):
    y = unlabelled(target_for(loss, Y), 12)
    fit = rs.fit(rs.Spec(loss, [rs.Ridge(0.01), rs.GradientNorm(0.1)], model=model), X, y)
    norm = np.eye(len(fit.coef)) if isinstance(model, str) else features(X)
    penalty = root(0.01 * norm + 0.1 * slopes_gram(features, X)).T
    value, outputs = minimum(features(X), y, loss, lambda w: cp.sum_squares(penalty @ w))
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(value, rel=1e-6)
    assert_allclose(fit.decision_function(X), outputs, atol=1e-3)


def test_laprls_on_the_postal_digits_has_the_published_error():
    published, path = case("uspst_ssl")
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    rows, digits = table[:, :-1], table[:, -1]
    splits = np.loadtxt(data_file("uspst_splits.csv"), delimiter=",", skiprows=1, dtype=int)
    gamma = 1 / (2 * 9.4**2)
    terms = [rs.Ridge(1e-6), rs.Laplacian(0.01 * 2007**2, 10, "heat", gamma, normalized=True, power=2)]
    spec = rs.Spec(
        rs.Squared(reduction="sum"), terms, model=rs.Kernel(gamma=gamma), intercept=False, task="classification"
    )
    errors = []
    for split in range(10):
        known = np.isin(np.arange(len(rows)), splits[splits[:, 0] == split, 1])
        fit = rs.fit(spec, rows, np.where(known, digits, np.nan))
        assert fit.status == "optimal"
        errors.append(100 * np.mean(fit.predict(rows[~known]) != digits[~known]))
    assert np.mean(errors) == pytest.approx(published["LapRLS"], abs=0.1)


def test_gradient_norm_on_a_singular_kernel_reports_its_true_objective_and_what_it_left_out():
    x, y = sample(60, 1)
    fit = rs.fit(rs.Spec("squared", [rs.Ridge(1e-3), rs.GradientNorm(0.1)], model=KERNEL, intercept=False), x, y)
    gaps = x.astype(np.longdouble) - x.T
    K, w = np.exp(-0.5 * gaps**2), fit.coef
    objective = np.mean((K @ w - y) ** 2) + 1e-3 * w @ (K @ w) + 0.1 * np.mean((gaps * K @ w) ** 2)
    assert fit.objective == pytest.approx(float(objective), rel=1e-7)
    assert "of 60 directions" in fit.details["approximation"]

    values, vectors = np.linalg.eigh(K.astype(float))
    lift = (vectors[:, -17:] / np.sqrt(values[-17:])).astype(np.longdouble)
    outputs, slopes = K @ lift, gaps * K @ lift
    system = outputs.T @ outputs + 0.06 * lift.T @ outputs + 0.1 * slopes.T @ slopes
    w = (lift @ np.linalg.solve(system.astype(float), (outputs.T @ y).astype(float))).astype(float)
    better = np.mean((K @ w - y) ** 2) + 1e-3 * w @ (K @ w) + 0.1 * np.mean((gaps * K @ w) ** 2)
    assert better < fit.objective * (1 - 1e-6)
    for each in (fit, rs.fit_path(fit.spec.updated({"penalty.0.lambda": "auto"}), x, y, lambdas=[1e-3])[0]):
        assert (each.status, each.certificate.lower_bound) == ("converged", -np.inf)
        assert "round-off" in each.certificate.reason
    assert {rs.verify(fit.spec, x, y, coef).verdict for coef in (fit.coef, w)} == {"unknown"}
    assert rs.verify(fit.spec, x, y, 0 * w, diagnose=False).verdict == "suboptimal"
    assert rs.fit(fit.spec.updated({"model.rank": 10}), x, y).status == "optimal"


@pytest.mark.parametrize("kernel", ["gaussian", "polynomial", "linear"])
def test_gradient_norm_keeps_its_bound_on_repeated_rows_and_constant_columns(kernel):
    x, y = sample(20)
    x = np.column_stack([np.vstack([x[:10], x[:10]]), np.ones(20)])
    assert (
        rs.fit(rs.Spec("squared", [rs.Ridge(1e-3), rs.GradientNorm(0.1)], model=rs.Kernel(kernel)), x, y).status
        == "optimal"
    )


def test_a_faint_ridge_beside_a_strong_graph_is_still_certified():
    rows, y = sample(200, 2)
    fit = rs.fit(rs.Spec("squared", [rs.Ridge(3e-8), rs.Laplacian(1e4)], model="kernel"), rows, unlabelled(y, 20))
    assert (fit.status, fit.solver) == ("optimal", "closed_form")


@pytest.mark.parametrize("term", [rs.Laplacian(1.0), rs.GradientNorm(0.1)])
def test_with_no_ridge_only_a_well_conditioned_kernel_has_a_bound(term):
    x, y = sample(60, 1)
    with warnings.catch_warnings(action="ignore", category=rs.FitWarning):
        fit = rs.fit(rs.Spec("squared", term, model=KERNEL), x, y)
    assert fit.status in ("converged", "stopped")
    assert fit.certificate.lower_bound == -np.inf
    gaps = x.astype(np.longdouble) - x.T
    f, slopes = np.exp(-0.5 * gaps**2) @ fit.coef, gaps * np.exp(-0.5 * gaps**2) @ fit.coef
    penalty = f @ laplacian(graph(x)) @ f if isinstance(term, rs.Laplacian) else 0.1 * np.mean(slopes**2)
    assert fit.objective == pytest.approx(float(np.mean((f + fit.intercept - y) ** 2) + penalty), rel=1e-3)
    x, y = sample(30)
    assert rs.fit(fit.spec, np.vstack([x[:15], x[:15]]), y).status == "optimal"

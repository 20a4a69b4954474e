"""The same spec on Dask arrays and in memory."""

import dask
import dask.array as da
import numpy as np
import pytest
from pages import run_page

import rlsspec as rs
from rlsspec.errors import DataError, FitWarning, NoMinimiserError, SolverError, SpecError
from rlsspec.fitting.arguments import bound, settings_for
from rlsspec.fitting.fit import fit_bound

ROWS = 3000
random = np.random.default_rng(0)
X = random.normal(size=(ROWS, 6)) * [1, 2, 0.5, 1, 3, 1] + [0, 5, 0, -2, 0, 1]
F = (X - X.mean(axis=0)) @ [1.0, -0.5, 0, 0, 0.2, 0]
NOISE = random.normal(size=ROWS)
WEIGHTS, OFFSET = random.integers(0, 4, ROWS).astype(float), 0.3 * random.normal(size=ROWS)
TARGETS = {
    "number": F + NOISE + 3,
    "pair": np.column_stack([F + NOISE, X[:, 2] - NOISE]),
    "class": np.where(F + NOISE > 0.5, "yes", "no"),
    "classes": np.digitize(F + X[:, 3] + 1.5 * NOISE, [-3, -1]),
    "count": random.poisson(np.exp(4 + 0.3 * F)).astype(float),
}


def blocks(array, rows=700):
    return da.from_array(array, chunks=(rows, *array.shape[1:]))


def term(name, lam=0.02, **fields):
    return {"type": name, "lambda": lam, **fields}


def assert_same(streamed, plain, accuracy=1e-6):
    assert streamed.status == plain.status
    assert streamed.objective == pytest.approx(plain.objective, rel=1e-8)
    assert streamed.certificate.lower_bound <= plain.objective * (1 + 1e-12)
    np.testing.assert_allclose(streamed.coef, plain.coef, atol=accuracy)
    np.testing.assert_array_equal(streamed.coef == 0, plain.coef == 0)
    if plain.spec.loss.type_name != "multinomial":
        np.testing.assert_allclose(streamed.intercept, plain.intercept, atol=10 * accuracy, rtol=1e-7)


def passes(spec, *data):
    binding = bound(spec, *data, None, None)
    fit_bound(binding, settings_for(binding.spec))
    return binding.data.blocks.passes


CASES = [
    ("number", {"loss": "squared"}),
    ("number", {"loss": "half_squared", "penalty": term("lasso", 0.1), "standardize": True}),
    ("number", {"loss": {"type": "squared", "reduction": "sum"}, "penalty": term("ridge", 50), "intercept": False}),
    ("number", {"loss": "squared", "penalty": term("l0", 0.05)}),
    ("number", {"loss": "squared", "penalty": term("adaptive_lasso")}),
    ("number", {"loss": "squared", "penalty": term("lasso"), "model": {"type": "polynomial", "degree": 2}}),
    ("number", {"loss": "root_mean_squared", "penalty": term("lasso", 0.05)}),
    ("number", {"loss": "none", "penalty": term("lasso", 1), "constraints": [{"type": "residual", "radius": 90}]}),
    ("pair", {"loss": "squared", "penalty": term("group_lasso", 0.1, groups="features")}),
    ("classes", {"loss": "squared", "task": "classification", "penalty": term("ridge")}),
    ("class", {"loss": "logistic"}),
    ("class", {"loss": "logistic", "penalty": term("lasso"), "standardize": True}),
    ("class", {"loss": "logistic", "penalty": [term("lasso", 0.01), term("tv", 0.01)], "intercept": False}),
    ("class", {"loss": "logistic", "constraints": [{"type": "linear", "matrix": [[1] * 6], "lower": 2, "upper": 2}]}),
    ("class", {"loss": "squared_hinge", "penalty": term("ridge"), "constraints": [{"type": "bounds", "lower": 0}]}),
    ("classes", {"loss": "logistic", "penalty": term("lasso")}),
    ("classes", {"loss": "multinomial", "penalty": term("elastic_net", l1_ratio=0.5)}),
    ("classes", {"loss": "multinomial", "penalty": term("group_lasso", groups="features")}),
    ("count", {"loss": "poisson", "penalty": term("lasso", 1.0)}),
    ("number", {"loss": {"type": "huber", "delta": 0.1}, "penalty": term("lasso", 0.005)}),
    ("class", {"loss": "logistic", "penalty": term("lasso"), "solver": "admm"}),
    ("number", {"loss": {"type": "huber", "delta": 1e-5}, "penalty": term("lasso", 1e-7)}),
    ("class", {"loss": "hinge", "penalty": term("ridge")}),
    ("classes", {"loss": "hinge", "penalty": term("ridge"), "standardize": True}),
    ("number", {"loss": {"type": "quantile", "tau": 0.8}, "penalty": term("lasso")}),
    ("number", {"loss": {"type": "epsilon_insensitive", "epsilon": 0.5}, "penalty": term("ridge")}),
]


@pytest.mark.parametrize(("target", "spec"), CASES)
def test_answers_equal_those_in_memory(target, spec):
    y = TARGETS[target]
    streamed = rs.fit(spec, blocks(X), blocks(y, 1100), blocks(WEIGHTS), OFFSET)
    assert streamed.status == "optimal" and streamed.certificate.evidence == "checked"
    assert_same(streamed, rs.fit(spec, X, y, WEIGHTS, OFFSET), 1e-5)


def test_passes():
    assert passes({"loss": "squared", "penalty": term("lasso", "auto")}, blocks(X), TARGETS["number"]) == 1
    assert passes({"loss": "logistic", "penalty": term("lasso")}, blocks(X), TARGETS["class"]) <= 11


def test_a_block_is_made_once_for_x_and_y():
    made = []

    def make(block):
        made.append(len(block))
        return block

    source = blocks(X).map_blocks(make, meta=X[:0])
    rs.fit({"loss": "squared"}, source, source[:, 0] ** 2)
    assert sum(made) == ROWS + 700  # the first is also looked at beforehand


@pytest.mark.parametrize(("target", "loss"), [("number", "squared"), ("class", "logistic"), ("number", "absolute")])
def test_huge_means_and_dependent_columns(target, loss):
    dummies = np.eye(3)[np.arange(ROWS) // 1000]
    hard = np.column_stack([X[:, 0] + 1e12, X[:, 1:], dummies, np.full(ROWS, 0.1)])
    spec = {"loss": loss, "penalty": term("ridge", 1e-3), "standardize": True}
    streamed, plain = rs.fit(spec, blocks(hard), TARGETS[target]), rs.fit(spec, hard, TARGETS[target])
    assert streamed.status == "optimal"
    assert streamed.objective == pytest.approx(plain.objective, rel=1e-9)
    np.testing.assert_allclose(streamed.coef, plain.coef, atol=1e-6)


def test_an_ill_conditioned_fit_keeps_its_digits():
    powers = np.vander(np.linspace(1, 2, ROWS), 7)[:, :-1]
    y = powers.sum(axis=1) + 1e-7 * NOISE
    coef, squares = np.linalg.lstsq(powers - powers.mean(axis=0), y - y.mean())[:2]
    fit = rs.fit({"loss": "squared"}, blocks(powers), y)
    assert fit.objective == pytest.approx(squares[0] / ROWS, rel=1e-6, abs=0)
    np.testing.assert_allclose(fit.coef, coef, atol=1e-6)


@pytest.mark.parametrize(("target", "loss"), [("number", "half_squared"), ("class", "logistic")])
def test_paths_have_the_same_grid(target, loss):
    spec, y = {"loss": loss, "penalty": term("lasso", "auto")}, TARGETS[target]
    streamed, plain = rs.fit_path(spec, blocks(X, 1500), y), rs.fit_path(spec, X, y)
    assert set(streamed.statuses) == {"optimal"}
    np.testing.assert_allclose(streamed.lambdas, plain.lambdas, rtol=1e-7)
    np.testing.assert_allclose(streamed.coefs, plain.coefs, atol=1e-6)


@pytest.mark.parametrize(
    ("target", "spec", "select"),
    [
        ("number", {"loss": "half_squared", "standardize": True}, {"rule": "one_se"}),
        ("pair", {"loss": "squared", "intercept": False, "lambdas": [1, 0.1, 0.01]}, {}),
        ("number", {"loss": "squared", "model": "polynomial", "lambdas": [0.1]}, {"grid": {"model.degree": [1, 2]}}),
        ("number", {"loss": "squared", "lambdas": [1, 0.1]}, {"metric": "mae"}),
        ("class", {"loss": "logistic", "lambdas": [0.1, 0.01]}, {}),
        ("number", {"loss": "absolute", "lambdas": [0.1, 0.01]}, {}),
    ],
)
def test_cross_validation_agrees_on_given_folds(target, spec, select):
    spec = spec | {"penalty": term("lasso", "auto"), "select": select | {"folds": (np.arange(ROWS) % 7 % 3).tolist()}}
    y = TARGETS[target]
    streamed, plain = rs.fit(spec, blocks(X), y, WEIGHTS, OFFSET), rs.fit(spec, X, y, WEIGHTS, OFFSET)
    np.testing.assert_allclose(streamed.selection.fold_scores, plain.selection.fold_scores, rtol=1e-6)
    assert streamed.lam == pytest.approx(plain.lam)
    assert_same(streamed, plain)


def test_random_folds_follow_the_seed():
    def scores(seed):
        spec = {"loss": "squared", "penalty": term("ridge", "auto"), "lambdas": [1, 0.1], "select": {"seed": seed}}
        return rs.fit(spec, blocks(X), TARGETS["number"]).selection.fold_scores

    assert scores(1).shape == (10, 2)
    assert (scores(1) == scores(1)).all() and (scores(1) != scores(2)).all()


def test_the_midpoint_of_optimal_intercepts():
    y = np.append(np.arange(1500.0), 5000 + np.arange(1500.0))
    fit = rs.fit({"loss": "absolute", "penalty": term("lasso", 100)}, blocks(X), y)
    assert fit.intercept == pytest.approx(np.median(y))


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("steps", [1, 3])
def test_a_stopped_fit_has_a_true_bound(loss, steps):
    spec = {"loss": loss, "penalty": term("lasso")}
    with pytest.warns(FitWarning):
        fit = rs.fit(spec, blocks(X), TARGETS["class"], max_iterations=steps, solver=FIRST_SOLVER[loss])
    assert fit.status == "stopped"
    assert fit.certificate.lower_bound <= rs.fit(spec, X, TARGETS["class"]).objective < fit.objective


FIRST_SOLVER = {"logistic": "coordinate_descent", "hinge": "admm"}


def test_no_dual_gives_a_false_bound():
    from rlsspec.certificate.judge import judge
    from rlsspec.certificate.verdict import Candidate

    spec, y = {"loss": "logistic", "penalty": term("lasso", factors=[0, 1, 1, 1, 1, 1])}, TARGETS["class"]
    binding, best = bound(spec, blocks(X, 1500), y, None, None), rs.fit(spec, X, y)
    coef, intercept = binding.units.to_working(best.coef[:, None], np.array([best.intercept]))
    bounds = []
    for size in np.geomspace(1e-6, 1, 25):
        guess = size * random.normal(size=(7, 1))
        candidate = Candidate(coef + size * random.normal(size=coef.shape), intercept, [guess])
        bounds.append(judge([binding.at(0.02)], [candidate], 1e-8)[0].bound.value)
    assert 0.5 * best.objective < max(bounds) <= best.objective


@pytest.mark.parametrize("y", [F > 0, (TARGETS["class"] == "yes") | (np.arange(ROWS) < 30)])
def test_separable_classes_have_no_minimiser(y):
    with pytest.raises(NoMinimiserError):
        rs.fit({"loss": "logistic"}, blocks(np.column_stack([X, np.arange(ROWS) < 30])), y)


def test_predictions_are_lazy():
    fit = rs.fit({"loss": "multinomial", "penalty": term("ridge")}, X, TARGETS["classes"])
    for method in (fit.predict, fit.decision_function, fit.predict_proba):
        lazy, plain = method(blocks(X), OFFSET), method(X, OFFSET)
        assert isinstance(lazy, da.Array) and (lazy.shape, lazy.dtype) == (plain.shape, plain.dtype)
        np.testing.assert_allclose(lazy.compute(), plain)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"model": {"type": "kernel", "kernel": "gaussian"}}, SpecError, "a kernel model has a coefficient for each"),
        ({"model": "signal"}, SpecError, "a signal"),
        ({"penalty": term("laplacian")}, SpecError, "built from all the rows"),
        ({"loss": "huber", "solver": "osqp"}, SolverError, "needs the rows in memory"),
        ({"penalty": term("ridge", "auto"), "select": {"time": True}}, SpecError, "select.time"),
        ({"penalty": term("ridge", "auto"), "select": "loo"}, SpecError, "loo needs"),
    ],
)
def test_refusals(changes, error, words):
    with pytest.raises(error, match=words):
        rs.fit({"loss": "squared", "penalty": term("ridge")} | changes, blocks(X), TARGETS["number"])


def test_bad_arrays():
    spoilt = X.copy()
    spoilt[2345, 2] = np.nan
    with pytest.raises(DataError, match="row 2345, column 'x2': the value is missing"):
        rs.fit({"loss": "squared"}, blocks(spoilt), TARGETS["number"])
    with pytest.raises(DataError, match="3,000 rows but y has 2,999"):
        rs.fit({"loss": "squared"}, blocks(X), blocks(F[1:]))
    with pytest.raises(DataError, match="two: rows and columns"):
        rs.fit({"loss": "squared"}, blocks(F), F)


@pytest.mark.parametrize(
    ("target", "loss", "penalty", "method"),
    [
        ("number", "squared", "ridge", "gcv"),
        ("pair", "squared", "ridge", "evidence"),
        ("number", "squared", "lasso", "bic"),
        ("number", "half_squared", "lasso", "universal"),
        ("class", "logistic", "ridge", "aic"),
    ],
)
def test_criteria_count_all_the_rows(target, loss, penalty, method):
    spec = {"loss": loss, "penalty": term(penalty, "auto"), "standardize": True, "select": method}
    streamed, plain = (rs.fit(spec, rows, TARGETS[target], WEIGHTS) for rows in (blocks(X, 1500), X))
    np.testing.assert_allclose(streamed.selection.lambdas, plain.selection.lambdas, rtol=1e-7)
    np.testing.assert_allclose(streamed.selection.scores, plain.selection.scores, rtol=1e-7)
    assert_same(streamed, plain)


@pytest.mark.parametrize(("loss", "penalty"), [("hinge", "lasso"), ("logistic", "tv")])
def test_lambda_max(loss, penalty):
    from rlsspec.fitting.lambda_max import lambda_max

    spec = {"loss": loss, "penalty": term(penalty, "auto")}
    streamed, plain = (lambda_max(bound(spec, rows, TARGETS["class"], None, None)) for rows in (blocks(X), X))
    assert streamed == pytest.approx(plain, rel=1e-4)


@pytest.mark.parametrize("penalty", ["l0", "mcp"])
def test_a_concave_penalty_on_a_smooth_loss_is_local(penalty):
    spec = {"loss": "logistic", "penalty": term(penalty, 0.01), "standardize": True}
    streamed, plain = (rs.fit(spec, rows, TARGETS["class"]) for rows in (blocks(X), X))
    assert streamed.status == "local"
    assert streamed.objective == pytest.approx(plain.objective, rel=1e-6)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_full_sets_of_dummies_with_no_penalty(loss):
    draws, rows = np.random.default_rng(3), 250_000
    sets = [np.eye(levels)[draws.integers(0, levels, rows)] for levels in (5, 7)]
    y = 1.0 * (sets[0][:, 0] + draws.normal(size=rows) > 0)
    streamed = rs.fit({"loss": loss}, blocks(np.hstack(sets), rows), y)
    independent = rs.fit({"loss": loss}, np.hstack([dummies[:, 1:] for dummies in sets]), y)
    assert streamed.status == "optimal" and streamed.objective == pytest.approx(independent.objective, rel=1e-10)


def test_the_guides_example(tmp_path):
    with dask.config.set(scheduler="threads"):
        names = run_page("docs/large-data.md", tmp_path)
        assert names["predictions"].compute().std() == pytest.approx(5**0.5, abs=0.05)
    np.testing.assert_allclose(names["fit"].coef[:3], [1, -2, 0], atol=0.02)

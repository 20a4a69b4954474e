"""The code that only large problems reach: panels of columns, gathered columns, and paths on two threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import rlsspec as rs
from rlsspec.clock import OutOfTime
from rlsspec.linalg.matrix_design import MatrixDesign
from rlsspec.linalg.moments import column_moments
from rlsspec.linalg.threads import _blas, workers
from rlsspec.solvers.coordinate.solver import CoordinateDescent
from rlsspec.solvers.coordinate.support import Support


@pytest.mark.parametrize("twins", [None, 0.0, 1e-7, 1e-3])
@pytest.mark.parametrize(("lower", "upper"), [(-np.inf, np.inf), (0.0, np.inf), (-0.3, 0.5)])
@pytest.mark.parametrize(("rows", "l2"), [(600, 0.0), (250, 0.0), (250, 0.01)])
def test_large_supports_meet_the_optimality_conditions(twins, lower, upper, rows, l2):
    rng, size = np.random.default_rng(0), 401
    X = rng.normal(size=(rows, size)) / rows**0.5
    if twins is not None:
        X[:, :100] = X[:, 100:200] + twins * X[:, :100]
    y = X @ rng.normal(size=size) + 0.05 * rng.normal(size=rows)
    hessian, w, gradient = X.T @ X, np.zeros(size), -X.T @ y
    support = None
    for l1, stale in [(1.0, True), (0.1, True), (0.003, False), (0.002, True), (0.3, False)]:
        box = np.repeat([[l1], [l2], [lower], [upper]], size, axis=1)
        support = support or Support(w, box)
        support.minimise(hessian, box, w, gradient, stale, 1e-15 * np.linalg.norm(y))
        np.testing.assert_allclose(gradient, X.T @ (X @ w - y), atol=1e-9)
        moved = w - X.T @ (X @ w - y) - l2 * w
        np.testing.assert_allclose(w, np.clip(moved - np.clip(moved, -l1, l1), lower, upper), atol=1e-9)
        assert lower <= w.min() <= w.max() <= upper


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_gathered_products_equal_plain_ones_on_every_thread(standardize, order):
    X = np.random.default_rng(0).normal(size=(100, 1200)).copy(order)
    X[:, ::7] += 1e6
    X[:, 5] = 3.0
    design, centred = MatrixDesign(X, column_moments(X, None, True), standardize), X - X.mean(axis=0)
    plain = centred / np.maximum(centred.std(axis=0), 1e-9) if standardize else centred

    def multiply(seed):
        rng = np.random.default_rng(seed)
        for count in [0, 3, 90, 90, 100, 2, 300, 300, 1, 301, 40]:
            w = np.zeros((1200, rng.integers(1, 4)))
            w[rng.choice(400, count, replace=False)] = rng.normal(size=(count, w.shape[1]))
            np.testing.assert_allclose(design.apply(w), plain @ w, atol=1e-7)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(multiply, range(4)))


def group_path(loss="half_squared"):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 2000))
    y = X[:, :20].sum(axis=1) + rng.normal(size=250)
    spec = rs.Spec(loss=loss, penalty=rs.GroupLasso("auto", groups=np.arange(2000).reshape(-1, 5).tolist()))
    lambdas = np.geomspace(1, 0.1, 30) * (0.1 if loss == "logistic" else 1)
    return rs.fit_path(spec, X, y > 0 if loss == "logistic" else y, lambdas)


@pytest.fixture
def two_threads():
    with threadpool_limits(2, "blas"):
        before = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
        if 2 not in before.values():
            pytest.skip("BLAS has one thread")
        yield
        assert before.items() <= {library["filepath"]: library["num_threads"] for library in threadpool_info()}.items()


def before_each_stretch(monkeypatch, action):
    walk = CoordinateDescent._walk

    def watched(self, referee, pending, lead_in):
        action(pending[0])
        walk(self, referee, pending, lead_in)

    monkeypatch.setattr(CoordinateDescent, "_walk", watched)


@pytest.mark.parametrize("loss", ["half_squared", "logistic"])
def test_a_split_path_equals_a_whole_one(loss, monkeypatch, two_threads):
    with threadpool_limits(1, "blas"):
        whole = group_path(loss)
    threads = set()
    before_each_stretch(monkeypatch, lambda _: threads.add(threading.get_ident()))
    for split, fit in zip(group_path(loss), whole, strict=True):
        assert (split.status, split.solver) == ("optimal", "coordinate_descent")
        assert split.objective == pytest.approx(fit.objective, rel=1e-8)
        np.testing.assert_allclose(split.coef, fit.coef, atol=1e-5)
    assert len(threads) == 2


@pytest.mark.parametrize(
    ("error", "failing"), [(KeyboardInterrupt, 0), (ZeroDivisionError, 27), (OutOfTime, 0), (OutOfTime, 27)]
)
def test_a_failure_on_either_thread_ends_the_path_cleanly(error, failing, monkeypatch, two_threads):
    def fail(first):
        if first == failing:
            raise error

    before_each_stretch(monkeypatch, fail)
    running = threading.active_count()
    if error is OutOfTime:
        with pytest.warns(rs.FitWarning, match="time limit"):
            assert group_path()[failing + 2].status == "stopped"
    else:
        with pytest.raises(error):
            group_path()
    assert threading.active_count() <= running


def test_a_blas_built_without_threads_does_not_forbid_them(two_threads):
    pytest.importorskip("scs")
    _blas.cache_clear()
    with workers(2) as (_, threads):
        assert threads == 2

"""Time limits, threads, forks and sizes that must not be met with a hang or a MemoryError."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import pytest
from reference import minimise, regression_data
from scipy import sparse

import rlsspec as rs
from rlsspec.solvers.conic import back_ends, isolation

DEAF = "ecos" if find_spec("ecos") else "clarabel"  # ECOS takes no time limit
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")


def sparse_data(size):
    rng = np.random.default_rng(0)
    X = sparse.csr_array((rng.normal(size=4 * size), rng.integers(size, size=(2, 4 * size))), shape=(size, size))
    return X, X @ rng.normal(size=size)


def in_a_new_process(statement, threaded):
    """What a statement prints, and its CPU time. Another thread forbids the fork, so a worker is used instead."""
    script = f"""
import os, signal, threading, cvxpy, numpy as np, rlsspec as rs
from scipy import sparse
rng = np.random.default_rng(0)
X = sparse.csr_array((rng.normal(size=160_000), rng.integers(40_000, size=(2, 160_000))), shape=(40_000, 40_000))
spec, y = rs.Spec("half_squared", rs.Lasso(1e-5)), X @ rng.normal(size=40_000)
signal.signal(signal.SIGALRM, signal.default_int_handler)
done = threading.Event()
if {threaded}:
    threading.Thread(target=done.wait).start()
before = sum(os.times()[:4])
try:
    {statement}
except KeyboardInterrupt:
    print("interrupted")
finally:
    done.set()
print(sum(os.times()[:4]) - before)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=120)
    printed, seconds = run.stdout.split()
    return printed, float(seconds)


@linux_only
@pytest.mark.parametrize(("solver", "threaded"), [("clarabel", False), (DEAF, False), (DEAF, True)])
def test_a_back_end_is_stopped_inside_its_factorisation(solver, threaded):
    status, seconds = in_a_new_process(f"print(rs.fit(spec, X, y, solver={solver!r}, time_limit=0.7).status)", threaded)
    assert (status, seconds < 5) == ("stopped", True)


@linux_only
@pytest.mark.parametrize("threaded", [False, True])
def test_ctrl_c_stops_a_back_end(threaded):
    ending, seconds = in_a_new_process(
        "signal.alarm(1); rs.fit(spec, X, y, solver='clarabel', time_limit=30)", threaded
    )
    assert (ending, seconds < 5) == ("interrupted", True)


@pytest.mark.parametrize("solver", ["clarabel", "osqp", "scs", DEAF])
def test_a_worker_gives_the_same_answer(solver, monkeypatch):
    monkeypatch.setattr(back_ends, "_MOST_ENTRIES_IN_PROCESS", 0)
    X, y = regression_data(0, 30, 5)
    w = cp.Variable(5)
    with ThreadPoolExecutor(1) as thread:  # from which nothing is forked
        fit = thread.submit(rs.fit, rs.Spec("absolute", rs.Ridge(0.1), intercept=False), X, y, solver=solver).result()
    assert (fit.status, os.getpid() in isolation._idle) == ("optimal", True)
    assert fit.objective == pytest.approx(minimise(cp.norm1(y - X @ w) / 30 + 0.1 * cp.sum_squares(w)))


def test_a_worker_that_dies_is_replaced():
    assert isolation._in_a_worker(sys.exit) is None
    assert isolation._in_a_worker(os.getpid) not in (None, os.getpid())


def objective_by(solver):
    X, y = regression_data(0, 300, 150)
    fit = rs.fit(rs.Spec("absolute", rs.Lasso(0.05)), X, y, solver=solver)
    assert fit.status == "optimal"
    return fit.objective


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_processes_repeat_a_fit():
    solvers = ["auto", "clarabel"]
    expected = pytest.approx([objective_by("clarabel")] * 2, rel=1e-8)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(objective_by, solvers)) == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(objective_by, solvers).get(60) == expected


def test_a_first_compile_is_not_charged_to_the_time_limit(tmp_path):
    script = """
import numpy as np, rlsspec as rs, scipy.linalg, scipy.sparse, rlsspec.linalg.jit
X = np.random.default_rng(0).normal(size=(300, 600))
print(rs.fit(rs.Spec("half_squared", rs.Lasso(0.05)), X, X[:, :50].sum(axis=1), time_limit=1.5).status)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert run.stdout == "optimal\n"
    assert "compiling" in run.stderr


def test_huge_groups_of_sparse_columns_are_not_made_dense():
    X, y = sparse_data(100_000)
    halves = np.arange(100_000).reshape(2, -1).tolist()
    assert rs.fit(rs.Spec("half_squared", rs.GroupLasso(1e-5, groups=halves)), X, y).status == "optimal"


def test_a_tall_nuclear_norm_compiles_to_small_cones():
    X, Y = regression_data(0, 20, 60, targets=3)
    fit = rs.fit(rs.Spec("squared", rs.Nuclear(0.5), intercept=False), X, Y, solver="cvxpy")
    # The answer lies in the row space of X, where the plain form is small.
    left, values, _ = np.linalg.svd(X, full_matrices=False)
    w = cp.Variable((20, 3))
    assert fit.status == "optimal"
    assert fit.objective == pytest.approx(minimise(cp.sum_squares(Y - left * values @ w) / 20 + cp.normNuc(w) / 2))


def test_expansions_past_their_limits_are_refused_at_once():
    wide, before = np.random.default_rng(0).normal(size=(4, 100_000)), time.process_time()
    for penalty, y in [(rs.Nuclear(0.1), wide[:, :3]), (rs.Slope(0.1, weights=np.linspace(2, 1, 100_000)), wide[:, 0])]:
        with pytest.raises(rs.SolverError, match="past its limit"):
            rs.fit(rs.Spec("squared", penalty), wide, y, solver="clarabel")
    with pytest.raises(rs.DataError, match="1,000 classes in 300,000 rows"):
        rs.fit(rs.Spec("multinomial", rs.Ridge(1)), np.ones((300_000, 1)), np.arange(300_000) % 1000)
    assert time.process_time() - before < 3

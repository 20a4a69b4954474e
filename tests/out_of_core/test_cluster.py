"""Worker processes on loopback, which these tests start and stop."""

import json
import logging
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import rlsspec as rs
from rlsspec.cli import main
from rlsspec.errors import DataError

random = np.random.default_rng(2)
X = random.normal(size=(4000, 5))
Y = X @ [1.0, -1.0, 0, 0, 0.5] + random.normal(size=len(X))
LASSO = {"type": "lasso", "lambda": 0.02}


def two_workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    # Without its dashboard a scheduler still serves a few pages, by default on a fixed port.
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=pages, **options)


@pytest.fixture(scope="module")
def cluster():
    with two_workers() as started:
        yield started


@pytest.fixture
def own_client():
    with two_workers() as started, Client(started) as connected, dask.config.set(scheduler=connected):
        yield connected


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected, dask.config.set(scheduler=connected):
        yield connected


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
def test_answers_equal_those_in_memory(client, loss):
    spec, y = {"loss": loss, "penalty": LASSO}, Y if loss == "squared" else Y > 0
    streamed, plain = rs.fit(spec, da.from_array(X, chunks=(1000, 5)), y), rs.fit(spec, X, y)
    assert streamed.status == "optimal" and streamed.objective == pytest.approx(plain.objective, rel=1e-9)
    np.testing.assert_allclose(streamed.coef, plain.coef, atol=1e-6)


def test_persisted_collections(client):
    spec, plain = {"loss": "squared"}, rs.fit({"loss": "squared"}, X, Y)
    for rows in (da.from_array(X, chunks=(1000, 5)) + 0, dd.from_pandas(pd.DataFrame(X), npartitions=3) + 0):
        np.testing.assert_allclose(rs.fit(spec, held := rows.persist(), Y).coef, plain.coef, atol=1e-10)
        np.testing.assert_allclose(plain.predict(held).compute(), plain.predict(X), atol=1e-10)


def test_the_scheduler_option(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(y=Y)
    for part in range(2):
        frame[part::2].to_csv(f"part-{part}.csv", index=False)
    (tmp_path / "spec.yaml").write_text("data: {path: 'part-*.csv', target: y}\nloss: squared\n")
    option, before = ["--scheduler", cluster.scheduler_address], cluster.scheduler.n_tasks
    with dask.config.set(scheduler=None):
        assert main(["fit", "spec.yaml", "--json", "--out", "model.zip", *option]) == 0
        answer, between = json.loads(capsys.readouterr().out), cluster.scheduler.n_tasks
        assert main(["predict", "model.zip", "part-*.csv", *option]) == 0
    assert before < between < cluster.scheduler.n_tasks
    assert answer["objective"] == pytest.approx(rs.fit({"loss": "squared"}, X, Y).objective)
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(X)


def test_a_workers_error_reaches_the_caller(client):
    with pytest.raises(DataError, match="row 3000, column 'x0'"):
        rs.fit({"loss": "squared"}, da.from_array(np.insert(X[1:], 3000, np.inf, axis=0), chunks=(1000, 5)), Y)


@pytest.mark.parametrize(
    ("spec", "y", "fatal_read"),
    [
        ({"loss": "squared", "penalty": LASSO | {"lambda": "auto"}}, Y, 1),
        ({"loss": "logistic", "penalty": LASSO}, Y > 0, 4),
    ],
)
def test_killing_a_worker_changes_nothing(own_client, tmp_path, spec, y, fatal_read):
    log, workers = tmp_path / "reads", set(own_client.run(os.getpid).values())

    def read(block, block_id=None):
        if block_id[0] == 5:
            with log.open("a") as stream:
                print(os.getpid(), file=stream)
            if len(log.read_text().split()) == fatal_read and os.getpid() in workers:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(X, chunks=(500, 5))
    shaken = rs.fit(spec, rows.map_blocks(read, meta=X[:0]), y)
    assert int(log.read_text().split()[fatal_read - 1]) in workers - set(own_client.run(os.getpid).values())
    with dask.config.set(scheduler="synchronous"):
        calm = rs.fit(spec, rows, y)
    assert shaken.status == "optimal" and shaken.lam == pytest.approx(calm.lam, rel=1e-12)
    np.testing.assert_allclose(shaken.coef, calm.coef, rtol=1e-10)

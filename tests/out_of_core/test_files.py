"""Folders, globs and Dask frames."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rlsspec as rs
from rlsspec.cli import main
from rlsspec.data.blocks import pieces
from rlsspec.errors import DataError

ROWS = 600
LASSO = {"type": "lasso", "lambda": 0.01}


@pytest.fixture
def frame():
    random = np.random.default_rng(1)
    town = np.array(["York", "Ely", "Bath", "Ayr"])[np.arange(ROWS) // 200 + random.integers(0, 2, ROWS)]
    a, b = random.normal(size=(2, ROWS))
    y = a - b + (town == "Ely") + random.normal(size=ROWS)
    return pd.DataFrame({"a": a, "town": town, "b": b, "w": random.integers(0, 3, ROWS), "y": y})


def write(frame, folder, kind="csv"):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for number, start in enumerate(range(0, len(frame), 200)):
        getattr(frame[start : start + 200], f"to_{kind}")(folder / f"part-{number}.{kind}", index=False)
    return folder


def spec_for(place=None, data=None, **keys):
    source = {"target": "y", "weights": "w"} | ({"path": str(place)} if place else {}) | (data or {})
    return {"data": source, "loss": "squared"} | keys


def assert_same(streamed, plain):
    assert streamed.status == "optimal" and list(streamed.names) == list(plain.names)
    assert streamed.objective == pytest.approx(plain.objective, rel=1e-9)
    np.testing.assert_allclose(streamed.coef, plain.coef, atol=1e-6)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("keys", [{}, {"model": "polynomial", "penalty": {"type": "ridge", "lambda": 0.1}}])
def test_levels_agree_across_files(frame, tmp_path, kind, keys):
    folder, plain = write(frame, tmp_path / "rows [1]", kind), rs.fit(spec_for(**keys), frame)
    assert_same(rs.fit(spec_for(folder, **keys)), plain)
    assert_same(rs.fit(spec_for(folder / f"part-*.{kind}", **keys)), plain)
    np.testing.assert_allclose(plain.predict(folder).compute(), plain.predict(frame))


def test_frames(frame):
    frame["y"] = np.where(frame["y"] > 0, "up", "down")
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy.map_partitions(lambda part: part[part.index >= 150]), frame[150:]  # the first partition is empty
    spec = spec_for(loss="logistic", penalty={"type": "group_lasso", "lambda": 0.01, "groups": "features"})
    plain = rs.fit(spec, frame)
    assert_same(streamed := rs.fit(spec, lazy), plain)
    assert_same(rs.fit(spec, lazy.drop(columns="y"), lazy["y"]), plain)
    assert_same(rs.fit(spec, lazy.drop(columns="y"), frame["y"]), plain)
    assert streamed.predict(lazy).compute().tolist() == plain.predict(frame).tolist()


@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_gaps_and_a_column_of_folds(frame, tmp_path, missing):
    frame["fold"] = np.array(["p", "q", "r"])[np.arange(ROWS) % 3]
    frame.loc[:199, "a"] = np.nan  # all of the first file
    frame.loc[::17, "town"] = None
    frame.loc[::29, "y"] = np.nan
    keys = {"penalty": {"type": "ridge", "lambda": "auto"}, "select": {"folds": "fold"}, "data": {"missing": missing}}
    streamed, plain = rs.fit(spec_for(write(frame, tmp_path / "rows"), **keys)), rs.fit(spec_for(**keys), frame)
    np.testing.assert_allclose(streamed.selection.fold_scores, plain.selection.fold_scores, rtol=1e-7)
    assert_same(streamed, plain)


def test_a_group_stays_in_one_fold(frame, tmp_path):
    from rlsspec.fitting.arguments import bound

    frame["shop"] = np.arange(ROWS) % 40
    keys = {"penalty": {"type": "ridge", "lambda": "auto"}, "select": {"groups": "shop", "folds": 4}}
    data = bound(spec_for(write(frame, tmp_path / "rows"), **keys), None, None, None, None).data
    pairs = data.reduce(
        lambda part: set(zip(part.data.column("shop"), part.folds, strict=True)), lambda s: set().union(*s)
    )
    assert len(pairs) == 40 and {fold for _, fold in pairs} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [("b", "oops", "not a number"), ("a", None, "missing"), ("w", -1, "negative"), ("y", None, "target is missing")],
)
def test_a_bad_row_names_its_file(frame, tmp_path, column, cell, words):
    frame[column] = frame[column].astype(object)
    frame.loc[410, column] = cell
    with pytest.raises(DataError, match=f"part-2.csv line 12, column '{column}'.*{words}"):
        rs.fit(spec_for(write(frame, tmp_path / "rows")))


def test_a_large_parquet_file_is_read_by_row_groups(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_CELLS_A_PIECE", 1000)
    frame.loc[410, "a"] = np.inf
    frame.assign(w=1).to_parquet(tmp_path / "all.parquet", row_group_size=100)
    assert len(pieces.file_parts(tmp_path)) == 3
    with pytest.raises(DataError, match=r"all\.parquet row 410, column 'a'"):
        rs.fit(spec_for(tmp_path))


def test_bad_folders(frame, tmp_path):
    with pytest.raises(DataError, match=r"has no \.parquet"):
        rs.fit(spec_for(tmp_path / "*.csv"))
    folder = write(frame, tmp_path / "rows")
    frame.drop(columns="b").to_csv(folder / "part-3.csv", index=False)
    with pytest.raises(DataError, match=r"part-3\.csv has no column 'b'"):
        rs.fit(spec_for(folder))
    with pytest.raises(DataError, match="holds the folder rows"):
        rs.fit(spec_for(tmp_path))
    with pytest.raises(DataError, match="needs all the rows in memory"):
        rs.verify(spec_for(folder), coef=np.zeros(5), intercept=0)


def test_commands(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(frame, tmp_path / "rows")
    (tmp_path / "spec.yaml").write_text(rs.Spec(**spec_for("rows", penalty=LASSO)).to_yaml())
    for command in ("check", "explain", "path"):
        assert main([command, "spec.yaml"]) == 0
    capsys.readouterr()
    assert main(["fit", "spec.yaml", "--out", "model.zip", "--report", "report.html"]) == 0
    assert f"{np.count_nonzero(frame['w'])} rows" in capsys.readouterr().out
    assert main(["predict", "model.zip", "rows/*.csv", "--out", "out.csv"]) == 0
    np.testing.assert_allclose(
        pd.read_csv("out.csv")["y"], rs.fit(spec_for(penalty=LASSO), frame).predict(frame), atol=1e-7
    )
    assert main(["predict", "model.zip", "rows", "--out", "rows/part-0.csv"]) == 2
    assert "one of the data files" in capsys.readouterr().err

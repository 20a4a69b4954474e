import errno
import json
import os
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rlsspec as rs
from rlsspec.terms.catalogue import CATALOGUE

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(60, 40)), RANDOM.normal(size=60)
RIDGE = rs.Spec(loss="squared", penalty=rs.Ridge(0.1))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.any"


def reloaded(fit, file):
    fit.save(file)
    return rs.load_fit(file)


@pytest.mark.parametrize(
    ("changes", "inputs", "y"),
    [
        ({}, X, Y),
        ({"standardize": True}, sparse.csr_array(X), X[:, :3] + 1),
        ({"model": {"type": "polynomial", "degree": 3}}, X[:, :3], Y),
        ({"model": "signal"}, None, Y),
        ({"data.missing": "mean"}, pd.DataFrame({"a": np.where(Y > 1, np.nan, Y), "b": [*"uvw"] * 20}), X[:, 0]),
        ({"penalty.factors": {"$array": 2}}, pd.DataFrame({"$array": Y}), X[:, 0]),
    ],
)
def test_a_loaded_fit_is_the_same(file, changes, inputs, y):
    fit = rs.fit(RIDGE.updated(changes), inputs, y)
    loaded = reloaded(fit, file)
    assert os.listdir(file.parent) == [file.name]
    assert loaded.predict(inputs).tobytes() == fit.predict(inputs).tobytes()
    for field in ("spec", "certificate", "objective", "status", "solver", "lam", "target_names", "history"):
        assert getattr(loaded, field) == getattr(fit, field)
    assert list(loaded.names) == list(fit.names) and type(loaded.intercept) is type(fit.intercept)


@pytest.mark.parametrize(
    "classes",
    [[False, True], [3, 7, 9], [0.5, 1.5], ["1", "02"], np.array(["a", "é"], object), np.array([1, 2], np.uint8)],
)
def test_classes_keep_their_type(file, classes):
    fit = rs.fit(RIDGE.updated({"task": "classification"}), X, np.resize(classes, 60))
    before, after = fit.predict(X), reloaded(fit, file).predict(X)
    assert before.dtype == after.dtype and repr(before.tolist()) == repr(after.tolist())


def test_infinities_and_details_survive(file):
    fit = rs.fit(RIDGE, X, Y)
    certificate = replace(fit.certificate, lower_bound=-np.inf, relative_gap=np.inf)
    loaded = reloaded(replace(fit, certificate=certificate, details={"knots": Y, "more": {1: np.int64(2)}}), file)
    assert loaded.certificate == certificate
    assert np.array_equal(loaded.details["knots"], Y) and loaded.details["more"] == {1: 2}


def test_matrices_are_binary_and_their_files_may_go(file, tmp_path):
    fit = rs.fit(rs.Spec(loss="squared", penalty=rs.Tikhonov(1, matrix=X)), X, Y)
    assert reloaded(fit, file).spec == fit.spec
    with ZipFile(file) as archive:
        assert len(archive.read("fit.json")) < 3000
    np.save(matrix := tmp_path / "matrix.npy", X)
    fit = rs.fit(fit.spec.updated({"penalty.matrix": matrix}), X, Y)
    matrix.unlink()
    assert np.array_equal(reloaded(fit, file).predict(X), fit.predict(X))


def test_a_users_penalty_need_not_be_there(file):
    class Named(rs.Ridge, name="saved_ridge"):
        note: str = ""

    class Unnamed(rs.Ridge):
        lam: float = 0.1

    fit = rs.fit(rs.Spec(loss="squared", penalty=Named(0.1, note="kept")), X, Y)
    assert reloaded(fit, file).spec == fit.spec
    del CATALOGUE["penalty"]["saved_ridge"]
    loaded = reloaded(rs.load_fit(file), file)
    assert np.array_equal(loaded.predict(X), fit.predict(X)) and loaded.spec.to_yaml() == fit.spec.to_yaml()
    assert "saved_ridge" not in CATALOGUE["penalty"]
    with pytest.raises(rs.SpecError, match="code of the penalty 'saved_ridge'"):
        rs.fit(loaded.spec, X, Y)
    fit = rs.fit(rs.Spec(loss="squared", penalty=Unnamed()), X, Y)
    assert np.array_equal(reloaded(fit, file).predict(X), fit.predict(X))


def test_an_absent_loss_never_predicts_with_the_wrong_mean(file):
    class Same(rs.Squared):
        pass

    class Exponential(rs.Squared):
        def mean(self, f):
            return np.exp(f)

    fit = rs.fit(rs.Spec(loss=Same()), X, Y)
    assert np.array_equal(reloaded(fit, file).predict(X), fit.predict(X))
    loaded = reloaded(rs.fit(rs.Spec(loss=Exponential()), X, Y), file)
    assert np.array_equal(loaded.decision_function(X), fit.decision_function(X))
    with pytest.raises(rs.SpecError, match="code of the loss"):
        loaded.predict(X)


def test_damage_is_refused_or_harmless(file):
    fit = rs.fit(RIDGE, X, Y)
    fit.save(file)
    whole = file.read_bytes()
    for at in range(0, len(whole), 23):
        file.write_bytes(whole[:at])
        with pytest.raises(rs.DataError, match=r"cut short|not a saved fit"):
            rs.load_fit(file)
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :])
        try:
            assert np.array_equal(rs.load_fit(file).predict(X), fit.predict(X))
        except rs.DataError as error:
            assert file.name in str(error)


def test_foreign_and_newer_files(file, tmp_path):
    np.savez(tmp_path / "other.npz", X=X)
    with pytest.raises(rs.DataError, match="not a saved fit"):
        rs.load_fit(tmp_path / "other.npz")
    with ZipFile(file, "w") as archive:
        archive.writestr("fit.json", json.dumps({"kind": "rlsspec fit", "format": 99}))
    with pytest.raises(rs.DataError, match="upgrade"):
        rs.load_fit(file)


def test_a_full_disk_leaves_the_old_file(file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    file.write_text("old")
    fit = rs.fit(RIDGE, X, Y)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rs.Error, match="No space left"):
        fit.save(file)
    assert file.read_text() == "old" and os.listdir(file.parent) == [file.name]

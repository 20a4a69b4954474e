import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rlsspec.data.matrix_file import read_matrix
from rlsspec.data.summary import describe_table
from rlsspec.errors import DataError

X = np.array([[1.5, 0.0, 2.0], [0.0, 3.0, 0.0]])


def test_parquet(load, tmp_path, monkeypatch):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"c": ["v", "u"], "y": [1, 2]}, index=[7, 3]).to_parquet(path)
    assert load(path, target="y").X.tolist() == [[0, 1], [1, 0]]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DataError, match=r"rlsspec\[parquet\]"):
        load(path, target="y")


def test_npz(load, tmp_path):
    path = tmp_path / "t.npz"
    np.savez(path, X=X, y=[1, 2], w=[3, 4])
    data = load(path, weights="w", drop=["x1"])
    assert data.X.tolist() == data.encoding.transform(path)[0].tolist() == [[1.5, 2], [0, 0]]
    assert data.weights.tolist() == [3, 4]
    np.savez(path, X=np.array([[{}]]), y=[1])
    with pytest.raises(DataError, match="pickled"):
        load(path)


def test_sparse_npz(load, tmp_path):
    path, csr = tmp_path / "t.npz", sparse.csr_array(X)
    np.savez(path, format="csr", shape=X.shape, data=csr.data, indices=csr.indices, indptr=csr.indptr, y=[1, 2])
    assert load(path).X.toarray().tolist() == X.tolist()


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_as_scikit_learn_writes_it(load, write, tmp_path, zero_based):
    from sklearn.datasets import dump_svmlight_file

    dump_svmlight_file(X, [1, -1], str(tmp_path / "train"), zero_based=zero_based, comment="made here")
    data = load(tmp_path / "train", labels=True)
    assert data.X.toarray().tolist() == X.tolist() and data.y.tolist() == [1, -1]
    new = write(f"1 {2 - zero_based}:5\n", "new")
    assert data.encoding.transform(new)[0].toarray().tolist() == [[0, 5, 0]]


@pytest.mark.parametrize("row", ["1 2:x", "1 2:1 2:3", "1 99999999999999999999:1", "1 2"])
def test_a_bad_libsvm_row_is_named(load, write, row):
    with pytest.raises(DataError, match="line 2"):
        load(write(f"1 1:1\n{row}\n", "train"))


@pytest.mark.parametrize("name", ["t.npz", "t.parquet", "t.csv.gz", "t.xlsx"])
def test_a_file_that_is_not_what_its_name_says(load, write, name):
    with pytest.raises(DataError, match="cannot be read"):
        load(write("nonsense", name), target="y")


def test_matrix_files(write, tmp_path):
    for text in ("1.5,0,2\n0,3,0\n", "a\tb\tc\n1.5\t0\t2\n0\t3\t0\n", ",0,1,2\n0,1.5,0,2\n1,0,3,0", "1.5 0 2\n0 3 0\n"):
        assert read_matrix(write(text)).tolist() == X.tolist()
    np.save(tmp_path / "m.npy", X)
    assert read_matrix(tmp_path / "m.npy").tolist() == X.tolist()
    sparse.save_npz(tmp_path / "m.npz", sparse.coo_matrix(X))
    assert read_matrix(tmp_path / "m.npz").toarray().tolist() == X.tolist()
    for text, place in [
        ("1,2\n3,\n", "line 2"),
        ("1,2\n3\n", "line 2"),
        ("1,x\n3,4\n", "first row"),
        ("1,\n3,4\n5,6\n", "line 1"),
        ("0,1,2\n3,4,5\n", "header"),
    ]:
        with pytest.raises(DataError, match=place):
            read_matrix(write(text))


def test_summary(write):
    rows = "".join(f"{i},p{i},{2000 + i},{'uv'[i % 2] if i else ''},{'no' if i % 3 else 'yes'}\n" for i in range(30))
    path = write("id,name,year,c,y\n" + rows)
    summary = describe_table(path, "y")
    assert (summary.rows, summary.drop, summary.classes, summary.has_gaps) == (30, ("id", "name"), ("no", "yes"), True)
    assert (summary.columns[3].levels, summary.columns[3].empty) == (("u", "v"), 1)
    assert not describe_table(path, "year").target_is_labels

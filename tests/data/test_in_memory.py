import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from rlsspec.errors import DataError

X = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
Y = np.array([1.0, 2.0, 3.0])
GAP = np.array([[1.0, 0.0], [0.0, np.nan], [1.0, 1.0]])
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


@pytest.mark.parametrize("order", "CF")
def test_arrays_are_not_copied_and_folds_keep_their_order(load, order):
    given = np.array(X, order=order)
    data = load(given, Y)
    assert data.X is given and list(data.encoding.names) == ["x0", "x1"]
    fold = data.rows(np.array([True, False, True]))
    assert fold.X.flags[order] and fold.X.tolist() == X[[0, 2]].tolist() and fold.row_name(1) == "row 2"


def test_arrays_import_neither_pandas_nor_scipy():
    code = (
        "import sys; from rlsspec.data.loading import load_dataset as load;"
        "load(None, [[1], [2]], ['a', 'b'], [1, 2], None, labels=True, unlabelled=False);"
        "sys.exit('pandas' in sys.modules or 'scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("given", [X.tolist(), X.astype("f4"), X.astype(int), X > 0, X.astype(object), np.ma.array(X)])
def test_other_types_become_float64(load, given):
    found = load(given, Y).X
    assert type(found) is np.ndarray and found.dtype == np.float64 and np.array_equal(found, X)


def test_sparse_input_is_made_canonical_in_a_copy(load):
    given = sparse.csc_matrix(([1.0, 2.0, 3.0], [2, 0, 2], [0, 3]), shape=(3, 1))
    found = load(given, Y).X
    assert isinstance(found, sparse.csc_array) and found.data.tolist() == [2, 4]
    assert given.data.tolist() == [1, 2, 3] and given.indices.tolist() == [2, 0, 2]


@pytest.mark.parametrize("given", [GAP, sparse.csr_array(GAP), np.ma.array(X.astype(int), mask=np.isnan(GAP))])
def test_gaps(load, given):
    with pytest.raises(DataError, match="row 1, column 'x1'"):
        load(given, Y).check_finite()
    assert load(given, Y, missing="drop").y.tolist() == [1, 3]
    data = load(given, [1, 2, None], missing="mean")
    assert data.has_gaps and data.y.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "no data"),
        ((X,), "without y"),
        ((None, Y), "without X"),
        ((Y, Y), "reshape"),
        ((X[:0], Y[:0]), "empty"),
        ((X, Y[:2]), "3 rows but y has 2"),
        (([[1, 2], [3]], [1, 2]), "differ in length"),
        ((X + 1j, Y), "complex"),
        ((X, Y + 1j), "complex"),
        (([[1, "a"]], [1]), "row 0, column 'x1'"),
        ((X, [1, np.inf, 2]), "row 1, column 'y'.*infinite"),
        ((X, [1, None, 2]), "row 1, column 'y'.*missing"),
        ((X, Y, [1, -1, 1]), "row 1.*negative"),
        ((X, Y, [0, 0, 0]), "every weight is 0"),
        ((X, Y, [1, np.nan, 1]), "row 1"),
        ((X, Y, None, X), "offset has shape"),
        ((pd.DataFrame({"t": pd.date_range("2020", periods=3)}), Y), "dates"),
        ((pl.DataFrame({"t": [[1], [2], [3]]}), Y), "lists"),
        ((pd.DataFrame({"z": Y + 1j}), Y), "complex"),
        ((pd.DataFrame(X, columns=["a", "a"]), Y), "several columns"),
        ((pd.DataFrame(), Y), "empty"),
    ],
)
def test_bad_input(load, arguments, message):
    with pytest.raises(DataError, match=message):
        load(*arguments)


@FRAMES
def test_frames_follow_the_keys(load, frame):
    table = frame({"n": [10, 9, None, 9], "b": [True, False, True, True], "w": [1, 2, 3, 4], "y": list("pqrp")})
    data = load(table, target="y", weights="w", categorical=["n"], missing="drop", labels=True, drop_first=True)
    assert data.encoding.sources() == [("n", (0,)), ("b", (1,))] and data.encoding.names == ("n=10", "b")
    assert data.X.tolist() == [[1, 1], [0, 0], [0, 1]]
    assert data.y.tolist() == ["p", "q", "p"] and data.weights.tolist() == [1, 2, 4]


@FRAMES
def test_the_shape_and_names_of_y_are_kept(load, frame):
    table = frame({"t": Y})
    assert (load(X, table).y.shape, load(X, table).target_names) == ((3, 1), ("t",))
    assert (load(X, table["t"]).y.shape, load(X, table["t"]).target_names) == ((3,), ("t",))


def test_pandas_own_types(load):
    table = pd.DataFrame({"c": pd.Categorical([2, 1, 2]), "n": pd.array([1, None, 3], dtype="Int64")})
    data = load(table, Y, missing="mean")
    assert data.encoding.categoricals == {"c": (0, 1)}
    np.testing.assert_array_equal(data.X, [[0, 1, 1], [1, 0, np.nan], [0, 1, 3]])


@pytest.mark.parametrize("y", [["a", np.nan, "b"], [0, None, 1], [True, None, False], [0.0, np.nan, 1.0]])
def test_unlabelled_rows(load, y):
    data = load(X, y, labels=True, unlabelled=True)
    assert data.labelled.tolist() == [True, False, True]
    assert [repr(label) for label in data.y[data.labelled].tolist()] == [repr(y[0]), repr(y[2])]

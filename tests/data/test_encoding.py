import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rlsspec.data.encoding import Encoding
from rlsspec.errors import DataError

TRAINING = "a;c;n;zip;o;y\n1,5;u;1;02139;7;1\n2;NA;2;10001;8;2\n"
NEW = {"extra": ["?"], "o": [9], "zip": [2139], "n": [2.0], "c": ["NA"], "a": [0.5]}


def stored(data):
    return Encoding.from_json(json.loads(json.dumps(data.encoding.to_json())))


@pytest.fixture
def encoding(load, write):
    return stored(load(write(TRAINING), target="y", decimal=",", categorical=["n"], offset="o"))


def test_new_data_is_matched_by_name(encoding, write):
    for new in (pd.DataFrame(NEW), pl.DataFrame(NEW), write("Title\no;zip;n;c;a\n9;02139;2,0;NA;0,5\n")):
        X, offset = encoding.transform(new)
        assert X.tolist() == [[0.5, 1, 0, 0, 1, 1, 0]] and offset.tolist() == [9]
    assert encoding.transform([[0.5, "NA", 2, "02139"]], 9)[0].tolist() == [[0.5, 1, 0, 0, 1, 1, 0]]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (pd.DataFrame(NEW | {"c": ["w"]}), "row 0, column 'c': the level 'w'"),
        (pd.DataFrame(NEW | {"c": [None]}), "row 0, column 'c'.*missing"),
        (pd.DataFrame(NEW | {"a": ["big"]}), "column 'a': 'big' is not a number"),
        (pd.DataFrame(NEW).drop(columns="a"), "no column 'a'"),
        (pd.DataFrame(NEW).drop(columns="o"), "offset column 'o'"),
        (np.ones((1, 2)), "2 columns, but the fit has 7"),
    ],
)
def test_bad_new_data(encoding, new, message):
    with pytest.raises(DataError, match=message):
        encoding.transform(new)


def test_a_fit_on_an_array_takes_columns_in_order(load, write):
    encoding = stored(load(np.eye(2), [1, 2], missing="mean"))
    assert encoding.to_json()["features"] == 2
    for new in ([[3, None]], pd.DataFrame({"p": [3], "q": [None]}), write("y,x1,x0\n1,,3\n")):
        np.testing.assert_array_equal(encoding.transform(new)[0], [[3, np.nan]])
    assert encoding.transform(write("1,2\n3,4\n"))[0].tolist() == [[1, 2], [3, 4]]


def test_a_damaged_encoding_is_refused():
    with pytest.raises(DataError, match="damaged"):
        Encoding.from_json({"format": 1})

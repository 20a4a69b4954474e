import gzip
from pathlib import Path

import numpy as np
import pytest

from rlsspec.errors import DataError

CLEAN = "a,c,y\n1.5,u,10\n2,v,20\n-3,u,30\n"
SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Results for 2024\n\n" + CLEAN,
    "title with commas": "Results, by region, 2024, final\n" + CLEAN,
    "title is the target": "y,,\n" + CLEAN,
    "long preamble": "note\n" * 60 + CLEAN,
    "rows end in a separator": "a,c,y\n1.5,u,10,\n2,v,20,\n-3,u,30,\n",
    "empty columns": ",a,,c,y,\n,1.5,,u,10,\n,2,,v,20,\n,-3,,u,30,\n",
    "quoted": '"a","c","y"\n"1.5","u","10"\n"2","v","20"\n"−3","u","30"',
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_way_a_table_is_saved_changes_nothing(load, write, text):
    data = load(write(text), target="y")
    assert data.encoding.names == ("a", "c=u", "c=v")
    assert data.X.tolist() == [[1.5, 1, 0], [2, 0, 1], [-3, 1, 0]]
    assert data.y.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("text", "message", "keys", "first"),
    [
        ("a;y\n1,5;1\n2,25;2\n", r"line 2, column 'a'.*decimal", {"decimal": ","}, 1.5),
        ('a,y\n"1,234.5",1\n2,2\n', r"line 2, column 'a'.*thousands", {"thousands": ","}, 1234.5),
        ("a;y\n1.234;1\n2;2\n", r"line 2, column 'a'.*two ways", {"thousands": "."}, 1234),
        ("a;y\n1.234;1\n2;2\n", r"line 2, column 'a'.*two ways", {"decimal": "."}, 1.234),
        ("a;y\n1.234,5;1\n2;2\n", r"decimal.*thousands", {"decimal": ",", "thousands": "."}, 1234.5),
        ("a,y\ncm,kg\n7,1\n8,2\n", r"line 2, column 'y'.*skip: 1", {"skip": 1}, 7),
        ("Title\n\na,y\n\ncm,\n7,1\n8,2\n", r"line 5, column 'a'.*skip: 4", {"skip": 4}, 7),
        ("a,y\n1,1\n2,2\n3+,3\n", r"line 4, column 'a'.*categorical", {"categorical": ["a"]}, 1),
        ("a,y\n1,1\nNA,2\n", r"line 3, column 'a'.*missing: drop", {"missing": "drop"}, 1),
        ("d,a,y\n2024-01-02,5,1\n2024-01-03,6,2\n", r"line 2, column 'd'.*dates", {"drop": ["d"]}, 5),
        (",a,y\n0,5,1\n1,6,2\n", r"drop: \[column_1\]", {"drop": ["column_1"]}, 5),
        ("a,a,b,y\n1,2,3,4\n", "several columns called 'a'", {"drop": ["a"]}, 3),
        ("id,a,y\n" + "".join(f"p{i},4,1\n" for i in range(50)), r"'id'.*identifier", {"drop": ["id"]}, 4),
        ("é,y\n3,1\n".encode("cp1252"), "encoding: cp1252", {"encoding": "cp1252"}, 3),
        ("a,y\n3,1\n".encode("utf-16"), "encoding: utf-16", {"encoding": "utf-16"}, 3),
    ],
)
def test_what_is_ambiguous_is_refused_until_the_named_key_is_set(load, write, text, message, keys, first):
    with pytest.raises(DataError, match=message):
        load(write(text), target="y")
    assert load(write(text), target="y", **keys).X[0, 0] == first


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("", {}, "empty"),
        ("a,y\n", {}, "empty"),
        ("a,y\n,\n", {}, "empty"),
        ("1,2\n3,4\n", {}, "no header"),
        ("a,yy\n1,2\n", {}, "Did you mean 'yy'"),
        ("a,y\n1,2\n1,5,2\n", {}, "line 3.*more cells"),
        ("a,y\n" + "1,2\n" * 300 + "1,2,3,4,5\n", {}, "line 302.*more cells"),
        ('a,y\n1,2\n"3,4\n5,6\n', {}, "line 3.*never closed"),
        ('c,y\n"two\nlines",1\nv,\n', {}, "line 4, column 'y'"),
        ("a,y\n1,2\ninf,3\n", {"missing": "drop"}, "line 3, column 'a'.*infinite"),
        ("a,y\n?,1\n?,2\n5,3\n", {}, r"line 2.*'\?' is not a number"),
        ("a,y\n$5,1\n$6,2\n", {}, r"'\$5' is not a number"),
        ("a,y\n5 kg,1\n6 kg,2\n7 kg,2\n", {}, "'5 kg' is not a number"),
        ("a;y\n1,5;1\n1.234;2\n", {"decimal": ","}, "line 3.*thousands"),
        ('a,y\n"1,5",1\n', {"thousands": ","}, "line 2.*decimal"),
        ("a,y\n1,no\n2,yes\n", {}, "task: classification"),
        ("c,y\nu,1\nv,2\nTotal,3\n", {}, "line 4.*totals"),
        (CLEAN, {"drop": ["cc"]}, "Did you mean 'c'"),
        (CLEAN, {"features": ["a", "y"]}, "Remove it from `features`"),
        (CLEAN.upper(), {}, "Did you mean 'Y'"),
        ("c,c=u,y\nu,1,1\n", {}, "'c=u' names both"),
    ],
)
def test_bad_files(load, write, text, keys, message):
    with pytest.raises(DataError, match=message):
        load(write(text), target="y", **keys)


def test_floats_round_trip_through_gzip(load, write):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 2)) * 10.0 ** rng.integers(-30, 30, (200, 2))
    text = "a,y\n" + "".join(f"{a!r},{y!r}\n" for a, y in values.tolist())
    data = load(write(gzip.compress(text.encode()), "t.csv.gz"), target="y")
    assert np.array_equal(np.c_[data.X, data.y], values)


def test_NA_is_a_level_and_an_empty_cell_is_a_gap(load, write):
    data = load(write("c,y\nEU,1\nNA,2\n,3\n"), target="y", missing="mean")
    assert data.encoding.names == ("c=EU", "c=NA") and data.has_gaps
    np.testing.assert_array_equal(data.X, [[1, 0], [0, 1], [np.nan, np.nan]])


def test_codes_keep_their_zeros_and_numeric_levels_sort_as_numbers(load, write):
    data = load(write("zip,n,y\n02139,10,01\n10001,9.0,02\n"), target="y", categorical=["n"])
    assert data.encoding.names == ("zip=02139", "zip=10001", "n=9", "n=10")
    assert data.y.tolist() == [1, 2]


def test_empty_rows_inside_a_signal_are_gaps(load, write):
    data = load(write("y\n1\n\n3\n\n"), target="y", needs_X=False, unlabelled=True)
    assert data.X is None and data.labelled.tolist() == [True, False, True]


@pytest.mark.parametrize(("cells", "kind"), [(("no", "yes"), "U"), (("0", "1"), "i"), (("FALSE", "TRUE"), "b")])
def test_labels_keep_their_type_beside_an_empty_cell(load, write, cells, kind):
    data = load(write("a,y\n1,{}\n2,\n3,{}\n".format(*cells)), target="y", labels=True, unlabelled=True)
    assert data.y.dtype.kind == kind and data.y[0] < data.y[2]
    assert data.labelled.tolist() == [True, False, True]


def test_rows_keep_their_lines_and_columns(load, write):
    text = "g,a,w,o,y\np,1,1,5,1\n\nq,,1,6,2\nr,3,2,7,3\ns,4,3,8,4\n"
    data = load(write(text), target="y", drop=["g"], weights="w", offset="o", missing="drop").rows([2, 1])
    assert (data.X.tolist(), data.weights.tolist(), data.offset.tolist()) == ([[4], [3]], [3, 2], [8, 7])
    assert data.column("g").tolist() == ["s", "r"] and data.row_name(1) == "t.csv line 5"


def test_the_diabetes_file_is_scikit_learns(load):
    X, y = pytest.importorskip("sklearn.datasets").load_diabetes(scaled=False, return_X_y=True)
    data = load(path=str(Path(__file__).parents[2] / "specs/data/diabetes.csv"), target="progression")
    assert np.array_equal(data.X, X) and np.array_equal(data.y, y)


def test_an_accent_is_the_same_level_however_it_is_encoded(load, write):
    assert list(load(write("a,y\ncaf\u00e9,1\ncafe\u0301,2\ntea,3\n"), target="y").encoding.names) == [
        "a=café",
        "a=tea",
    ]

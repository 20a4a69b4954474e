"""The slips of a new user, and what each is told."""

from pathlib import Path

import pandas as pd
import pytest

import rlsspec as rs


@pytest.mark.parametrize("command", ["fit", "check"])
def test_an_unknown_term_mentions_plugins_unless_it_is_a_misspelling(run, command):
    spec = Path("line.yaml").read_text()
    for name, mentioned in (("k_support", True), ("laso", False)):
        Path("own.yaml").write_text(spec.replace("lasso", name))
        result = run(command, "own.yaml")
        assert (result.code, "--plugin" in result.err) == (2, mentioned)


@pytest.mark.parametrize(
    ("key", "section"), [("lambda", "penalty"), ("target", "data"), ("folds", "select"), ("tolerance", "solver")]
)
def test_a_key_one_level_too_high_is_sent_to_its_section(key, section):
    with pytest.raises(rs.SpecError, match=f"2:1: unknown key '{key}'. It belongs inside '{section}'"):
        rs.loads(f"loss: squared\n{key}: 1")


def test_rows_left_out_are_counted(run):
    Path("line.csv").write_text("x,y\n0,10\n,12\n\n,\n2,14\n3,\n4,18\n")
    assert "3 rows (2 more left out)" in run("explain", "line.yaml", "--set", "data.missing=drop").out


def test_groups_are_shown_as_a_spec_writes_them(run):
    result = run("explain", "line.yaml", "--set", "penalty={type: group_lasso, lambda: 1, groups: [[0]]}")
    assert "groups [[0]]" in result.out


def test_a_keyword_is_suggested_in_pythons_spelling_and_a_key_in_yamls():
    with pytest.raises(rs.SpecError, match=r"unknown key 'alpha'\. Did you mean 'lam'\?$"):
        rs.Lasso(alpha=1)
    with pytest.raises(rs.SpecError, match=r"unknown key 'alpha'\. Did you mean 'lambda'\?$"):
        rs.Spec(loss="squared", penalty={"type": "lasso", "alpha": 1})


def test_a_columns_name_in_place_of_y_is_told_both_ways_to_give_it():
    frame = pd.DataFrame({"area": [1.0, 2.0], "price": [3.0, 5.0]})
    with pytest.raises(rs.DataError, match=r"Pass frame\['price'\], or set `data.target`"):
        rs.fit({"loss": "squared"}, frame, "price")

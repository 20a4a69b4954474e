"""The slips of a first session, and what each is told."""

from pathlib import Path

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

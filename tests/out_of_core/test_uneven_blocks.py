"""Tables whose blocks each show only part of the truth. The same rows in one frame say what is right."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rlsspec as rs

RIDGE = {"type": "ridge", "lambda": 0.1}
rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": rng.normal(size=60), "y": rng.normal(size=60)})


def by_block(*values):
    return [value[row % len(value)] for value in values for row in range(20)]


def spec_for(loss="squared", **data):
    return rs.Spec(loss, RIDGE, data={"target": "y", **data})


def written(table, folder):
    for number in range(3):
        table[20 * number : 20 * (number + 1)].to_csv(folder / f"{number}.csv", index=False)
    return folder


def assert_as_in_memory(spec, table, folder):
    whole = rs.fit(spec, table)
    for blocks in (written(table, folder), dd.from_pandas(table, npartitions=3)):
        fit = rs.fit(spec, blocks)
        assert (fit.status, tuple(fit.names)) == ("optimal", tuple(whole.names))
        np.testing.assert_allclose(fit.coef, whole.coef, atol=1e-7)
    return fit


@pytest.mark.parametrize("missing", ["error", "drop", "mean"])
@pytest.mark.parametrize("turn", range(3))
def test_a_block_of_only_none_holds_a_level(tmp_path, missing, turn):
    levels = np.roll(by_block(["None"], ["Mild", "None"], ["Severe"]), 20 * turn)
    fit = assert_as_in_memory(spec_for(missing=missing), TABLE.assign(pain=levels), tmp_path)
    assert "pain=None" in fit.names


@pytest.mark.parametrize("turn", range(3))
def test_a_block_of_only_none_holds_a_class(tmp_path, turn):
    labels = np.roll(by_block(["None"], ["Mild", "None"], ["Severe"]), 20 * turn)
    fit = assert_as_in_memory(spec_for("multinomial", missing="drop"), TABLE.assign(y=labels), tmp_path)
    beside = rs.fit(rs.Spec("multinomial", RIDGE), da.from_array(TABLE[["x"]].to_numpy(), chunks=20), labels)
    assert fit.classes.tolist() == beside.classes.tolist() == ["Mild", "None", "Severe"]
    np.testing.assert_allclose(beside.coef, fit.coef, atol=1e-7)


@pytest.mark.parametrize(
    ("blocks", "data"),
    [
        ((["1", "2"], ["1", "NA"], ["3+"]), {"categorical": ["c"], "missing": "drop"}),
        ((["1", "2"], ["1", "NA"], ["3"]), {"categorical": ["c"], "missing": "drop"}),
        (([None], ["a", "b"], ["c"]), {"missing": "mean"}),
        ((["NA"], ["1.5", "2"], [None]), {"missing": "mean"}),
    ],
)
def test_a_column_is_read_as_all_its_blocks_show_it(tmp_path, blocks, data):
    assert_as_in_memory(spec_for(**data), TABLE.assign(c=by_block(*blocks)), tmp_path)


def test_classes_that_are_numbers_in_one_block(tmp_path):
    assert_as_in_memory(spec_for("multinomial"), TABLE.assign(y=by_block(["1", "many"], ["1", "2"], ["2"])), tmp_path)


@pytest.mark.parametrize("weights", [([0], [1], [2]), ([1], [0], [1, 0])])
def test_levels_count_in_blocks_of_no_weight(tmp_path, weights):
    table = TABLE.assign(c=by_block("a", "b", "cd"), s=by_block(*weights))
    assert len(assert_as_in_memory(spec_for(weights="s"), table, tmp_path).names) == 5


def test_a_first_block_with_each_level_once_is_no_identifier():
    table = pd.concat([TABLE, TABLE]).assign(c=[f"town {letter}" for letter in "abcdefghijklmnopqrstuvwxyzäöüß" * 4])
    assert len(rs.fit(spec_for(), dd.from_pandas(table.reset_index(drop=True), npartitions=4)).names) == 31


@pytest.mark.parametrize(
    ("cells", "message"),
    [([f"id{row}" for row in range(60)], "identifier, with 60 different"), (None, "'c'.*as in every row")],
)
def test_what_is_refused_in_memory_is_refused_in_blocks(tmp_path, cells, message):
    for data in (TABLE.assign(c=cells), written(TABLE.assign(c=cells), tmp_path)):
        with pytest.raises(rs.DataError, match=message):
            rs.fit(spec_for(missing="mean"), data)


def test_files_with_no_rows_are_skipped(tmp_path):
    (tmp_path / "0-blank.csv").touch()
    (tmp_path / "1-header.csv").write_text("x,y\n")
    assert_as_in_memory(spec_for(), TABLE, tmp_path)


def test_spellings_are_compared_across_blocks(tmp_path):
    with pytest.warns(rs.FitWarning, match="'c' has levels .* 'Yes' and 'yes'") as caught:
        rs.fit(spec_for(), written(TABLE.assign(c=by_block(["Yes"], ["no"], ["yes"])), tmp_path))
    assert len(caught) == 1

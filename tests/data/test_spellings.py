import numpy as np
import pandas as pd
import pytest

import rlsspec as rs
from rlsspec.cli import main

SPEC = rs.Spec("squared", rs.Ridge(0.1))
y = np.arange(6.0)


def table(*levels):
    return pd.DataFrame({"garden": np.resize(levels, 6)})


@pytest.mark.parametrize(
    "other", ["new york", "New  York", "New\u00a0York", "New York.", "Ｎew York", "New York\u200b"]
)
def test_alike_levels_stay_apart_and_are_named(other):
    with pytest.warns(rs.FitWarning, match="column 'garden' has levels") as caught:
        fit = rs.fit(SPEC, table("New York", other, "Ely"), y)
    (message,) = (str(warning.message) for warning in caught)
    assert len(fit.names) == 3 and repr(other) in message and "'New York'" in message and "Ely" not in message


def test_surrounding_spaces_make_no_level():
    assert rs.fit(SPEC, table("yes", "yes ", " no"), y).names == ("garden=no", "garden=yes")


def test_no_warning_for_levels_that_differ_or_are_declared():
    assert len(rs.fit(SPEC, table("A+", "A-", "A"), y).names) == 3
    assert len(rs.fit(SPEC.updated({"data.categorical": ["garden"]}), table("AA", "Aa", "aa"), y).names) == 3


def test_alike_classes_are_named():
    with pytest.warns(rs.FitWarning, match="'y' has classes .* 'Yes' and 'yes'"):
        fit = rs.fit(rs.Spec("logistic", rs.Ridge(0.1)), y[:, None], ["Yes", "no", "yes "] * 2)
    assert fit.classes.tolist() == ["Yes", "no", "yes"]


def test_the_command_line_warns(tmp_path, capsys):
    table("Yes", "yes ", "no").assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "s.yaml").write_text("{data: {path: t.csv, target: y}, loss: squared}")
    assert main(["check", str(tmp_path / "s.yaml")]) == 0
    assert "warning: column 'garden'" in capsys.readouterr().err

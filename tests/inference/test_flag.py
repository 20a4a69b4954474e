import pytest

from rlsspec.cli import main


@pytest.mark.parametrize(("twin", "flagged"), [("1,2,4,3", True), ("1,3,2,5", False)])
def test_the_command_line_says_when_a_lasso_solution_is_not_unique(twin, flagged, tmp_path, capsys):
    rows = zip("1243", twin.split(","), "1253", strict=True)
    (tmp_path / "t.csv").write_text("a,b,y\n" + "\n".join(map(",".join, rows)))
    (tmp_path / "s.yaml").write_text(
        "data: {path: t.csv, target: y}\nloss: squared\npenalty: {type: lasso, lambda: 0.1}"
    )
    assert main(["fit", str(tmp_path / "s.yaml")]) == 0
    assert ("just as good" in capsys.readouterr().out) == flagged

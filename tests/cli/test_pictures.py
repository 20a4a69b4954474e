import json
import sys
from pathlib import Path

import pytest

SEARCH = ("--set", "penalty.lambda=auto", "--set", "select={folds: 4, lambdas: [1, 0.1, 0.01]}")


@pytest.mark.parametrize(
    ("command", "file", "start"), [("fit", "a.PNG", b"\x89PNG"), ("path", "a.svg", b"<?xml"), ("fit", "a.pdf", b"%PDF")]
)
def test_a_plot_is_written_in_the_format_of_its_name(run, command, file, start):
    result = run(command, "line.yaml", "--plot", file, "--json")
    assert result.code == 0 and json.loads(result.out) and file in result.err
    assert Path(file).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plot", "a.txt"], ".png, .svg or .pdf"),
        (["--plot", "a.png", "--kind", "boundry"], "Did you mean 'boundary'"),
        (["--kind", "selection"], "Add --plot"),
        (["--report", "line.csv"], "--report line.csv is an input"),
        (["--report", "nowhere/a.html"], "Create its folder"),
        (["--out", "a.svg", "--plot", "./a.svg"], "--out and --plot both name"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(run, arguments, message):
    result = run("fit", "line.yaml", *arguments)
    assert (result.code, result.out) == (2, "") and message in result.err
    assert sorted(file.name for file in Path().iterdir()) == ["line.csv", "line.yaml"]


def test_without_matplotlib_a_plot_is_refused_and_a_report_says_so(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    refused = run("path", "line.yaml", "--plot", "a.png")
    assert (refused.code, refused.out) == (2, "") and "pip install matplotlib" in refused.err
    result = run("fit", "line.yaml", "--report", "a.html")
    page = Path("a.html").read_text(encoding="utf-8")
    assert result.code == 0 and "no pictures" in result.err
    assert "pictures need matplotlib" in page and "<img" not in page and ">10.6<" in page


def test_the_selection_is_shown_in_text_json_and_the_report(run):
    text = run("fit", "line.yaml", *SEARCH, "--report", "a.html").out
    assert "cv, 4 folds, rule min, among 3 from 1 to 0.01" in text and "the last value tried" in text
    selection = json.loads(run("fit", "line.yaml", *SEARCH, "--json").out)["selection"]
    assert selection["lambdas"] == [1, 0.1, 0.01] and selection["chosen"] == 2
    page = Path("a.html").read_text(encoding="utf-8")
    assert 'alt="Choice of lambda by cv"' in page and "dashed at lambda = 0.01" in page


def test_a_grid_shows_the_problem_at_its_chosen_values(run):
    Path("line.csv").write_text("x,y\n" + "".join(f"{x},{x * x}\n" for x in range(-4, 5)))
    model = ("--set", "model={type: polynomial, degree: 1}", "--set", "grid={model.degree: [1, 2]}")
    text = run("fit", "line.yaml", *SEARCH, *model).out
    assert "degree 2)" in text and "model.degree = 2, the best of 2" in text

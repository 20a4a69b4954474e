import csv
import json
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import rlsspec as rs


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def cells(text):
    return list(csv.reader(StringIO(text)))


def write_csv(name, rows):
    with open(name, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)


def test_fit_is_readable(run):
    done = run("fit", "line.yaml")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert (done.code, done.err) == (0, "")
    expected = ("minimise mean ½(y − f)² + 0.5·‖w‖₁", "data 4 rows, 1 column", "x 1.6", "(intercept) 10.6")
    assert {*expected, "status optimal", "objective 0.9"} <= set(lines)


def test_fit_as_json_with_options(run):
    Path("doubled.csv").write_text("x,y\n0,20\n1,24\n2,28\n3,32\n")
    options = "--data doubled.csv --set penalty.lambda=1e0 --solver coordinate_descent --tolerance 1e-9 --time-limit 99"
    answer = strict(run("fit", "line.yaml", "--json", *options.split()).out)
    assert answer["coefficients"] == {"x": approx(3.2)} and answer["intercept"] == approx(21.2)
    assert (answer["status"], answer["solver"], answer["tolerance"]) == ("optimal", "coordinate_descent", 1e-9)
    assert answer["lower_bound"] == approx(answer["objective"]) == 3.6 and answer["relative_gap"] < 1e-9


@pytest.mark.parametrize("command", ["fit", "path"])
def test_stopping_short_exits_with_3_and_a_plain_warning(run, command):
    done = run(command, "line.yaml", "--json", "--time-limit", 1e-9, "--solver", "subgradient")
    assert done.code == 3 and "stopped" in str(strict(done.out))
    assert done.err.startswith("warning: ") and ".py" not in done.err


def test_many_coefficients_show_the_non_zero_ones(run):
    np.savez("wide.npz", X=np.eye(60), y=np.where(np.arange(60) == 57, 100.0, 0.0))
    out = run("fit", "line.yaml", "--data", "wide.npz").out
    assert "x57" in out and "x1 " not in out and "59 at zero" in out


def test_several_targets(run):
    Path("line.csv").write_text("x,y,z\n0,10,-10\n1,12,-12\n2,14,-14\n3,16,-16\n")
    both = ("line.yaml", "--set", "data.target=[y, z]")
    assert strict(run("fit", *both, "--json").out)["coefficients"] == {"x": approx([1.6, -1.6])}
    assert ["x", "1.6", "-1.6"] in [line.split() for line in run("fit", *both, "--out", "m").out.splitlines()]
    header, first, *_ = cells(run("predict", "m", "line.csv").out)
    assert header == ["y", "z"] and list(map(float, first)) == approx([10.6, -10.6])
    run("path", *both, "--set", "lambdas=[0.5]", "--out", "p.csv")
    (row,) = csv.DictReader(StringIO(Path("p.csv").read_text()))
    assert [float(row[key]) for key in ("intercept[z]", "x[y]", "x[z]")] == approx([-10.6, 1.6, -1.6])


def test_path(run):
    done = run("path", "line.yaml", "--out", "path.csv")
    assert done.code == 0 and "λ·‖w‖₁" in done.out and "+x" in done.out and len(done.out.splitlines()) < 40
    rows = list(csv.DictReader(StringIO(Path("path.csv").read_text())))
    assert len(rows) == 100 and float(rows[0]["lambda"]) == approx(2.5)
    assert [float(row["x"]) for row in rows] == approx([2 - float(row["lambda"]) / 1.25 for row in rows])
    answer = strict(run("path", "line.yaml", "--json").out)
    assert [fit["coefficients"]["x"] for fit in answer["fits"]] == [float(row["x"]) for row in rows]


def test_predictions_keep_every_digit(run):
    run("fit", "line.yaml", "--out", "model")
    Path("new.csv").write_text("note;x\na;-30.1\nb;1e-3\n")
    assert run("predict", "model", "new.csv", "--out", "out.csv").out == ""
    header, *rows = cells(Path("out.csv").read_text())
    assert header == ["y"]
    assert [float(value) for (value,) in rows] == rs.fit("line.yaml").predict([[-30.1], [1e-3]]).tolist()


def test_a_signal_predicts_without_data(run):
    run("fit", "line.yaml", "--set", "model=signal", "--set", "penalty={type: ridge, lambda: 0.125}", "--out", "m")
    assert [float(value) for (value,) in cells(run("predict", "m").out)[1:]] == approx([5, 6, 7, 8])
    assert run("predict", "m", "line.csv").code == 2


def test_labels_and_names_stay_text(run):
    name = "[bold]a\x1b[31m"
    write_csv("line.csv", [[name, "@y"], [0, "=1+1"], [1, "=1+1"], [2, "b"], [3, "b"]])
    changes = ("data.target='@y'", "loss=logistic", "penalty.lambda=0.1")
    out = run("fit", "line.yaml", *(f"--set={change}" for change in changes), "--out", "m").out
    assert "[bold]a\\x1b[31m" in out and "\x1b" not in out
    header, *rows = cells(run("predict", "m", "line.csv", "--proba").out)
    assert header == ["'@y", "P(=1+1)", "P(b)"] and [row[0] for row in rows] == ["'=1+1", "'=1+1", "b", "b"]
    assert float(rows[0][1]) > 0.5 and float(rows[0][1]) + float(rows[0][2]) == approx(1)


def test_check_reports_every_error_of_every_file(run):
    Path("slips.yaml").write_text("loss: half_sqared\npenalty: {type: lasso, lambda: -1}\n")
    Path("files.yaml").write_text(
        "data: {path: line.csv, target: yy}\nloss: squared\npenalty: {type: tikhonov, lambda: 1, matrix: gone.csv}\n"
    )
    Path("column.yaml").write_text(Path("line.yaml").read_text().replace("0.5", "1, factors: {xx: 0}"))
    done = run("check", "slips.yaml", "line.yaml", "files.yaml", "absent.yaml", "column.yaml")
    assert (done.code, done.out) == (2, "line.yaml: ok\n")
    for expected in ("slips.yaml:1:7", "slips.yaml:2:", "gone.csv", "'yy'", "absent.yaml", "no column 'xx'"):
        assert expected in done.err


def test_schema_and_version(run):
    assert "loss" in strict(run("schema").out)["properties"]
    assert run("--version").out == f"rlsspec {rs.__version__}\n"


def test_init_survives_any_name_and_runs_from_another_folder(run):
    odd = ["no", "1e3", "a: b #c", "'q\"", "two\nlines", "é\u2028x", "[x]", "null", "010"]
    rows = [[f"p{i}", "ab"[i % 2], i if i != 3 else "", *[""] * len(odd), 2 * i + i % 2] for i in range(40)]
    write_csv("t.csv", [["id", "kind", "size", *odd, "*y: 1"], *rows])
    Path("specs").mkdir()
    assert run("init", "t.csv", "--target", "*y: 1", "--out", "specs/t.yaml").code == 0
    spec = rs.load("specs/t.yaml")
    assert (spec.data.path, spec.data.drop, spec.data.missing) == ("../t.csv", ("id", *odd), "mean")
    answer = strict(run("fit", "specs/t.yaml", "--set", "penalty.lambda=0.1", "--json").out)
    assert list(answer["coefficients"]) == ["kind=a", "kind=b", "size"]


@pytest.mark.parametrize(("labels", "loss"), [("abab", "logistic"), ("abca", "multinomial"), ("1234", "half_squared")])
def test_init_chooses_the_loss(run, labels, loss):
    write_csv("t.csv", [["x", "y"], *enumerate(labels)])
    assert rs.loads(run("init", "t.csv", "--target", "y").out).loss.type_name == loss


def test_init_refuses_what_is_ambiguous_and_names_its_option(run):
    Path("t.csv").write_text("x;y\n0,5;1\n1,5;2\n2,5;4\n")
    done = run("init", "t.csv", "--target", "y")
    assert done.code == 2 and "--decimal" in done.err and done.out == ""
    assert rs.loads(run("init", "t.csv", "--target", "y", "--decimal", ",").out).data.decimal == ","

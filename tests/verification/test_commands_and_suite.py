import json

import numpy as np
import pytest
from reference import elastic_box
from sklearn.linear_model import Lasso

from rlsspec.cli import main
from rlsspec.testing import assert_optimal, assert_solves_suite, suite_cases


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("x,y\n0,10\n1,12\n2,14\n3,16\n")
    spec = "data: {path: d.csv, target: y}\nloss: half_squared\npenalty: {type: lasso, lambda: 0.5}\n"
    (tmp_path / "s.yaml").write_text(spec)
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.mark.parametrize(
    ("name", "text", "code", "words"),
    [
        ("a.json", '{"intercept": 10.6, "coefficients": {"x": 1.6}}', 0, "optimal"),
        ("a.json", '{"intercept": 10.6, "coefficients": [1.6]}', 0, "optimal"),
        ("a.csv", 'name,value\n"(Intercept)",10.6\nx,1.6\n', 0, "optimal"),
        ("a.csv", "x,1.6\r\nintercept,10.6\r\n", 0, "optimal"),
        ("a.csv", "x,1.2\nintercept,11.2\n", 1, "2 times"),
        ("a.csv", "x,1.6\nx,1.6\n", 2, "twice"),
        ("a.csv", "intercept,10.6\nx,big\n", 2, "a.csv:2"),
        ("a.csv", "", 2, "no coefficient for 'x'"),
        ("a.json", '{"coefficients": {"x": null}}', 2, "nan"),
        ("a.json", '{"coefficients": {"x": 1, "x": 2}}', 2, "twice"),
        ("a.json", "[1.6", 2, "not valid JSON"),
        ("a.json", "[1.6]", 2, "no coefficients"),
    ],
)
def test_verify(run, tmp_path, name, text, code, words):
    (tmp_path / name).write_text(text)
    got, out, err = run(f"verify s.yaml {name}")
    assert got == code and words in (err if code == 2 else out)


def test_verify_reads_what_fit_prints(run, tmp_path):
    (tmp_path / "a.json").write_text(run("fit s.yaml --json --set penalty.lambda=1")[1])
    code, out, _ = run("verify s.yaml a.json --json")
    report = json.loads(out)
    assert (code, report["verdict"], report["lambda_factor"]) == (1, "suboptimal", 2)
    assert report["excess"] == pytest.approx([0.1, 0.1])
    assert run("verify s.yaml absent.json")[0] == 2


def test_compare(run, monkeypatch):
    from rlsspec.verification import comparison

    everything, few = comparison.refusals, ("closed_form", "coordinate_descent", "clarabel")
    monkeypatch.setattr(comparison, "refusals", lambda problem: {name: everything(problem)[name] for name in few})
    code, out, _ = run("compare s.yaml --json")
    report = json.loads(out)
    assert code == 0 and list(report["refused"]) == ["closed_form"] and len(report["solvers"]) == 2
    assert all(entry["agrees"] and entry["objective"] == pytest.approx(0.9) for entry in report["solvers"])
    assert "closed_form  refused" in run("compare s.yaml")[1]
    assert run("compare s.yaml --time-limit 1e-9")[0] == 3


def test_the_suite_is_written_and_scored(run, tmp_path):
    assert run("suite write suite")[0] == 0
    assert run("suite write suite")[0] == 2
    (answers := tmp_path / "answers").mkdir()
    for case in suite_cases():
        folder = tmp_path / "suite" / case.name
        table = np.loadtxt(folder / "data.csv", delimiter=",", skiprows=1)
        assert (table[:, : case.X.shape[1] + 1] == np.column_stack([case.X, case.y])).all()
        solution = json.loads((folder / "solution.json").read_text())
        assert solution["lower_bound"] == pytest.approx(solution["objective"], rel=1e-8)
        if case.name in ("lasso-wide", "lasso-weighted", "lasso-duplicate-columns"):
            optimum = elastic_box(case.X, case.y, l1=case.spec.penalty[0].lam, weights=case.sample_weight)[0]
            assert solution["objective"] == pytest.approx(optimum, rel=1e-8)
        (answers / f"{case.name}.json").write_text(json.dumps(solution))
    assert run("suite score suite answers")[0] == 0
    assert json.loads((tmp_path / "suite/elastic_net-plain/spec.json").read_text())["penalty"]["l1_ratio"] == 0.5
    (answers / "lasso-plain.json").write_text((answers / "ridge-plain.json").read_text())
    (answers / "lasso-wide.json").unlink()
    (answers / "lasso-weighted.json").write_text("{")
    code, out, _ = run("suite score suite answers --only lasso-* --json")
    failed = {
        name: entry["verdict"] for name, entry in json.loads(out)["problems"].items() if entry["verdict"] != "optimal"
    }
    assert code == 1 and failed == {
        "lasso-plain": "suboptimal",
        "lasso-wide": "missing",
        "lasso-weighted": "unreadable",
    }
    assert run("suite score suite answers --only nothing")[0] == 2
    (tmp_path / "suite" / "suite.json").write_text('{"format": 2}')
    assert "format 1" in run("suite score suite answers")[2]


def test_assertions():
    def solve(case, factor=1):
        model = Lasso(factor * case.spec.penalty[0].lam, tol=1e-12).fit(case.X, case.y, case.sample_weight)
        return model.coef_, model.intercept_

    assert_solves_suite(solve, ["lasso-plain", "lasso-weighted", "lasso-lambda-max"])
    with pytest.raises(AssertionError, match=r"(?s)lasso-plain.*2 times"):
        assert_solves_suite(lambda case: solve(case, 2), "lasso-plain")
    [case] = suite_cases("lasso-plain")
    assert assert_optimal(Lasso(0.1, tol=1e-12).fit(case.X, case.y), case.X, case.y).verdict == "optimal"
    with pytest.raises(AssertionError, match="suboptimal"):
        assert_optimal(case.spec, case.X, case.y, coef=np.ones(12), intercept=0)

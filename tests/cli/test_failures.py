import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PLUGIN = """
import rlsspec as rs

class ShellRidge(rs.Penalty, name="shell_ridge"):
    scale: float = 1.0

    def cvxpy(self, w):
        import cvxpy as cp
        return self.scale * cp.sum_squares(w)
"""


def process(*arguments, **keywords):
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **keywords}
    return subprocess.run([sys.executable, *arguments], timeout=100, **keywords)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("fit absent.yaml", "absent.yaml"),
        ("fit .", "cannot read"),
        ("fit line.csv", "rlsspec init"),
        ("fit line.yaml --set data=null", "names no data"),
        ("fit line.yaml --set penalty.lambda", "KEY=VALUE"),
        ("fit line.yaml --set penalty.lamda=1", "Did you mean 'lambda'"),
        ("fit line.yaml --solver clarabell", "Did you mean 'clarabel'"),
        ("fit line.yaml --tolerance -1", "--tolerance"),
        ("fit line.yaml --time-limit nan", "--time-limit"),
        ("fit line.yaml --data absent.csv --out no/model", "cannot write no/model"),
        ("fit line.yaml --out .", "cannot write"),
        ("fit line.yaml --out line.yaml", "is an input"),
        ("path line.yaml --out line.csv", "is an input"),
        ("init line.csv --target y --out ./line.csv", "is an input"),
        ("init line.csv --target z", "'z'"),
        ("predict line.yaml line.csv", "not a saved fit"),
        ("predict absent line.csv", "cannot read"),
        ("check line.yaml --plugin absent.py", "no such file"),
        ("fit", "SPEC"),
    ],
)
def test_bad_input_exits_with_2(run, arguments, expected):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    done = run(*arguments.split())
    assert (done.code, done.out) == (2, "") and expected in done.err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("source", "expected"), [("\n1 / 0", "bad.py:2"), ("def f(:", "SyntaxError"), ("raise SystemExit(0)", "SystemExit")]
)
def test_a_failing_plugin_is_placed(run, source, expected):
    Path("bad.py").write_text(source)
    done = run("--plugin", "bad.py", "check", "line.yaml")
    assert done.code == 2 and expected in done.err


def test_a_plugin_is_needed_to_fit_but_not_to_predict(run):
    Path("mine.py").write_text(PLUGIN)
    Path("line.yaml").write_text(Path("line.yaml").read_text().replace("lasso", "shell_ridge, scale: 1.25"))
    assert process("-m", "rlsspec", "--plugin", "mine.py", "check", "line.yaml").returncode == 0
    done = process("-m", "rlsspec", "fit", "line.yaml", "--plugin", "mine.py", "--out", "m", "--json")
    assert json.loads(done.stdout)["coefficients"]["x"] == pytest.approx(1, rel=1e-5)
    assert run("check", "line.yaml").code == 2
    assert float(run("predict", "m", "line.csv").out.split()[1]) == pytest.approx(11.5, rel=1e-5)


def test_ctrl_c_leaves_no_file(run, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    assert run("fit", "line.yaml", "--out", "m").code == 130
    assert sorted(os.listdir()) == ["line.csv", "line.yaml"]


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = process("-m", "rlsspec", "--version", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output():
    with open("/dev/full", "w") as full:
        done = process("-m", "rlsspec", "--version", stdout=full)
    assert done.returncode == 2 and done.stderr.startswith("error: cannot write") and done.stderr.count("\n") == 1


def test_light_commands_load_no_solver_and_work_in_an_ascii_locale(run):
    script = """
import sys
from rlsspec.cli import main
assert main(["--help"]) == 0 and not {"numpy", "pydantic"} & set(sys.modules)
assert main(["schema"]) == main(["check", "line.yaml"]) == 0
assert not {"numba", "cvxpy", "scipy"} & set(sys.modules)
assert main(["check", "accent.yaml"]) == 2
"""
    Path("accent.yaml").write_text("loss: é", encoding="utf-8")
    done = process("-c", script, env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "'é'" in done.stderr, done.stderr

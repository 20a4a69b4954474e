import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from rlsspec.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds line.yaml, whose answer is w = 1.6 with intercept 10.6."""
    monkeypatch.chdir(tmp_path)
    Path("line.csv").write_text("x,y\n0,10\n1,12\n2,14\n3,16\n")
    Path("line.yaml").write_text(
        "data: {path: line.csv, target: y}\nloss: half_squared\npenalty: {type: lasso, lambda: 0.5}\n"
    )

    def command(*arguments):
        code = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        err = re.sub(r"rlsspec: compiling a solver.*\n", "", err)  # printed once in a fresh clone
        return SimpleNamespace(code=code, out=out, err=err)

    return command

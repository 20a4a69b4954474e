import re
import shlex
from pathlib import Path

from rlsspec.cli import main
from rlsspec.verification.objectives import OBJECTIVES

GUIDE = (Path(__file__).parents[2] / "docs" / "verifying-a-solver.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_python_runs_and_prints_what_is_shown(capsys):
    exec("\n".join(blocks("python")), {})

    def words(text):  # the last digits belong to scikit-learn's version
        return re.sub(r"-?\d[\d.e+-]*", "", text).split()

    assert words(capsys.readouterr().out) == words(blocks("text")[0])


def test_the_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in blocks("sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0, line


def test_every_estimator_is_listed():
    for name in {name for library in OBJECTIVES.values() for name in library}:
        assert f"`{name.removeprefix('MultiTask').removesuffix('CV')}`" in GUIDE

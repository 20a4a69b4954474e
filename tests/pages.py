"""Running the code blocks of a page of the manual, as a reader would type them.

    sh                    each line is a command: `rlsspec …`, or a program such as cp
    python                runs with the names that earlier blocks made
    text                  what the block before it printed; `…` stands for any text, and spacing is free
    text any-digits       the same, where the numbers depend on another library's version
    yaml file=spec.yaml   any block with `file=` is written to that file
    yaml                  a spec or a part of one, which is fitted: on a sample table, unless it names its data
    json, csv             an answer, which `rlsspec verify` must be able to read
    toml                  is parsed
    sh skip               commands that make an environment, which `.ci/run` runs

Any other block is a failure.
"""

import re
import shlex
import subprocess
import tomllib
from contextlib import chdir, contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from shutil import copytree

import numpy as np
import pandas as pd

import rlsspec as rs
from rlsspec.cli import main
from rlsspec.spec.files import parse_value
from rlsspec.terms.catalogue import CATALOGUE
from rlsspec.verification.answer_file import read_answer

ROOT = Path(__file__).parents[1]
PAGES = [path.relative_to(ROOT).as_posix() for path in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])]
_BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.M | re.S)
_FENCE = re.compile(r"^[ \t>]*(```|~~~)", re.M)
_NUMBER = re.compile(r"-?\d[\d.e+-]*")
# What a part of a spec that holds these words cannot be fitted without.
_COMPANIONS = {
    "gradient_norm": {"model": "kernel"},
    "model: {type: kernel": {"penalty": {"type": "ridge", "lambda": 0.1}},
    "loss: none": {"penalty": {"type": "lasso", "lambda": 1}, "constraints": {"type": "residual", "radius": 10}},
}
_RUNS = {}  # page → its folder and names, as several tests may look at one page


def _run_commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        if not (words := shlex.split(line, comments=True)):
            continue
        if words[0] == "rlsspec":
            assert main(words[1:]) == 0, line
        else:
            print(subprocess.run(words, check=True, capture_output=True, encoding="utf-8").stdout, end="")


def _check_shown(shown, printed, any_digits):
    wanted, got = (_NUMBER.sub("0", text) if any_digits else text for text in (shown, printed))
    pattern = ".*?".join(re.escape(" ".join(part.split())) for part in wanted.split("…"))
    assert re.fullmatch(pattern, " ".join(got.split())), f"the page shows\n{shown}\nbut the output is\n{printed}"


def _fit_part(text):
    """The sample's target is 0 or 1, which every loss takes."""
    companions = {key: value for words, keys in _COMPANIONS.items() if words in text for key, value in keys.items()}
    spec, data = rs.Spec(**{"loss": "squared"} | companions | (parse_value(text) or {})), ()
    if spec.data is None:
        rng, matrix = np.random.default_rng(0), re.search(r"matrix: \[(\[.*?\])", text)
        X = pd.DataFrame(rng.normal(size=(60, len(parse_value(matrix[1])) if matrix else 5))).add_prefix("x")
        y = 1 * (X.x0 + rng.normal(size=60) > 0)
        folds = dict.fromkeys(spec.select.columns if spec.select else (), np.arange(60) // 3)
        data = (X.assign(**folds) if spec.model.needs_inputs else None, y)
    assert rs.fit(spec, *data).status in ("optimal", "converged", "local"), text


def _check_alone(language, text):
    if language == "yaml":
        _fit_part(text)
    elif language in ("json", "csv"):
        (file := Path(f"answer.{language}")).write_text(text, encoding="utf-8")
        assert len(read_answer(file)[0])
    else:
        assert language == "toml", f"nothing runs this {language} block:\n{text}"
        assert tomllib.loads(text)


@contextmanager
def _own_terms_forgotten():
    try:
        yield
    finally:
        for names in CATALOGUE.values():
            for name in [name for name, term in names.items() if term.__module__ == "page"]:
                del names[name]


def run_text(page_text, page="the page"):
    """Run the blocks in the working directory. Returns their Python names."""
    blocks, names, printed = _BLOCK.findall(page_text), {"__name__": "page"}, ""
    assert len(_FENCE.findall(page_text)) == 2 * len(blocks), "a block is indented, or does not name its language"
    for language, marks, text in blocks:
        if "skip" in marks.split():
            assert text.startswith("python3.14 -m venv"), f"only commands that make an environment are skipped:\n{text}"
        elif file := re.search(r"file=(\S+)", marks):
            Path(file[1]).write_text(text, encoding="utf-8")
        elif language == "text":
            _check_shown(text, printed, "any-digits" in marks.split())
        elif language in ("sh", "python"):
            with redirect_stdout(StringIO()) as output:
                _run_commands(text) if language == "sh" else exec(compile(text, page, "exec"), names)
            printed = output.getvalue()
        else:
            _check_alone(language, text)
    return names


def run_page(page, folder):
    """Run a page, named from the repository's root, in a folder that gets specs/. Returns its Python names."""
    if page in _RUNS:
        copytree(_RUNS[page][0], folder, dirs_exist_ok=True)
    else:
        copytree(ROOT / "specs", folder / "specs")
        with chdir(folder), _own_terms_forgotten():
            _RUNS[page] = folder, run_text((ROOT / page).read_text(encoding="utf-8"), page)
    return _RUNS[page][1]

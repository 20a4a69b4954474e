"""Running the code blocks of a page in docs/, as a reader would type them.

    sh                    each line is a command: `rlsspec …`, or a program such as cp
    python                runs with the names that earlier blocks made
    text                  what the block before it printed; `…` stands for any text, and spacing is free
    yaml file=spec.yaml   any block with `file=` is written to that file

Other blocks, and those marked `skip`, are left alone.
"""

import re
import shlex
import subprocess
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from shutil import copytree

from rlsspec.cli import main

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.M | re.S)


def _run_commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        if not (words := shlex.split(line, comments=True)):
            continue
        if words[0] == "rlsspec":
            assert main(words[1:]) == 0, line
        else:
            print(subprocess.run(words, check=True, capture_output=True, encoding="utf-8").stdout, end="")


def _check_shown(shown, printed):
    pattern = ".*?".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
    assert re.fullmatch(pattern, " ".join(printed.split())), f"the page shows\n{shown}\nbut the output is\n{printed}"


def run_page(page, folder):
    """Run a page, named from the repository's root, in a folder that gets specs/. Returns its Python names."""
    copytree(ROOT / "specs", folder / "specs")
    names, printed = {"__name__": "page"}, ""
    with chdir(folder):
        for language, marks, text in _BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
            if "skip" in marks.split():
                continue
            if file := re.search(r"file=(\S+)", marks):
                Path(file[1]).write_text(text, encoding="utf-8")
            elif language == "text":
                _check_shown(text, printed)
            elif language in ("sh", "python"):
                with redirect_stdout(StringIO()) as output:
                    _run_commands(text) if language == "sh" else exec(compile(text, page, "exec"), names)
                printed = output.getvalue()
    return names

"""The peers' own virtual environments, filled on demand."""

import json
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / ".venv-peers"
COMPANIONS = {"adelie": ["numpy==1.26.*"], "el0ps": ["mpich"], "prox-tv": ["numpy"], "scikit-learn": ["pandas"]}
HINTS = {
    "adelie": "; it needs NumPy 1.26, so Python 3.12 or older: make .venv-peers-adelie afresh with one of those",
    "prox-tv": "; it compiles against LAPACKE (Debian: apt-get install liblapacke-dev)",
}
LIST_VERSIONS = """
import importlib.metadata, json
print(json.dumps({d.name.lower().replace("_", "-"): d.version for d in importlib.metadata.distributions()}))
"""


class Failed(Exception):
    """A contender could not be installed or run."""


@cache
def versions(python):
    return json.loads(subprocess.check_output([python, "-c", LIST_VERSIONS]))


@cache
def python_with(package):
    folder = ROOT / ".venv-peers-adelie" if package == "adelie" else PEERS
    python = str(folder / "bin" / "python")
    if not Path(python).exists():
        venv.create(folder, with_pip=True, symlinks=True)
    if package not in versions(python):
        print(f"installing {package} in {folder.name}", file=sys.stderr)
        wanted = [package, *COMPANIONS.get(package, [])]
        command = [python, "-m", "pip", "install", "--quiet", "--only-binary=numpy,adelie", *wanted]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise Failed(f"absent: pip could not install {package}{HINTS.get(package, '')}")
        versions.cache_clear()
    return python

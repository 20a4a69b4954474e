"""The peers' own virtual environments, filled on demand."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from shutil import which

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / ".venv-peers"
COMPANIONS = {"adelie": ["numpy==1.26.*"], "el0ps": ["mpich"], "prox-tv": ["numpy"], "scikit-learn": ["pandas"]}
ADELIE_PYTHON = os.environ.get("ADELIE_PYTHON", "python3.12")  # the last that its NumPy, 1.26, was built for
HINTS = {
    "python-glmnet": "; it compiles Fortran (Debian: apt-get install gfortran)",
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
    folder, base = (ROOT / ".venv-peers-adelie", ADELIE_PYTHON) if package == "adelie" else (PEERS, sys.executable)
    python = str(folder / "bin" / "python")
    if not Path(python).exists() and (not which(base) or subprocess.run([base, "-m", "venv", folder]).returncode):
        raise Failed(f"absent: {base} could not make {folder.name}. ADELIE_PYTHON names a Python 3.12 for adelie")
    if package not in versions(python):
        print(f"installing {package} in {folder.name}", file=sys.stderr)
        wanted = [package, *COMPANIONS.get(package, [])]
        command = [python, "-m", "pip", "install", "--quiet", "--only-binary=numpy,adelie", *wanted]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise Failed(f"absent: pip could not install {package}{HINTS.get(package, '')}")
        versions.cache_clear()
    return python

"""The diabetes lasso of specs/diabetes_lasso.yaml, as a warm call and as a whole process."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from environments import ROOT
from judges.glm import judge_path
from path_peers import GLMNET, LASSO, SKGLM
from row import Answer, Data, Peer, Row, Target

from rows.lasso import fit_one

SPEC = ROOT / "specs" / "diabetes_lasso.yaml"
TABLE = ROOT / "specs" / "data" / "diabetes.csv"
TARGET = "progression"
LAMBDA = 0.5
SCRIPT = """
import json, sys
import pandas as pd
from {module} import Lasso

table, target, lam, tol = sys.argv[1:]
frame = pd.read_csv(table)
y = frame.pop(target).to_numpy(float)
X = frame.to_numpy(float)
model = Lasso(float(lam), tol=float(tol), max_iter=10**5).fit((X - X.mean(0)) / X.std(0), y)
coef = model.coef_ / X.std(0)
print(json.dumps([coef.tolist(), model.intercept_ - coef @ X.mean(0)]))
"""


def make(_seed, _scale):
    table = np.genfromtxt(TABLE, delimiter=",", names=True)
    names = [name for name in table.dtype.names if name != TARGET]
    X, y = np.column_stack([table[name] for name in names]), table[TARGET].copy()
    options = {"loss": "half_squared", "group": 1, "standardize": True, "intercept": True}
    return Data(X=X, y=y, names=np.array(names), lambdas=np.array([LAMBDA]), **options)


def command_line(data):
    report = json.loads(subprocess.check_output([Path(sys.executable).with_name("rlsspec"), "fit", SPEC, "--json"]))
    coef = np.array([report["coefficients"][name] for name in data.names])
    return lambda: Answer(coef, report["intercept"], report["status"], report["relative_gap"])


def script(name, peer, module):
    def call(_, tol):
        command = [sys.executable, "-c", SCRIPT.format(module=module), TABLE, TARGET, str(LAMBDA), str(tol)]
        coef, intercept = json.loads(subprocess.check_output(command))
        return lambda: Answer(np.array(coef), intercept)

    # Start-up is all of the time, so one tight setting serves both bars.
    return Peer(name, peer.package, call, (1e-7,))


ROWS = [
    Row(
        "diabetes",
        "Diabetes lasso, warm call",
        make,
        fit_one,
        judge_path,
        LASSO,
        LASSO,
        (GLMNET,),
        (Target("loose", 1, "Lasso"),),
    ),
    Row(
        "diabetes-process",
        "Diabetes lasso, whole new process",
        make,
        command_line,
        judge_path,
        script("scikit-learn", LASSO, "sklearn.linear_model"),
        others=(script("skglm", SKGLM, "skglm"),),
        targets=(Target("loose", 1, "scikit-learn"),),
    ),
]

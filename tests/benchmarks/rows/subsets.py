"""Proven l0 + ridge beside El0ps, on unit-norm columns and y, with the same bound on the coefficients."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import ours
from judges.linear import judge_subset
from row import Answer, Data, Peer, Row, Target
from synthetic import correlated_features, noisy, scaled

NONZEROS = 10
SECONDS = 8
CHILD = "import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer)()()))"


def make(seed, scale, *, n, p, ratio, l0=0.01, l2=0.05):
    rng = np.random.default_rng(seed)
    X = correlated_features(rng, scaled(n, scale), scaled(p, scale))
    X /= np.linalg.norm(X, axis=0)
    w = np.zeros(X.shape[1])
    w[rng.choice(len(w), NONZEROS, replace=False)] = rng.choice([-1, 1], NONZEROS)
    y = noisy(rng, X @ w, ratio)
    y /= np.linalg.norm(y)
    return Data(X=X, y=y, l0=l0, l2=l2, limit=1.5 * float(np.abs(y @ X).max()))


def fit(data):
    n = len(data.y)
    spec = {
        "loss": "half_squared",
        "intercept": False,
        "penalty": [ours.term("l0", data.l0 / n), ours.term("ridge", data.l2 / n)],
        "constraints": [{"type": "bounds", "lower": -data.limit, "upper": data.limit}],
    }
    return ours.fit(spec, data.X, data.y, time_limit=SECONDS)


def el0ps(data, _, seconds=SECONDS):
    from el0ps.datafit import Leastsquares
    from el0ps.penalty import BigmL2norm
    from el0ps.solver import BnbSolver, Status

    result = BnbSolver(time_limit=seconds).solve(Leastsquares(data.y), BigmL2norm(data.limit, data.l2), data.X, data.l0)
    return lambda: Answer(result.x, status="optimal" if result.status == Status.OPTIMAL else "stopped")


def in_new_process(call, *arguments):
    job = pickle.dumps(partial(call, *arguments))
    output = subprocess.check_output([sys.executable, "-c", CHILD], input=job, cwd=Path(__file__).parents[1])
    return lambda: pickle.loads(output)


EL0PS = Peer("El0ps", "el0ps", el0ps)
EASY = Row(
    "l0",
    "Proven l0 + ridge 200×100, signal twice the noise",
    partial(make, n=200, p=100, ratio=2),
    fit,
    judge_subset,
    tight=EL0PS,
    targets=(Target("tight", 3),),
    convex=False,
)
ROWS = [
    EASY,
    replace(EASY, name="l0-wide", title="Proven l0 + ridge 500×1,000", make=partial(make, n=500, p=1_000, ratio=3)),
    replace(
        EASY,
        name="l0-noisy",
        title="Proven l0 + ridge 200×100, noise as strong as the signal",
        make=partial(make, n=200, p=100, ratio=1, l2=0.01),
        targets=(Target("seconds", SECONDS),),
    ),
    replace(
        EASY,
        name="l0-process",
        title="First l0 answer in a new process, 200×100",
        ours=partial(in_new_process, fit),
        tight=replace(EL0PS, call=partial(in_new_process, partial(el0ps, seconds=300)), warm_up=False),
        targets=(Target("tight", 5),),
    ),
]

"""Every spec in specs/ on fresh data at three sizes: each interface, the best named solver, and a peer.

python tests/benchmarks/examples.py [NAME ...]
"""

import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from example_peers import BY_HAND, LIBRARIES
from stopwatch import best_seconds, by_clarabel, fastest_named, ms

import rlsspec as rs
from rlsspec.sklearn import SpecClassifier, SpecRegressor

SPECS = Path(__file__).parents[2] / "specs"
SCALES = (0.2, 1, 10)


def resampled(rng, table, targets, scale):
    """Rows drawn again and shaken a little. A table that is mostly unlabelled keeps its labelled rows."""
    picked = rng.integers(len(table), size=round(scale * len(table)))
    if table[targets].isna().any(axis=None):
        labelled = np.flatnonzero(table[targets].notna().all(axis=1))
        picked[: len(labelled)] = labelled
    drawn = table.iloc[picked].reset_index(drop=True)
    measured = drawn.select_dtypes("number")
    return drawn.assign(**(measured + rng.normal(scale=0.05 * measured.std(), size=measured.shape)))


def stretched(rng, signal, shape, scale):
    """The same picture on a finer or coarser grid, with new noise."""
    axes = [np.linspace(0, side - 1, round(side * scale ** (1 / len(shape)))).round().astype(int) for side in shape]
    values = signal.reshape(shape)[np.ix_(*axes)]
    return values + 0.5 * np.nanmean(np.abs(np.diff(signal))) * rng.standard_normal(values.shape)


def sensed(rng, table, scale):
    X = rng.choice([-1.0, 1.0], (round(scale * len(table)), round(scale * (table.shape[1] - 1))))
    nonzeros = max(1, len(X) // 8)
    return pd.DataFrame(X).add_prefix("x").assign(measurement=X[:, :nonzeros] @ rng.standard_normal(nonzeros))


def copy_at(path, scale, folder):
    """The spec and a new table in the folder. Gives the spec's path, X and y."""
    text, rng = yaml.safe_load(path.read_text()), np.random.default_rng(1)
    table, target = pd.read_csv(SPECS / text["data"]["path"], skip_blank_lines=False), text["data"]["target"]
    if text.get("model") == "signal":
        values = stretched(rng, table[target].to_numpy(), text["penalty"][0].get("shape", [len(table)]), scale)
        table = pd.DataFrame({"position": range(values.size), target: values.ravel()})
        text["penalty"][0] |= {"shape": list(values.shape)} if values.ndim > 1 else {}
    elif path.stem == "basis_pursuit":
        table = sensed(rng, table, scale)
    else:
        table = resampled(rng, table, np.atleast_1d(target), scale)
    text["data"]["path"] = "table.csv"
    table.to_csv(folder / "table.csv", index=False)
    (folder / path.name).write_text(yaml.safe_dump(text))
    X = None if text.get("model") == "signal" else table.drop(columns=target)
    return folder / path.name, X, table[target].to_numpy()


def line(path, X, y):
    spec, timed = rs.load(path).updated({"data": None}), partial(best_seconds, repeats=9, budget=1.0)
    ours, fit = timed(lambda: rs.fit(spec, X, y))
    assert fit.status == "optimal"
    named, name = fastest_named(spec, X, y, ours)
    estimator = None
    if X is not None and not pd.isna(y).any():
        estimator = timed(partial((SpecClassifier if spec.classifies else SpecRegressor)(spec).fit, X, y))[0]
    command = timed(
        partial(subprocess.run, [sys.executable, "-m", "rlsspec", "fit", path], check=True, capture_output=True)
    )[0]
    if path.stem in BY_HAND:
        peer, theirs = "CVXPY", by_clarabel(partial(BY_HAND[path.stem], X, y), fit.objective, 60.0)
    else:
        peer, call = LIBRARIES[path.stem]
        theirs = timed(partial(call, X, y))[0]
    cells = [path.stem, f"{len(y):,}", fit.solver, ms(ours), f"{ms(named)} ({name})", ms(estimator), ms(command)]
    return f"| {' | '.join(cells)} | {peer} | {ms(theirs)} | {theirs / ours:.1f} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Spec | Rows | `auto` takes | `rs.fit` | Best named | Estimator | Command | Peer | Its time | Ratio |")
    print("|---" * 10 + "|")
    for spec_path in sorted(SPECS.glob("*.yaml")):
        for scale in SCALES if spec_path.stem in sys.argv[1:] or not sys.argv[1:] else ():
            with TemporaryDirectory() as scratch:
                print(line(*copy_at(spec_path, scale, Path(scratch))), flush=True)

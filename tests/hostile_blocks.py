"""The hostile specs and data, cut into awkward blocks, beside the same fit in memory."""

import dask.array as da
import numpy as np
import pandas as pd
from hostile import attempt, check, hostile_case
from random_specs import random_case
from scipy import sparse

import rlsspec as rs

FORMS = ("array", "array", "csv", "parquet")


def _lengths(rng, count):
    """Some blocks have one row, and some none."""
    cuts = rng.integers(0, count + 1, rng.integers(0, 4)).tolist()
    cuts += [min(1, count)] * (rng.random() < 0.3) + [int(rng.choice([0, count]))] * (rng.random() < 0.4)
    return tuple(np.diff([0, *sorted(cuts), count]).tolist())


def _in_files(spec, arguments, lengths, folder, form):
    X, y, weights, offset = arguments
    X, y = (X.toarray() if sparse.issparse(X) else X).astype(float), y.reshape(len(y), -1)
    extras = {key: values for key, values in (("weights", weights), ("offset", offset)) if values is not None}
    targets = {f"y{k}": column for k, column in enumerate(y.T)}
    table = pd.DataFrame({f"x{j}": column for j, column in enumerate(X.T)} | targets | extras)
    for number, rows in enumerate(np.split(np.arange(len(table)), np.cumsum(lengths)[:-1])):
        getattr(table.iloc[rows], f"to_{form}")(folder / f"{number}.{form}", index=False)
    source = {"path": str(folder), "target": list(targets), **{key: key for key in extras}}
    return spec.updated({"data": source}), ()


def in_blocks(seed, spec, arguments, folder):
    """The spec and the arguments that give it the same rows in blocks."""
    rng, (X, *beside) = np.random.default_rng([seed, 5]), arguments
    lengths, form = _lengths(rng, X.shape[0]), rng.choice(FORMS)
    if form != "array":
        return _in_files(spec, arguments, lengths, folder, form)
    if rng.random() < 0.5:
        beside = [None if values is None else da.from_array(values, chunks=7) for values in beside]
    return spec, (da.from_array(X, chunks=(lengths, -1), asarray=False), *beside)


def _arranged(seed, arguments):
    """Sorted by the target, a class is missing from some blocks; by the weights, some have no weight."""
    _, y, weights, _ = arguments
    keys = [np.arange(len(y)), y.reshape(len(y), -1)[:, 0], np.arange(len(y)) if weights is None else weights]
    order = np.argsort(keys[np.random.default_rng([seed, 6]).integers(3)], kind="stable")
    return tuple(None if values is None else values[order] for values in arguments)


def survey(seed, folder, time_limit=20):
    """The Fit or rs.Error in blocks and in memory, both held to the objective as written by hand."""
    spec, arguments = hostile_case(seed)
    if arguments[0] is None:  # a signal has no blocks
        return []
    arguments = _arranged(seed, arguments)
    streamed_spec, streamed = in_blocks(seed, spec, arguments, folder)
    results = [
        attempt(rs.fit, streamed_spec, *streamed, time_limit=time_limit),
        attempt(rs.fit, spec, *arguments, time_limit=time_limit),
    ]
    check(spec, arguments, results)
    return results


def against_cvxpy(seed, folder):
    """The Fit or rs.Error in blocks on harmless data, where CVXPY's optimum can be trusted."""
    case = random_case(seed)
    spec, streamed = in_blocks(seed, case.spec, _arranged(seed, (case.X, case.y, case.weights, case.offset)), folder)
    fit = attempt(rs.fit, spec, *streamed)
    if isinstance(fit, rs.Fit):
        optimum, (value, violation) = case.optimum(), case.evaluate(fit)
        assert fit.certificate.lower_bound <= optimum * (1 + 1e-7)
        assert fit.status != "optimal" or (value <= optimum * (1 + 1e-6) and violation <= 1e-7)
    return fit

"""A 10-fold lasso CV on rows that are generated in chunks, beside Dask's own XᵀX. Run it on a quiet machine.

    python tests/benchmarks/out_of_core.py [--rows 20000000]

It runs at a tenth of the rows and at all of them, each time on a new loopback cluster of two worker processes.
"""

import argparse
import resource
import sys
from time import perf_counter

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import rlsspec as rs

COLUMNS, CHUNK_ROWS = 100, 100_000
SPEC = {"loss": "half_squared", "penalty": {"type": "lasso", "lambda": "auto"}, "select": {"folds": 10}}
TRUTH = np.where(np.arange(COLUMNS) < 10, 1.0, 0.0)


def generated(rows):
    random = da.random.default_rng(0)
    X = random.standard_normal((rows, COLUMNS), chunks=(CHUNK_ROWS, COLUMNS))
    noise = random.standard_normal(rows, chunks=CHUNK_ROWS)
    return X, X[:, :10].sum(axis=1) + noise


def cross_product(rows):
    X = generated(rows)[0]
    assert abs((X.T @ X).compute().trace() / X.size - 1) < 0.01


def cross_validation(rows):
    fit = rs.fit(SPEC, *generated(rows))
    assert fit.status == "optimal" and np.abs(fit.coef - TRUTH).max() < 0.01 + 10 / rows**0.5


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(work, rows):
    """Seconds, and each worker's peak memory. A small run first loads the libraries."""
    pages = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": pages}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        work(4 * CHUNK_ROWS)
        started = perf_counter()
        work(rows)
        return perf_counter() - started, list(client.run(peak_megabytes).values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    most = parser.parse_args().rows
    print("| rows | XᵀX, s | CV, s | ratio | workers' peaks in XᵀX, MB | in CV, MB | client's peak, MB |")
    print("|---|---|---|---|---|---|---|")
    for rows in (most // 10, most):
        (base, base_peaks), (ours, peaks) = measure(cross_product, rows), measure(cross_validation, rows)
        memory = " | ".join(
            ", ".join(f"{peak:.0f}" for peak in some) for some in (base_peaks, peaks, [peak_megabytes()])
        )
        print(f"| {rows:,} | {base:.2f} | {ours:.2f} | {ours / base:.2f} | {memory} |", flush=True)


if __name__ == "__main__":
    main()

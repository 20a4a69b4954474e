"""One contender's process: `worker.py FOLDER` reads job.json and data.npz there, and writes runs.json."""

import json
import re
import sys
import time
import traceback
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import storage
from row import BAR
from rows import ROWS

TIMING_SECONDS = 1.5
SLOWEST_RUNG_SECONDS = 20


def score(row, data, answer):
    objective, lower = (np.atleast_1d(values) for values in row.judge(data, answer))
    covered = ~np.isnan(objective)
    finite = np.isfinite(answer.coef).all() and np.isfinite(answer.intercept).all() and covered.any()
    return {
        "objective": objective.tolist(),
        "lower": lower.tolist(),
        "gap": float(np.max((objective - lower)[covered])) if finite else np.inf,
        "status": answer.status,
        "own_gap": None if answer.own_gap is None else float(answer.own_gap),
        "chosen": None if answer.chosen is None else float(answer.chosen),
    }


def peak_bytes():
    # getrusage would report the parent's peak, which Linux carries over to a child.
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def best_time(call):
    times = []
    while len(times) < 200 and sum(times) < TIMING_SECONDS * (2 if len(times) < 3 else 1):
        read = None  # free the last result before making the next
        start = time.perf_counter()
        read = call()
        times.append(time.perf_counter() - start)
    return min(times), read


def time_ours(row, data):
    row.ours(data)
    seconds, read = best_time(partial(row.ours, data))
    run = {"seconds": seconds}
    if any(target.kind == "memory" for target in row.targets):
        run["memory"] = peak_bytes() / data.X.nbytes
    return [run | score(row, data, read())]


def time_peer(row, data, peer, settings):
    if peer.warm_up:
        peer.call(data, peer.ladder[0])
    runs = []
    for setting in settings:
        seconds, read = best_time(partial(peer.call, data, setting))
        answer = read()
        run = score(row, data, peer.audit(data, setting)() if peer.audit else answer)
        runs.append(run | {"setting": setting, "seconds": seconds, "chosen": answer.chosen})
    return runs


def search(row, data, peer):
    """Climb the ladder until the tight bar is met, or a rung takes too long."""
    runs = []
    for rung, setting in enumerate(peer.ladder):
        start = time.process_time()
        try:
            runs.append(score(row, data, (peer.audit or peer.call)(data, setting)()) | {"setting": setting})
        except Exception:
            if not runs:
                raise
            traceback.print_exc(limit=0)  # a peer may give up at a tight setting; its looser ones still count
            break
        compiling = rung == 0
        if runs[-1]["gap"] <= BAR or (not compiling and time.process_time() - start > SLOWEST_RUNG_SECONDS):
            break
    return runs


def work(folder):
    job = json.loads((folder / "job.json").read_text())
    row = ROWS[job["row"]]
    if job["peer"] is None:
        return time_ours(row, storage.load(folder / "data.npz", "C"))
    warnings.simplefilter("ignore")  # loose settings warn about convergence, which the judge measures
    peer = next(peer for peer in row.bars_by_peer(all_peers=True) if peer.name == job["peer"])
    data = storage.load(folder / "data.npz", peer.order)
    return search(row, data, peer) if job["settings"] is None else time_peer(row, data, peer, job["settings"])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "runs.json").write_text(json.dumps(work(folder)))

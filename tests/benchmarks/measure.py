"""Run one row's contenders, one process at a time, and decide who meets which bar."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import storage
from environments import PEERS, Failed, python_with, versions
from row import BAR, BARS, Row


@dataclass
class Outcome:
    row: Row
    ours: dict | None = None
    timed: list[dict] = field(default_factory=list)
    untimed: list[dict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def excess(self, run):
        """How far a run is above the best objective that anyone reached, at its worst lambda."""
        rivals = self.timed + (self.untimed if self.row.convex else []) + [run, self.ours or run]
        return np.nanmax(np.array(run["objective"]) - np.fmin.reduce([rival["objective"] for rival in rivals]))

    def meets(self, run, bar):
        if bar == "tight" or not self.row.convex:
            return run["gap"] <= BAR
        return np.isfinite(run["gap"]) and self.excess(run) <= BAR and self.reference_is_proven()

    def reference_is_proven(self):
        runs = self.timed + self.untimed + ([self.ours] if self.ours else [])
        best = np.fmin.reduce([run["objective"] for run in runs])
        return np.nanmax(best - np.fmax.reduce([run["lower"] for run in runs])) <= BAR

    def fastest(self, bar, peer=None):
        runs = [run for run in self.timed if self.meets(run, bar) and peer in (None, run["peer"])]
        return min(runs, key=lambda run: run["seconds"], default=None)

    def loosest_setting(self, peer, bar):
        return next((run["setting"] for run in self.untimed if run["peer"] == peer.name and self.meets(run, bar)), None)


class Cache:
    """A row's ladders and last timings. The data's checksum is in the key, so changed data starts afresh."""

    def __init__(self, row, seed, scale, data):
        self.path = PEERS / "cache" / f"{row.name}_{seed}_{scale:g}_{np.abs(data.y).sum():.7g}.json"
        self.entries = json.loads(self.path.read_text()) if self.path.exists() else {}

    def put(self, key, value):
        self.entries[key] = value
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(self.entries))
        draft.replace(self.path)
        return value

    def get(self, key, compute):
        return self.entries[key] if key in self.entries else self.put(key, compute())


def run_worker(folder, row, peer=None, settings=None):
    python = python_with(peer.package) if peer else sys.executable
    action = "searching the settings of" if peer and settings is None else "timing"
    print(f"{row.name}: {action} {peer.name if peer else 'rlsspec'}", file=sys.stderr)
    (folder / "job.json").write_text(json.dumps({"row": row.name, "peer": peer and peer.name, "settings": settings}))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [python, Path(__file__).with_name("worker.py"), folder]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    print(done.stderr, end="", file=sys.stderr)
    if done.returncode:
        raise Failed("failed: " + (done.stderr.strip().splitlines() or [f"exit code {done.returncode}"])[-1])
    label = {"peer": peer.name, "package": f"{peer.package} {versions(python)[peer.package]}"} if peer else {}
    return [run | label for run in json.loads((folder / "runs.json").read_text())]


def measure(row, options):
    outcome = Outcome(row)
    data = row.make(options.seed, options.scale)
    cache = Cache(row, options.seed, options.scale, data)
    if row.bound:
        data.bound = cache.get("bound", lambda: row.bound(data))
    peers = row.bars_by_peer(options.all_peers)

    with tempfile.TemporaryDirectory(prefix="rlsspec-benchmark-") as name:
        storage.save(data, Path(name) / "data.npz")

        def attempt(peer=None, settings=None):
            try:
                return run_worker(Path(name), row, peer, settings)
            except Failed as failure:
                outcome.notes.append(f"{peer.name if peer else 'rlsspec'} {failure}")
                peers.pop(peer, None)
                return []

        if not options.search_only:
            outcome.ours = next(iter(attempt()), None)
        for peer in list(peers):
            key = f"ladder {peer.name}"
            wanted = len(peer.ladder) > 1 and key not in cache.entries and not options.ours_only
            if wanted and (runs := attempt(peer)):
                cache.put(key, runs)
        for peer in row.bars_by_peer(all_peers=True):
            outcome.untimed += cache.entries.get(f"ladder {peer.name}", [])
            if options.ours_only:
                outcome.timed += cache.entries.get(f"timed {peer.name}", [])
        if options.ours_only:
            return outcome
        for peer, bars in list(peers.items()):
            settings = choose_settings(outcome, peer, BARS if options.search_only else bars, options.search_only)
            if settings and not options.search_only:
                outcome.timed += cache.put(f"timed {peer.name}", attempt(peer, settings))
    return outcome


def choose_settings(outcome, peer, bars, announce):
    if len(peer.ladder) == 1:
        return list(peer.ladder)
    found = {bar: outcome.loosest_setting(peer, bar) for bar in bars}
    for bar, setting in found.items():
        if setting is None:
            outcome.notes.append(f"{peer.name} met the {bar} bar at none of the settings tried")
        elif announce:
            outcome.notes.append(f"{peer.name} is {bar} at {setting:g}")
    return list(dict.fromkeys(setting for setting in found.values() if setting is not None))

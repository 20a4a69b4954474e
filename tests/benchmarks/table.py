"""The results as Markdown."""

import os
import platform
import re
import sys
from pathlib import Path

from environments import versions
from row import BAR, BARS

COLUMNS = ("Workload", "rlsspec", "Worst gap, status", "Fastest, loose", "Fastest, tight", "Ratio", "Target", "Met")
LEGEND = """\
Loose: within 1e-6 of the best objective anyone reached. Tight: a duality gap of at most 1e-6. Both are relative to the
objective at w = 0 and computed by the benchmark, as is our worst gap; "own" is the relative gap that rlsspec reports.
A peer's setting follows its name."""


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def line(cells):
    return "| " + " | ".join(cells) + " |"


def header():
    return line(COLUMNS) + "\n" + "|---" * len(COLUMNS) + "|"


def peer_cell(run, cached):
    if run is None:
        return "none"
    setting = "" if run["setting"] is None else f" ({run['setting']:g})"
    return f"{run['peer']}{setting} {duration(run['seconds'])}" + (" (cached)" if cached else "")


def assess(outcome, target):
    """The measured figure, the target in words, and whether it is met (None when there is nothing to compare)."""
    ours = outcome.ours
    if target.kind == "seconds":
        return duration(ours["seconds"]), f"proven in {target.value:g} s", ours["seconds"] <= target.value
    if target.kind == "memory":
        return f"{ours['memory']:.2f}× X", f"peak memory ≤ {target.value:g}× X", ours["memory"] <= target.value
    wording = f"{target.value:g}× {target.peer or target.kind}"
    rival = outcome.fastest(target.kind, target.peer)
    if rival is None:
        return "?", wording, None
    ratio = rival["seconds"] / ours["seconds"]
    return f"{ratio:.2f}×", wording, ratio >= target.value


def fault(outcome):
    """Why our time does not count, if it does not."""
    ours = outcome.ours
    if ours["status"] != outcome.row.status:
        return f"status {ours['status']}"
    if not outcome.meets(ours, "tight"):
        return "gap too large"
    return f"objective worse by {outcome.excess(ours):.0e}" if outcome.excess(ours) > BAR else None


def result_line(outcome, options):
    row, ours = outcome.row, outcome.ours
    rivals = {bar: outcome.fastest(bar) for bar in BARS if options.all_peers or getattr(row, bar)}
    peers = [peer_cell(rivals[bar], options.ours_only) if bar in rivals else "not timed" for bar in BARS]
    if ours is None:
        return line([row.title, "failed", "", *peers, "", "", "**no**"])
    accuracy = f"{max(ours['gap'], 0):.0e} (own {ours['own_gap']:.0e}), {ours['status']}"
    if row.targets:
        figures, wordings, met = zip(*(assess(outcome, target) for target in row.targets), strict=True)
        verdict = "**no**" if False in met else "no peer time" if None in met else "yes"
    else:
        figures = [f"{run['seconds'] / ours['seconds']:.2f}× {bar}" for bar, run in rivals.items() if run]
        wordings, verdict = ["none"], ""
    if reason := fault(outcome):
        verdict = f"**no**: {reason}"
    times = [row.title, duration(ours["seconds"]), accuracy, *peers]
    return line([*times, ", ".join(figures), ", ".join(wordings), verdict])


def notes(outcome):
    found = list(outcome.notes)
    runs = ([outcome.ours | {"peer": "rlsspec"}] if outcome.ours else []) + outcome.timed
    choices = dict.fromkeys(f"{run['peer']} {run['chosen']:.4g}" for run in runs if run["chosen"] is not None)
    if choices:
        found.append("chosen lambda: " + ", ".join(choices))
    for run in outcome.timed:
        if not any(outcome.meets(run, bar) for bar in BARS):
            found.append(f"{peer_cell(run, cached=False)} met neither bar (gap {run['gap']:.0e})")
    return [f"- `{outcome.row.name}`: {note}" for note in found]


def machine(outcomes):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = versions(sys.executable)
    ours = [f"{name} {installed.get(name, 'absent')}" for name in ("rlsspec", "numpy", "scipy", "numba")]
    peers = sorted({run["package"] for outcome in outcomes for run in outcome.timed})
    limits = [f"{name}={value}" for name, value in os.environ.items() if name.endswith("_NUM_THREADS")]
    hardware = [model[1] if model else platform.machine(), f"{os.cpu_count()} cores", platform.system(), *limits]
    software = [f"Python {platform.python_version()}", *ours]
    return f"{', '.join(hardware)}. {', '.join(software)}. Peers: {', '.join(peers) or 'none'}."

"""A path as a short table for reading, and as full rows for a CSV file."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlsspec.report.fit_text import output_names
from rlsspec.report.text import counted, facts, paragraphs, table
from rlsspec.results.path import Path

_MOST_ROWS, _MOST_NAMES = 21, 3
_FIXED_COLUMNS = ("lambda", "status", "solver", "objective", "relative_gap", "nonzero")


def _changes(path: Path, before: Any, now: Any) -> str:
    """Which columns came into the support, and which left it."""
    changed = np.flatnonzero(before != now).tolist()
    words = [("+" if now[row] else "−") + path.names[row] for row in changed[:_MOST_NAMES]]
    return " ".join(words) + (f" and {len(changed) - _MOST_NAMES:,} more" if len(changed) > _MOST_NAMES else "")


def path_text(path: Path) -> str:
    listed = np.unique(np.linspace(0, len(path) - 1, _MOST_ROWS).round().astype(int)).tolist()
    rows: list[list[object]] = [["lambda", "non-zero", "objective", "gap", "status", "columns in (+) and out (−)"]]
    before = np.zeros(len(path.names), dtype=bool)
    for index in listed:
        fit = path[index]
        support = fit.coef.reshape(len(before), -1).any(axis=1)
        gap = "none" if fit.certificate.evidence == "none" else f"{fit.certificate.relative_gap:.1e}"
        nonzero = int(np.count_nonzero(fit.coef))
        rows.append([fit.lam, nonzero, fit.objective, gap, fit.status, _changes(path, before, support)])
        before = support
    text = table(rows, ">>>><<")
    if len(listed) < len(path):
        text += f"\nShown: {len(listed)} of {counted(len(path), 'lambda')}. --out and --json give them all."
    summary = [
        ("solver", ", ".join(dict.fromkeys(fit.solver for fit in path))),
        ("status", ", ".join(f"{count:,} {status}" for status, count in Counter(path.statuses).items())),
        ("worst gap", f"{path.relative_gaps.max():.1e}"),
    ]
    return paragraphs(text, facts(summary))


def path_header(path: Path) -> list[str]:
    """With several targets or classes, each name comes once for each, as `name[target]`."""
    first = path[0]
    taken = {*_FIXED_COLUMNS, "intercept"}
    names = ["intercept", *(f"coef:{name}" if name in taken else name for name in path.names)]
    if first.coef.ndim == 2:
        outputs = output_names(first)
        names = [f"{name}[{output}]" for name in names for output in outputs]
    return [*_FIXED_COLUMNS, *names]


def path_rows(path: Path) -> Iterator[list[Any]]:
    for fit in path:
        gap = None if fit.certificate.evidence == "none" else fit.certificate.relative_gap
        values = np.append(fit.intercept, fit.coef) + 0.0
        yield [fit.lam, fit.status, fit.solver, fit.objective, gap, np.count_nonzero(fit.coef), *values.tolist()]

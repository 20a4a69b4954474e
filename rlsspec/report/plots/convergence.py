"""How the certified gap fell while solvers ran."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlsspec.report.plots.canvas import (
    MUTED,
    Axes,
    Figure,
    PlotError,
    axes_for,
    colour,
    finish,
    label,
    legend,
    whole_ticks,
)
from rlsspec.results.fit import Fit
from rlsspec.solvers.referee import Step

_ROUND_OFF, _POLISH = 1e-16, "polish"


def _runs(named: Sequence[tuple[str | None, Fit]]) -> list[tuple[str, list[Step]]]:
    """Each solver's steps, followed by those of the polish that it called for."""
    runs: list[tuple[str, list[Step]]] = []
    for name, fit in named:
        by_solver: dict[str, list[Step]] = {}
        solver = fit.solver
        for step in fit.history:
            solver = solver if step.solver == _POLISH else step.solver
            by_solver.setdefault(solver, []).append(step)
        for solver, steps in by_solver.items():
            runs.append((solver if name is None else f"{name}" + f": {solver}" * (len(by_solver) > 1), steps))
    return runs


def plot_convergence(
    fits: Fit | Sequence[Fit] | Mapping[str, Fit], ax: Axes | None = None, against: str = "iteration"
) -> Figure:
    """The relative gap at each check, against "iteration" or "seconds", with a line for each solver.

    Where no solver had a bound, it is the objective.
    """
    if against not in ("iteration", "seconds"):
        raise PlotError(f"against is {against!r}. Give 'iteration' or 'seconds'.")
    listed = [fits] if isinstance(fits, Fit) else fits
    named: Sequence[tuple[str | None, Fit]]
    named = list(listed.items()) if isinstance(listed, Mapping) else [(None, fit) for fit in listed]
    if not (runs := _runs(named)):
        raise PlotError("there is no history of solver steps to draw. Pass a fit that a solver has just made.")
    ax = axes_for(ax, height=3.8)
    bounded = any(np.isfinite(step.relative_gap) for _, steps in runs for step in steps)
    entries: list[tuple[str, Any]] = []
    # Some solvers do not count iterations, and their steps would all stand at 0.
    by_check = against == "iteration" and not any(step.iteration for _, steps in runs for step in steps)
    any_polish = False
    for position, (name, steps) in enumerate(runs):
        x = 1 + np.arange(len(steps)) if by_check else np.array([getattr(step, against) for step in steps])
        y = np.array([max(step.relative_gap, _ROUND_OFF) if bounded else step.objective for step in steps])
        own = np.array([step.solver != _POLISH for step in steps])
        (line,) = ax.plot(x[own], y[own], color=colour(position), marker="." if own.sum() <= 60 else "")
        entries.append((label(name) + " (no bound)" * (bounded and not np.isfinite(y).any()), line))
        if not own.all():
            any_polish = True
            ax.plot(x[~own], y[~own], "*", color=colour(position), ms=9)
    if any_polish:
        entries.append((_POLISH, ax.plot([], [], "*", color=MUTED, ms=9)[0]))
    if bounded:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:.0e}")
        ax.tick_params(axis="y", which="minor", labelleft=False)
        tolerances = {fit.certificate.tolerance for _, fit in named}
        lines = [ax.axhline(tolerance, color=MUTED, lw=1, ls="--") for tolerance in tolerances]
        entries.append(("tolerance", lines[0]))
    if against == "iteration":
        whole_ticks(ax.xaxis)
    legend(ax, entries)
    return finish(
        ax,
        "Convergence",
        "check" if by_check else against,
        "relative gap" if bounded else "objective (there is no bound)",
    )

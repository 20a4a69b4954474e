"""The scores by which a value was chosen."""

from typing import Any

import numpy as np

from rlsspec.report.plots.canvas import (
    Axes,
    Figure,
    PlotError,
    axes_for,
    colour,
    finish,
    legend,
    strength_axis,
)
from rlsspec.results.fit import Fit
from rlsspec.results.summary import score_name, strength_name


def has_curve(fit: Fit) -> bool:
    return fit.selection is not None and np.isfinite(fit.selection.scores).sum() > 1


def _logarithmic_scores(ax: Axes, ratio: float) -> None:
    from matplotlib.ticker import LogLocator

    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 1000 else (1,)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="y", which="minor", labelleft=False)


def plot_selection(fit: Fit, ax: Axes | None = None) -> Figure:
    """The score at each lambda or k, its standard error, and the value that each rule takes."""
    if (curve := fit.selection) is None or not has_curve(fit):
        raise PlotError(
            "this fit has no curve of scores. Fit with `lambda: auto` and a method that scores, such as cv."
        )
    ax, name, x = axes_for(ax, height=4.0), strength_name(fit.spec), curve.lambdas
    scores = np.where(np.isfinite(curve.scores), curve.scores, np.nan)
    entries: list[tuple[str, Any]] = [("score", ax.plot(x, scores, ".-", color=colour(0), ms=4, lw=1.2)[0])]
    if curve.standard_errors is not None:
        errors = np.where(np.isfinite(curve.standard_errors), curve.standard_errors, np.nan)
        band = ax.fill_between(x, scores - errors, scores + errors, color=colour(0), alpha=0.15, lw=0)
        entries.append(("± standard error", band))
    for position, (rule, index) in enumerate((("min", curve.index_min), ("one_se", curve.index_one_se)), 1):
        if index is not None:
            used = rule == curve.rule
            line = ax.axvline(x[index], color=colour(position), ls="-" if used else "--", lw=1.3, zorder=3 - used)
            entries.append((f"{rule}: {x[index]:.3g}" + " (chosen)" * used, line))
    if curve.index_one_se is not None and curve.standard_errors is not None:
        limit = scores[curve.index_min] + errors[curve.index_min] * (-1 if curve.higher_is_better else 1)
        ax.axhline(limit, color=colour(2), ls=":", lw=0.9)
    if doubtful := list(curve.uncertified):
        entries.append(("stopped short", ax.plot(x[doubtful], scores[doubtful], "kx")[0]))
    if np.nanmax(scores) > 5 * np.nanmin(scores) > 0:  # or the part near the best score would look flat
        _logarithmic_scores(ax, np.nanmax(scores) / np.nanmin(scores))
    strength_axis(ax, x, name)
    legend(ax, entries)
    title = f"Choice of {name} by {curve.method}" + ", at the grid's best values" * bool(curve.grid)
    return finish(ax, title, name, score_name(curve))

"""Coefficients along a path."""

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.report.plots.canvas import (
    FAINT,
    MOST_VECTOR_POINTS,
    MUTED,
    PLAIN,
    Axes,
    Figure,
    PlotError,
    axes_for,
    colour,
    finish,
    strength_axis,
)
from rlsspec.report.plots.coefficients import comparable, entry_label, value_name
from rlsspec.report.plots.signals import draw_signal_path, image_shape
from rlsspec.results.path import Path
from rlsspec.results.summary import largest, strength_name

_MOST_NAMED, _MOST_LINES = 12, 500
_LINE_HEIGHT = 12  # of a name, in points


def _apart(wanted: Array, gap: float) -> Array:
    """The nearest places in [0, 1] that keep the order of `wanted` and are `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, steps = np.argsort(wanted, kind="stable"), gap * np.arange(len(wanted))
    places = np.empty(len(wanted))
    places[order] = np.clip(isotonic_regression(wanted[order] - steps).x, 0, max(1 - steps[-1], 0)) + steps
    return places


def _name_lines(ax: Axes, names: list[str], end: float, heights: Array) -> None:
    low, high = ax.get_ylim()
    gap = _LINE_HEIGHT / (ax.bbox.height * 72 / ax.figure.dpi)
    places = _apart((heights - low) / (high - low), min(gap, 1 / len(names)))
    for position, (name, height, place) in enumerate(zip(names, heights, places, strict=True)):
        leader = {"arrowstyle": "-", "color": colour(position), "lw": 0.5, "relpos": (0, 0.5), "patchA": None}
        style = {"color": colour(position), "fontsize": 9, "va": "center", "arrowprops": leader, **PLAIN}
        ax.annotate(name, (end, height), (1.03, place), textcoords="axes fraction", annotation_clip=False, **style)


def _largest_lines(path: Path) -> tuple[Indices, Array, int]:
    """The entries to draw, largest first; their values by fit; how many ever leave 0. `path.coefs` may be huge."""
    peak = np.zeros(path[0].coef.size)
    for fit in path:
        np.maximum(peak, abs(comparable(fit)), out=peak)
    entries = largest(peak, len(peak))
    if len(entries) > _MOST_LINES:  # a sample of the smaller ones fills the middle, which would otherwise look empty
        half = _MOST_LINES // 2
        entries = entries[np.r_[:half, np.linspace(half, len(entries) - 1, half).astype(int)]]
    return entries, np.array([comparable(fit)[entries] for fit in path]), int(np.count_nonzero(peak))


def _between_knots(knots: Array, values: Array) -> tuple[Array, Array]:
    """More points along the same lines, which are straight in lambda and so curve on a logarithmic axis."""
    more = np.geomspace(knots[0], max(knots[-1], knots[knots > 0][-1] / 10), 200)[1:-1]
    dense = np.union1d(knots, more)[::-1]
    lines = [np.interp(dense, knots[::-1], line[::-1]) for line in values.T]
    return dense, np.reshape(lines, (-1, len(dense))).T


def plot_path(path: Path, ax: Axes | None = None, chosen: float | None = None) -> Figure:
    """Each coefficient against lambda or k, with the largest named. `chosen` is a value to mark.

    For a signal along a line, it is the fitted signal at a few of the values.
    """
    if not len(path):
        raise PlotError("this path has no fits. Take a slice that holds some.")
    if not path.spec.model.needs_inputs and image_shape(path[0]) is None:
        return draw_signal_path(path, ax, chosen)
    ax = axes_for(ax)
    name, first = strength_name(path.spec), path[0]
    entries, values, moving = _largest_lines(path)
    order = np.argsort(path.lambdas if name == "k" else -path.lambdas)
    strengths, values = path.lambdas[order], values[order]
    marks = {"marker": "." if len(path) <= 25 else "", "markevery": list(range(len(path)))}
    if first.solver == "lars" and strengths.any():
        strengths, values = _between_knots(strengths, values)
        marks["markevery"] = np.flatnonzero(np.isin(strengths, path.lambdas)).tolist()
    named = min(len(entries), _MOST_NAMED)
    ax.axhline(0, color=MUTED, lw=0.6)
    if len(entries) > named:
        rest = values[:, named:]
        faint = np.vstack([rest, np.full(rest.shape[1], np.nan)]).T.ravel()  # one line, broken between entries
        across = np.tile(np.append(strengths, np.nan), rest.shape[1])
        ax.plot(across, faint, color=FAINT, lw=0.6, rasterized=rest.size > MOST_VECTOR_POINTS)
    for position in range(named):
        ax.plot(strengths, values[:, position], color=colour(position), lw=1.5, **marks)
    strength_axis(ax, path.lambdas, name)
    ax.margins(x=0.01)
    notes = [f"{named} of {moving:,} named"] * (moving > named) + ["all are 0"] * (not moving)
    notes += [f"{_MOST_LINES} drawn"] * (moving > _MOST_LINES)
    if chosen is not None:
        ax.axvline(chosen, color=MUTED, lw=1, ls="--")
        notes.append(f"dashed at {name} = {chosen:.3g}")
    if len(stopped := path.lambdas[np.equal(path.statuses, "stopped")]):
        ax.plot(stopped, np.zeros(len(stopped)), "kx", transform=ax.get_xaxis_transform(), clip_on=False)
        notes.append(f"{len(stopped):,} stopped short (×)")
    if named:
        _name_lines(ax, [entry_label(first, entry) for entry in entries[:named]], strengths[-1], values[-1, :named])
    return finish(ax, "Coefficient path" + (f": {', '.join(notes)}" if notes else ""), name, value_name(first))

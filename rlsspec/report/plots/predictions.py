"""What a fit predicts: its classes over a plane, its curve over one feature, or its values against the true ones."""

from typing import Any

import numpy as np

from rlsspec.linalg.arrays import AnyMatrix, Array, dense
from rlsspec.report.plots.canvas import (
    COLOURS,
    GREY,
    MOST_VECTOR_POINTS,
    MUTED,
    Axes,
    Figure,
    PlotError,
    axes_for,
    colour,
    finish,
    label,
    legend,
)
from rlsspec.report.plots.observed import Observed, observed
from rlsspec.results.fit import Fit

_GRID, _CURVE, _BATCH, _MOST_ROWS, _MOST_TARGETS = 160, 400, 2000, 20_000, 6
_MARKERS = "os^DvPX"


def numeric_features(fit: Fit) -> int:
    """How many inputs the fit has, or 0 if they are not all numbers."""
    encoding = fit.features.encoding
    return len(encoding.features) if fit.spec.model.needs_inputs and not encoding.levels else 0


def _outputs(fit: Fit, X: AnyMatrix) -> Array:
    """f without an offset. In batches, as a kernel model makes a row for each against all its training rows."""
    coef = fit.coef.reshape(len(fit.coef), -1)
    parts = [fit.features.output(X[start : start + _BATCH], coef) for start in range(0, X.shape[0], _BATCH)]
    return np.vstack(parts) + fit.intercept


def _sample(data: Observed | None) -> tuple[Observed, str]:
    """At most as many rows as can be told apart, the labelled ones first, and a note if that is not all."""
    if data is None:
        raise PlotError("this picture shows rows of data, which a fit does not keep. Pass X and y.")
    if len(data.y) <= _MOST_ROWS:
        return data, ""
    shuffled = np.random.default_rng(0).permutation(len(data.y))
    rows = np.sort(shuffled[np.argsort(np.isnan(data.y[shuffled, 0]), kind="stable")[:_MOST_ROWS]])
    sample = Observed(data.X[rows], data.y[rows], None if data.offset is None else data.offset[rows])
    return sample, f", with {_MOST_ROWS:,} of {len(data.y):,} rows"


def _span(values: Array, count: int, margin: float) -> Array:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = margin * (high - low) if high > low else abs(low) / 10 or 1.0
    return np.linspace(low - margin, high + margin, count)


def _dots(ax: Axes, x: Array, y: Array, rows: int, **style: Any) -> Any:
    """`rows` counts those of the whole picture."""
    many = rows > MOST_VECTOR_POINTS
    usual = {"marker": "o", "ms": 2.5 if many else 5, "mec": "white", "mew": 0 if many else 0.4, "rasterized": many}
    return ax.plot(x, y, ls="", **usual | style)[0]


def draw_boundary(fit: Fit, data: Observed | None, ax: Axes | None = None) -> Figure:
    if fit.classes is None or numeric_features(fit) != 2:
        raise PlotError(
            "a decision boundary needs a classifier with two numeric features. Name two in `data.features`."
        )
    data, note = _sample(data)
    ax, X = axes_for(ax, height=5.2), dense(data.X)
    grid = np.meshgrid(*(_span(column, _GRID, 0.08) for column in X.T))
    f, y = _outputs(fit, np.column_stack([side.ravel() for side in grid])), data.y
    if f.shape[1] == 1:
        f, y = np.hstack([-f, f]) / 2, np.hstack([-y, y])
    second, best = np.partition(f, -2, axis=1)[:, -2:].T
    winners = f.argmax(axis=1)
    for position in np.unique(winners):
        # Its lead over the nearest rival varies smoothly, so the edge does not show the grid's steps.
        lead = (f[:, position] - np.where(winners == position, second, best)).reshape(_GRID, _GRID)
        ax.contourf(*grid, lead, levels=[0, np.inf], colors=[colour(position)], alpha=0.14)
        if lead.min() < 0 < lead.max():
            ax.contour(*grid, lead, levels=[0], colors="#333333", linewidths=1)
            if fit.coef.ndim == 1 and fit.spec.loss.type_name.endswith("hinge") and lead.max() > 1:
                ax.contour(*grid, lead, levels=[1], colors=MUTED, linewidths=0.7, linestyles="dashed")
    entries: list[tuple[str, Any]] = []
    unlabelled = np.isnan(y[:, 0])
    for position, name in enumerate(fit.classes.tolist()):
        rows = y[:, position] > 0
        style = {"color": colour(position), "marker": _MARKERS[position % len(_MARKERS)], "zorder": 4}
        if unlabelled.mean() > 0.5:
            style |= {"ms": 8, "mew": 0.6}
        entries.append((label(name), _dots(ax, X[rows, 0], X[rows, 1], len(X), **style)))
    entries = entries[: len(COLOURS)]
    if unlabelled.any():
        grey = _dots(ax, X[unlabelled, 0], X[unlabelled, 1], len(X), color=GREY, ms=3, mew=0)
        entries.append(("unlabelled", grey))
    legend(ax, entries)
    title = "Decision boundary" + " at offset 0" * (data.offset is not None) + note
    return finish(ax, title, *map(label, fit.features.encoding.features))


def draw_predictions(fit: Fit, data: Observed | None, ax: Axes | None = None) -> Figure:
    if fit.classes is not None or not fit.spec.model.needs_inputs:
        raise PlotError("predictions are drawn for a regression on features. Draw another kind of picture.")
    data, note = _sample(data)
    ax, names = axes_for(ax), fit.target_names[:_MOST_TARGETS]
    note += f", for the first {_MOST_TARGETS} targets" * (len(fit.target_names) > _MOST_TARGETS)
    target = label(names[0]) if len(names) == 1 else "target"
    entries: list[tuple[str, Any]] = []
    if numeric_features(fit) == 1 and data.offset is None:
        x = dense(data.X)[:, 0]
        curve = _span(x, _CURVE, 0.0)
        fitted = fit.spec.loss.mean(_outputs(fit, curve[:, None]))
        for position, name in enumerate(names):
            _dots(ax, x, data.y[:, position], len(x), color=colour(position), alpha=0.45)
            entries.append((label(name), ax.plot(curve, fitted[:, position], color=colour(position), zorder=3)[0]))
        words = f"Data and fit{note}", label(fit.features.encoding.features[0]), target
    else:
        f = _outputs(fit, data.X)
        fitted = fit.spec.loss.mean(f if data.offset is None else f + data.offset.reshape(len(f), -1))
        for position, name in enumerate(names):
            dots = _dots(ax, fitted[:, position], data.y[:, position], len(f), color=colour(position), alpha=0.7)
            entries.append((label(name), dots))
        ax.axline((fitted[0, 0], fitted[0, 0]), slope=1, color=MUTED, lw=0.8)
        words = f"Observed against fitted{note}", f"fitted {target}", f"observed {target}"
    if len(entries) > 1:
        legend(ax, entries)
    return finish(ax, *words)


def plot_boundary(fit: Fit, X: Any = None, y: Any = None, ax: Axes | None = None, offset: Any = None) -> Figure:
    """Where each class is predicted, over two features. X and y default to the spec's data."""
    return draw_boundary(fit, observed(fit, X, y, offset), ax)


def plot_predictions(fit: Fit, X: Any = None, y: Any = None, ax: Axes | None = None, offset: Any = None) -> Figure:
    """A regression's curve over its only feature, or else its fitted values against the observed ones."""
    return draw_predictions(fit, observed(fit, X, y, offset), ax)

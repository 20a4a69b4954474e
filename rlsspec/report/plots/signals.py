"""A signal or an image with its fit."""

from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array, Indices
from rlsspec.report.plots.canvas import (
    FAINT,
    GREY,
    MOST_VECTOR_POINTS,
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
from rlsspec.report.plots.observed import Observed, observed
from rlsspec.results.fit import Fit
from rlsspec.results.path import Path
from rlsspec.results.summary import output_names, strength_name

_BINS, _MOST_TARGETS, _MOST_FITS = 1500, 6, 4
_GAP_COLOUR = "#e8a33d"


def _outline(values: Array) -> Indices:
    """The lowest and the highest point in each of many stretches: at any usual size they look like the whole line."""
    if len(values) <= 2 * _BINS:
        return np.arange(len(values))
    width = -(-len(values) // _BINS)
    bins = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts = width * np.arange(len(bins))
    return np.unique([0, len(values) - 1, *(starts + bins.argmin(axis=1)), *(starts + bins.argmax(axis=1))])


def image_shape(fit: Fit) -> tuple[int, ...] | None:
    shapes = (tuple(side for side in getattr(term, "shape", None) or () if side > 1) for term in fit.spec.penalty)
    return next((shape for shape in shapes if len(shape) >= 2), None)


def _fitted(fit: Fit, data: Observed | None) -> Array:
    f = fit.decision_function(offset=None if data is None else data.offset).reshape(len(fit.coef), -1)
    return fit.spec.loss.mean(f) if fit.classes is None else f


def _dots(ax: Axes, y: Array, shade: str, alpha: float) -> Any:
    size = 6 if len(y) <= 500 else 3 if len(y) <= 20_000 else 1
    return ax.plot(y, ".", color=shade, alpha=alpha, mew=0, ms=size, rasterized=len(y) > MOST_VECTOR_POINTS)[0]


def _line(ax: Axes, fitted: Array, shade: str) -> Any:
    kept = _outline(fitted)
    return ax.plot(kept, fitted[kept], color=shade, lw=1.6, zorder=3)[0]


def _draw_lines(ax: Axes, names: list[str], fitted: Array, y: Array | None) -> str:
    entries: list[tuple[str, Any]] = []
    single, size = len(names) == 1, len(fitted)
    for target, name in enumerate(names[:_MOST_TARGETS]):
        if y is not None:
            dots = _dots(ax, y[:, target], GREY if single else colour(target), 0.8 if single else 0.3)
            entries += [("data", dots)] * single
        line = _line(ax, fitted[:, target], colour(target))
        entries.append(("fit" if single else label(name), line))
    if y is not None and len(gaps := np.flatnonzero(np.isnan(y).all(axis=1))):
        gaps = gaps[np.unique(gaps * _BINS // size, return_index=True)[1]]
        (marks,) = ax.plot(gaps, np.full(len(gaps), 0.02), "|", color=_GAP_COLOUR, transform=ax.get_xaxis_transform())
        entries.append(("gap", marks))
    whole_ticks(ax.xaxis)
    legend(ax, entries)
    return "Signal and fit" + f": the first {_MOST_TARGETS} of {len(names):,} targets" * (len(names) > _MOST_TARGETS)


def _draw_images(ax: Axes, shape: tuple[int, ...], names: list[str], fitted: Array, y: Array | None) -> str:
    """Side by side in one Axes and on one scale. Of a volume, the middle slice."""
    from matplotlib import colormaps

    middle = tuple(side // 2 for side in shape[:-2])
    panels = {
        name: values[:, 0].reshape(shape)[middle]
        for name, values in (("data", y), ("fit", fitted))
        if values is not None
    }
    (height, width), both = shape[-2:], np.array(list(panels.values()))
    shades, step = colormaps["gray"].with_extremes(bad=_GAP_COLOUR), 1.04 * width
    for position, pixels in enumerate(panels.values()):
        extent = (position * step, position * step + width, height, 0)
        image = ax.imshow(pixels, cmap=shades, vmin=np.nanmin(both), vmax=np.nanmax(both), extent=extent)
    ax.set(xlim=(0, extent[1]), yticks=[], frame_on=False, aspect="equal" if 0.1 < height / width < 10 else "auto")
    captions = [name + " (gaps in orange)" * bool(np.isnan(pixels).any()) for name, pixels in panels.items()]
    ax.set_xticks(step * np.arange(len(panels)) + width / 2, captions)
    ax.tick_params(length=0)
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.025, 1))).outline.set_edgecolor(FAINT)
    which = f", slice {', '.join(map(str, middle))}" * bool(middle) + f", target {label(names[0])}" * (len(names) > 1)
    return f"Image and fit{which}"


def draw_signal(fit: Fit, data: Observed | None, ax: Axes | None = None) -> Figure:
    if fit.spec.model.needs_inputs:
        raise PlotError("this fit is not of a signal. Use `model: signal`, or draw another kind of picture.")
    if data is not None and len(data.y) != len(fit.coef):
        raise PlotError(f"y has {len(data.y):,} values, but the fit has {len(fit.coef):,}. Pass the fitted signal.")
    fitted, y = _fitted(fit, data), None if data is None else data.y
    ax, names = axes_for(ax, height=3.8), output_names(fit)[-fitted.shape[1] :]
    if (shape := image_shape(fit)) is not None:
        return finish(ax, _draw_images(ax, shape, names, fitted, y))
    return finish(ax, _draw_lines(ax, names, fitted, y), "position", label(fit.target_names[0]) * (len(names) == 1))


def draw_signal_path(path: Path, ax: Axes | None, chosen: float | None) -> Figure:
    ax, data, name = axes_for(ax, height=3.8), Observed.of(path[0], path.binding.data), strength_name(path.spec)
    entries = [("data", _dots(ax, data.y[:, 0], GREY, 0.8))]
    picks = set(np.linspace(0, len(path) - 1, _MOST_FITS + 2)[1:-1].astype(int).tolist())
    picks = set(range(len(path))) if len(path) <= _MOST_FITS + 2 else picks
    for position, index in enumerate(sorted(picks.union(np.flatnonzero(path.lambdas == chosen).tolist()))):
        line = _line(ax, _fitted(path[index], data)[:, 0], colour(position))
        line.set(lw=max(2.2 - 0.5 * position, 0.7), zorder=3 + 1 / (1 + position))
        entries.append((f"{name} {path.lambdas[index]:.3g}" + " (chosen)" * bool(path.lambdas[index] == chosen), line))
    whole_ticks(ax.xaxis)
    legend(ax, entries)
    return finish(ax, "Fits along the path", "position", label(path[0].target_names[0]))


def plot_signal(fit: Fit, y: Any = None, ax: Axes | None = None, offset: Any = None) -> Figure:
    """The fit over its data, which defaults to the spec's. A penalty with a `shape` makes it an image."""
    return draw_signal(fit, None if fit.spec.model.needs_inputs else observed(fit, None, y, offset), ax)

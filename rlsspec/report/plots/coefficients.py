"""The coefficients of one fit."""

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.report.plots.canvas import COLOURS, MUTED, PLAIN, Axes, Figure, axes_for, finish, label
from rlsspec.results.fit import Fit
from rlsspec.results.summary import largest, output_names

_MOST_BARS = 30


def comparable(fit: Fit) -> Array:
    """`coef`, flattened, on the scale that the penalty saw."""
    return (fit.coef if fit.scale is None else fit.coef.reshape(len(fit.coef), -1) * fit.scale).ravel()


def value_name(fit: Fit) -> str:
    return "coefficient" if fit.scale is None else "coefficient × its column's scale"


def entry_label(fit: Fit, entry: int) -> str:
    """The name of an entry of the flattened `coef`."""
    row, output = divmod(int(entry), fit.coef.size // len(fit.coef))
    return label(fit.names[row]) + (f" [{label(output_names(fit)[output])}]" if fit.coef.ndim == 2 else "")


def plot_coefficients(fit: Fit, ax: Axes | None = None) -> Figure:
    """A bar for each of the largest coefficients that are not 0."""
    values = comparable(fit)
    entries, nonzero = largest(abs(values), _MOST_BARS), np.count_nonzero(values)
    ax = axes_for(ax, height=1.4 + 0.22 * max(len(entries), 3))
    places = np.arange(len(entries))
    ax.barh(places, values[entries], height=0.7, color=[COLOURS[int(value < 0)] for value in values[entries]])
    ax.axvline(0, color=MUTED, lw=0.6)
    ax.set_yticks(places, [entry_label(fit, entry) for entry in entries], fontsize=9, **PLAIN)
    ax.set_ylim(max(len(entries), 1) - 0.4, -0.6)
    title = f"Coefficients: {nonzero:,} of {values.size:,} non-zero"
    return finish(ax, title + f", the {_MOST_BARS} largest drawn" * bool(nonzero > _MOST_BARS), value_name(fit))

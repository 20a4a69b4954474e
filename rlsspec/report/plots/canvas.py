"""What all pictures share: axes, colours, and labels that stay text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from rlsspec.errors import Error
from rlsspec.linalg.arrays import Array
from rlsspec.results.text import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#b0569b", "#c98a00", "#5b4bb7"),
    *("#3a9fd0", "#8c564b", "#6f8500", "#c2274b", "#00666b", "#333333"),
)
FAINT, GREY, MUTED = "#c4c8cc", "#8f979e", "#646b72"
PLAIN = {"parse_math": False, "usetex": False}  # or a name with two dollar signs would be typeset
MOST_VECTOR_POINTS = 1000  # more are drawn as pixels, to keep SVG and PDF files small
_LONGEST_LABEL = 28


class PlotError(Error, ValueError):
    """A picture cannot be drawn of this, or not here."""


class MissingMatplotlib(Error, ImportError):
    """The optional dependency is not installed."""


def require_matplotlib() -> None:
    try:
        import_module("matplotlib.figure")
    except ImportError as error:
        raise MissingMatplotlib(
            f"pictures need matplotlib, which cannot be imported ({error}). "
            "Install it with `pip install matplotlib`, or install rlsspec with its extra, `plot`."
        ) from None


def new_figure(height: float = 4.4) -> Figure:
    require_matplotlib()
    from rlsspec.report.plots.figure import Picture

    return Picture(figsize=(7.6, height), layout="constrained")


def axes_for(ax: Axes | None, height: float = 4.4) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is None:
        ax = new_figure(height).add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    elif not hasattr(ax, "transData"):
        raise PlotError(f"ax must be one matplotlib Axes, not {type(ax).__name__}. Omit it for a new figure.")
    return ax


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def label(name: object) -> str:
    """A user's name on one short line. Both ends are kept, since a categorical's levels differ at the last."""
    text, half = visible(str(name)), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def finish(ax: Axes, title: str, x: str = "", y: str = "") -> Figure:
    ax.set_title(title, loc="left", fontsize=11, **PLAIN)
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)
    return ax.figure.figure  # the whole figure, also where the axes are in a subfigure


def legend(ax: Axes, entries: list[tuple[str, Any]]) -> None:
    """Beside the axes. The words go in afterwards, as matplotlib may leave out those that start with an underscore."""
    names, handles = zip(*entries, strict=True)
    box = ax.legend(handles, ["."] * len(names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)
    for line in box.get_lines():  # the dots of a crowded picture are too small to see alone
        line.set_markersize(max(line.get_markersize(), 5))


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator, StrMethodFormatter

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def strength_axis(ax: Axes, values: Array, name: str) -> None:
    """The most regularised fit goes on the left. A lambda of 0 gets a place of its own beyond the logarithmic part."""
    from matplotlib.ticker import NullFormatter, StrMethodFormatter

    positive = values[values > 0]
    if name == "k":
        whole_ticks(ax.xaxis)
        return
    if len(positive) and positive.max() > 10 * positive.min():
        if len(positive) == len(values):
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.5)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_inverted(True)

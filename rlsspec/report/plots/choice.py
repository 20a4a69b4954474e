"""Which pictures suit a result, and `plot`, which draws any of them."""

from collections.abc import Callable, Mapping
from typing import Any

from rlsspec.errors import suggestion
from rlsspec.report.plots.canvas import Axes, Figure, PlotError, require_matplotlib
from rlsspec.report.plots.coefficients import plot_coefficients
from rlsspec.report.plots.convergence import plot_convergence
from rlsspec.report.plots.observed import Observed, has_data_file, observed
from rlsspec.report.plots.paths import plot_path
from rlsspec.report.plots.predictions import draw_boundary, draw_predictions, numeric_features
from rlsspec.report.plots.selection import has_curve, plot_selection
from rlsspec.report.plots.signals import draw_signal
from rlsspec.results.fit import Fit
from rlsspec.results.path import Path

_WITH_DATA = {"signal": draw_signal, "boundary": draw_boundary, "predictions": draw_predictions}
_WITHOUT_DATA: dict[str, Callable[[Fit, Axes | None], Figure]] = {
    "selection": plot_selection,
    "coefficients": plot_coefficients,
    "convergence": plot_convergence,
}


def check_kind(kind: object) -> None:
    if kind not in (kinds := [*_WITH_DATA, *_WITHOUT_DATA]):
        raise PlotError(f"a fit has no picture {kind!r}. {suggestion(str(kind), kinds)}")


def has_columns(fit: Fit) -> bool:
    """Whether each coefficient belongs to a column, and not to a row as in a signal or a kernel model."""
    return fit.spec.model.needs_inputs and fit.spec.model.type_name != "kernel"


def kinds_for(fit: Fit, has_data: bool) -> list[str]:
    """The pictures that suit a fit, the most telling first."""
    model, features = fit.spec.model, numeric_features(fit)
    regression = has_data and fit.classes is None and model.needs_inputs
    suits = [
        ("signal", not model.needs_inputs),
        ("boundary", has_data and fit.classes is not None and features == 2),
        ("predictions", regression and features == 1),
        ("selection", has_curve(fit)),
        ("coefficients", has_columns(fit)),
        ("predictions", regression and features != 1),
        ("convergence", len(fit.history) > 2),
    ]
    return [kind for kind, suited in suits if suited] or ["coefficients"]


def draw(fit: Fit, kind: str, data: Observed | None, ax: Axes | None = None) -> Figure:
    return _WITH_DATA[kind](fit, data, ax) if kind in _WITH_DATA else _WITHOUT_DATA[kind](fit, ax)


def plot(
    result: Any, X: Any = None, y: Any = None, *, kind: str | None = None, ax: Axes | None = None, offset: Any = None
) -> Figure:
    """Draw a Path, a Fit, or the convergence of a list or map of Fits, and return the matplotlib Figure.

    For a Fit, `kind` is signal, boundary, predictions, selection, coefficients or convergence; by default the most
    telling. The first three show X and y, which default to the spec's data.
    """
    require_matplotlib()
    if isinstance(result, Fit):
        if kind is None:
            kind = kinds_for(result, X is not None or has_data_file(result))[0]
        check_kind(kind)
        return draw(result, kind, observed(result, X, y, offset) if kind in _WITH_DATA else None, ax)
    fits = list(result.values()) if isinstance(result, Mapping) else result
    if not isinstance(result, Path) and not (isinstance(fits, list | tuple) and all(isinstance(f, Fit) for f in fits)):
        raise PlotError(f"plot takes a Fit, a Path or a list of Fits, not {type(result).__name__}. Fit a spec first.")
    if kind not in (None, only := "path" if isinstance(result, Path) else "convergence"):
        raise PlotError(f"kind is {kind!r}, but the only picture of several fits is {only!r}. Pass one of the fits.")
    return plot_path(result, ax) if isinstance(result, Path) else plot_convergence(result, ax)

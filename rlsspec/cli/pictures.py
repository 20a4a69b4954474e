"""`--plot` and `--report`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rlsspec.cli.output import check_out, emit, say
from rlsspec.cli.progress_bar import progress_bar
from rlsspec.errors import Error

if TYPE_CHECKING:
    from rlsspec.problem.binding import Binding
    from rlsspec.results.fit import Fit
    from rlsspec.results.path import Path as FitPath
    from rlsspec.solvers.driver import Settings
    from rlsspec.spec.spec import Spec

PlotFile = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Draw a picture, as .png, .svg or .pdf.", readable=False)
]
Kind = Annotated[
    str | None,
    Option(
        "--kind",
        metavar="NAME",
        help="What --plot draws: signal, boundary, predictions, selection, coefficients or convergence.",
    ),
]
ReportFile = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write one self-contained page.", readable=False)
]
_MOST_COEFFICIENTS_ON_A_PATH = 100_000


def check_outputs(outputs: Mapping[str, Path | None], inputs: list[Path], kind: str | None = None) -> None:
    """Refuse, before the work, whatever would fail after it. `outputs` holds each option's file."""
    options: dict[Path, str] = {}
    for option, file in outputs.items():
        check_out(file, inputs, option)
        if file is not None and (first := options.setdefault(file.resolve(), option)) != option:
            raise Error(f"{first} and {option} both name {file}. Give each its own file.")
    if (plot := outputs["--plot"]) is not None:
        from rlsspec.report.plots.canvas import require_matplotlib
        from rlsspec.report.plots.choice import check_kind
        from rlsspec.report.plots.files import format_of

        format_of(plot)
        if kind is not None:
            check_kind(kind)
        require_matplotlib()
    elif kind is not None:
        raise Error("--kind chooses what --plot draws. Add --plot FILE.")


def write_path_plot(path: FitPath, file: Path) -> None:
    from rlsspec.report.plots.files import save_picture
    from rlsspec.report.plots.paths import plot_path

    save_picture(plot_path(path), file)
    say(f"Drew the path in {file}.")


def write_fit_plot(fit: Fit, binding: Binding, file: Path, kind: str | None) -> None:
    from rlsspec.report.plots.choice import draw, kinds_for
    from rlsspec.report.plots.files import save_picture
    from rlsspec.report.plots.observed import Observed

    observed = None if binding.data.streamed else Observed.of(fit, binding.data)
    kind = kind or kinds_for(fit, has_data=observed is not None)[0]
    save_picture(draw(fit, kind, observed), file)
    say(f"Drew the {kind} in {file}.")


def _path_behind(fit: Fit, binding: Binding, settings: Settings) -> FitPath | None:
    """The fits on all the data at the values that the selection scored, where their picture says something."""
    from rlsspec.fitting.solving import solve_along
    from rlsspec.report.plots.choice import has_columns
    from rlsspec.report.plots.selection import has_curve
    from rlsspec.results.path import Path as FitPath

    curve = fit.selection
    if curve is not None and has_curve(fit) and has_columns(fit) and fit.coef.size <= _MOST_COEFFICIENTS_ON_A_PATH:
        with suppress(Error):  # the fit stands, although some other value has no answer
            return FitPath(binding, curve.lambdas, solve_along(binding, curve.lambdas.tolist(), settings))
    return None


def write_fit_report(fit: Fit, binding: Binding, settings: Settings, spec: Spec, file: Path) -> None:
    from rlsspec.report.page import page
    from rlsspec.report.plots.canvas import MissingMatplotlib, require_matplotlib
    from rlsspec.report.plots.observed import Observed
    from rlsspec.report.sizes import Sizes

    path = None
    try:
        require_matplotlib()
    except MissingMatplotlib as error:
        say(f"warning: the report has no pictures: {error}")
    else:
        with progress_bar():
            path = _path_behind(fit, binding, settings)
    data = binding.data
    observed = None if data.streamed else Observed.of(fit, data)
    emit(page(fit, observed, data.weights is not None, Sizes.of(binding), path, spec), file)
    say(f"Wrote the report to {file}.")

"""A fit as one HTML page that needs no network and runs no script."""

import os
import pathlib
from base64 import b64encode
from html import escape
from importlib.resources import files
from typing import Any

from rlsspec import __version__
from rlsspec.errors import Error
from rlsspec.report.formula import statement_facts
from rlsspec.report.plots.canvas import Figure, MissingMatplotlib
from rlsspec.report.plots.choice import draw, has_columns, kinds_for
from rlsspec.report.plots.files import rendered
from rlsspec.report.plots.observed import Observed, observed
from rlsspec.report.plots.paths import plot_path
from rlsspec.report.sizes import Sizes
from rlsspec.results import summary
from rlsspec.results.atomic import replacing
from rlsspec.results.fit import Fit
from rlsspec.results.markup import element, html_facts, html_table
from rlsspec.results.path import Path
from rlsspec.results.text import visible, visible_lines
from rlsspec.spec.spec import Spec

_MOST_ROWS, _MOST_ROWS_OF_DATA, _LONGEST_SPEC = 100, 10, 20_000
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MEANINGS = {
    "optimal": "Optimal: the objective is within the tolerance of a lower bound on the optimum.",
    "converged": "Converged: the solver met its own test, but there is no bound to check the answer against.",
    "stopped": "Stopped short of the tolerance: this is the best answer found, and may be far from the optimum.",
    "local": "Local: the problem is not convex or the method is greedy, so a better answer may exist.",
}


def _section(title: str, *parts: str) -> str:
    return f"<section>{element('h2', title)}\n{''.join(parts)}</section>\n" if any(parts) else ""


def _image(figure: Figure) -> str:
    """An SVG inside an img is a document apart, which can neither run nor load anything."""
    about = escape(figure.axes[0].get_title(loc="left"))
    return f'<img alt="{about}" src="data:image/svg+xml;base64,{b64encode(rendered(figure, "svg")).decode()}">\n'


def _pictures(fit: Fit, data: Observed | None, path: Path | None) -> str:
    try:
        figures = [draw(fit, kind, data) for kind in kinds_for(fit, data is not None)]
        if path is not None:
            figures.insert(1, plot_path(path, chosen=fit.lam))
    except MissingMatplotlib as error:
        return element("p", f"There are none, because {error}")
    return "".join(map(_image, figures))


def _coefficients(fit: Fit) -> str:
    by_row = not has_columns(fit)
    rows, note = summary.coefficient_rows(fit, _MOST_ROWS_OF_DATA if by_row else _MOST_ROWS)
    units = "One for each row of the data." if by_row else "In the data's own units."
    return html_facts(summary.model_facts(fit)) + html_table(rows, "<") + element("p", f"{units} {note}".strip())


def _selection(fit: Fit) -> str:
    pairs, grid = summary.selection_facts(fit), summary.grid_rows(fit)
    return (html_facts(pairs) if pairs else "") + (html_table(grid) if grid else "")


def _spec(spec: Spec) -> str:
    text = spec.to_yaml()
    note = f"Cut short: the spec has {len(text):,} characters." * (len(text) > _LONGEST_SPEC)
    return element("pre", visible_lines(text[:_LONGEST_SPEC])) + element("p", note)


def page(
    fit: Fit,
    data: Observed | None,
    weighted: bool,
    sizes: Sizes | None = None,
    path: Path | None = None,
    spec: Spec | None = None,
) -> str:
    """`spec` is the one that was asked for, where the fit's own has a grid's chosen values put in."""
    title = visible(fit.spec.name or f"Fit of {', '.join(fit.target_names[:3])}{', …' * (len(fit.target_names) > 3)}")
    offset = fit.features.encoding.offset is not None or (data is not None and data.offset is not None)
    problem = statement_facts(fit.spec, weighted, offset) + [("data", sizes)] * (sizes is not None)
    sections = [
        _section("Problem", html_facts(problem)),
        _section("Certificate", html_facts(summary.certificate_facts(fit))),
        _section("Selection", _selection(fit)),
        _section("Coefficients", _coefficients(fit)),
        _section("Pictures", _pictures(fit, data, path)),
        _section("Spec", _spec(spec or fit.spec)),
    ]
    status = element("p", _MEANINGS[fit.status], f' class="status {fit.status}"')
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{element("title", title)}
<style>
{files("rlsspec.report").joinpath("page.css").read_text(encoding="utf-8")}</style>
</head>
<body>
{element("h1", title)}
{status}
{"".join(sections)}{element("footer", f"Made by rlsspec {__version__}.")}
</body>
</html>
"""


def write_report(
    fit: Fit,
    file: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    path: Path | None = None,
) -> None:
    """Write a page with a fit's formula, certificate, coefficients, pictures and spec.

    Pass the data as it was passed to `fit`. Without any, the pictures of rows are left out. `path` adds its picture.
    """
    if not (isinstance(fit, Fit) and isinstance(file, str | os.PathLike) and isinstance(path, Path | None)):
        raise Error("write_report takes a Fit, a file's name and perhaps a Path. Call write_report(fit, 'fit.html').")
    weighted = sample_weight is not None or (fit.spec.data is not None and fit.spec.data.weights is not None)
    text = page(fit, observed(fit, X, y, offset), weighted, path=path)
    with replacing(pathlib.Path(file).expanduser()) as stream:
        stream.write(text.encode())

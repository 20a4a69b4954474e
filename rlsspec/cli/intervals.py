"""`rlsspec intervals`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rlsspec.cli import options
from rlsspec.cli.output import STOPPED, check_out, emit, emit_csv, emit_json, say
from rlsspec.cli.progress_bar import progress_bar


def _option(name: str, metavar: str, about: str) -> Any:
    return typer.Option(name, metavar=metavar, help=about)


def command(
    spec_file: options.SpecFile,
    data: options.Data = None,
    changes: options.Changes = None,
    level: Annotated[float, _option("--level", "SHARE", "The confidence level.")] = 0.95,
    sigma: Annotated[float | None, _option("--sigma", "SIGMA", "The noise level. By default it is estimated.")] = None,
    method: Annotated[str, _option("--method", "NAME", "auto, inverse or nodewise.")] = "auto",
    columns: Annotated[list[str] | None, _option("--column", "NAME", "Only this column. May be repeated.")] = None,
    reference: Annotated[
        list[str] | None, _option("--reference", "COLUMN=LEVEL", "Compare the others with this level. May be repeated.")
    ] = None,
    out: Annotated[Path | None, options.out_option("Write every coefficient's interval as CSV.")] = None,
    as_json: options.Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Fit a spec, and print confidence intervals and p-values for its coefficients."""
    spec = options.read_spec_with_data(spec_file, data, changes)
    check_out(out, [spec_file, *options.files_of(spec)])

    from rlsspec.fitting.fit import fit
    from rlsspec.fitting.inference.debiased import debiased

    asked: dict[str, Any] = {"level": level, "sigma": sigma, "method": method}
    with progress_bar():
        result = fit(spec)
        intervals = debiased(result, columns=columns or None, reference=reference or None, **asked)
    header, *rows = intervals.rows()
    if out is not None:
        emit_csv(header, rows, out)
    if as_json:
        about = {key: getattr(intervals, key) for key in (*asked, "references")}
        emit_json(about | {"intervals": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        emit(intervals.text("--out and --json give them all"))
    if out is not None:
        say(f"Wrote the intervals to {out}.")
    if result.status == "stopped":
        raise typer.Exit(STOPPED)

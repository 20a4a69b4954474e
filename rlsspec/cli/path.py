"""`rlsspec path`."""

from pathlib import Path
from typing import Annotated

import typer

from rlsspec.cli import options, pictures
from rlsspec.cli.cluster import Scheduler
from rlsspec.cli.output import STOPPED, emit, emit_csv, emit_json, say
from rlsspec.cli.progress_bar import progress_bar


def command(
    spec_file: options.SpecFile,
    data: options.Data = None,
    changes: options.Changes = None,
    solver: options.SolverName = None,
    tolerance: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    out: Annotated[Path | None, options.out_option("Write the coefficients at every lambda as CSV.")] = None,
    plot: pictures.PlotFile = None,
    as_json: options.Json = False,
    plugin: options.Plugins = None,
    scheduler: Scheduler = None,
) -> None:
    """Solve a spec along a grid of lambdas."""
    spec = options.read_spec_with_data(spec_file, data, changes, solver, tolerance, time_limit)
    pictures.check_outputs({"--out": out, "--plot": plot}, [spec_file, *options.files_of(spec)])

    from rlsspec.fitting.fit import fit_path
    from rlsspec.report.fit_text import fit_data
    from rlsspec.report.path_text import path_text
    from rlsspec.report.sizes import heading
    from rlsspec.results.frames import path_header, path_rows

    with progress_bar():
        path = fit_path(spec)
    if out is not None:
        emit_csv(path_header(path), path_rows(path), out)
    if as_json:
        emit_json({"lambdas": path.lambdas, "fits": [fit_data(fit) for fit in path]})
    else:
        emit(f"{heading(path.binding, along_path=True)}\n\n{path_text(path)}")
    if out is not None:
        say(f"Wrote the path to {out}.")
    if plot is not None:
        pictures.write_path_plot(path, plot)
    if "stopped" in path.statuses:
        raise typer.Exit(STOPPED)

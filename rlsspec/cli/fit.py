"""`rlsspec fit`."""

from pathlib import Path
from typing import Annotated

import typer

from rlsspec.cli import options, pictures
from rlsspec.cli.cluster import Scheduler
from rlsspec.cli.output import STOPPED, emit, emit_json, say
from rlsspec.cli.progress_bar import progress_bar


def command(
    spec_file: options.SpecFile,
    data: options.Data = None,
    changes: options.Changes = None,
    solver: options.SolverName = None,
    tolerance: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    out: Annotated[Path | None, options.out_option("Save the fit, for `rlsspec predict`.", "MODEL")] = None,
    plot: pictures.PlotFile = None,
    kind: pictures.Kind = None,
    report: pictures.ReportFile = None,
    as_json: options.Json = False,
    plugin: options.Plugins = None,
    scheduler: Scheduler = None,
) -> None:
    """Solve a spec, and print its coefficients and certificate."""
    spec = options.read_spec_with_data(spec_file, data, changes, solver, tolerance, time_limit)
    outputs = {"--out": out, "--plot": plot, "--report": report}
    pictures.check_outputs(outputs, [spec_file, *options.files_of(spec)], kind)

    from rlsspec.fitting.arguments import bound, bound_to, settings_for
    from rlsspec.fitting.fit import fit_bound
    from rlsspec.fitting.inference.solution_set import flagged_if_not_unique
    from rlsspec.report.fit_text import fit_data, fit_text
    from rlsspec.report.sizes import heading

    with progress_bar():
        binding, settings = bound(spec, None, None, None, None), settings_for(spec)
        result = fit_bound(binding, settings)
        if spec.given_grid:  # what is shown is the problem at the chosen values
            binding = bound_to(result.spec, binding.data)
        result = flagged_if_not_unique(result, binding)
    if out is not None:
        result.save(out)
    if as_json:
        emit_json(fit_data(result))
    else:
        emit(f"{heading(binding)}\n\n{fit_text(result)}")
    if out is not None:
        say(f"Saved the fit to {out}.")
    if report is not None:
        pictures.write_fit_report(result, binding, settings, spec, report)
    if plot is not None:
        pictures.write_fit_plot(result, binding, plot, kind)
    if result.status == "stopped":
        raise typer.Exit(STOPPED)

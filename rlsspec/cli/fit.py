"""`rlsspec fit`."""

from pathlib import Path
from typing import Annotated

import typer

from rlsspec.cli import options
from rlsspec.cli.output import STOPPED, check_out, emit, emit_json, say
from rlsspec.cli.progress_bar import progress_bar


def command(
    spec_file: options.SpecFile,
    data: options.Data = None,
    changes: options.Changes = None,
    solver: options.SolverName = None,
    tolerance: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    out: Annotated[Path | None, options.out_option("Save the fit, for `rlsspec predict`.", "MODEL")] = None,
    as_json: options.Json = False,
    plugin: options.Plugins = None,
) -> None:
    """Solve a spec, and print its coefficients and certificate."""
    spec = options.read_spec_with_data(spec_file, data, changes, solver, tolerance, time_limit)
    check_out(out, [spec_file, *options.files_of(spec)])

    from rlsspec.fitting.arguments import bound, settings_for
    from rlsspec.fitting.fit import fit_bound
    from rlsspec.report.fit_text import fit_data, fit_text
    from rlsspec.report.sizes import heading

    with progress_bar():
        binding = bound(spec, None, None, None, None)
        result = fit_bound(binding, settings_for(spec))
    if out is not None:
        result.save(out)
    if as_json:
        emit_json(fit_data(result))
    else:
        emit(f"{heading(binding)}\n\n{fit_text(result)}")
    if out is not None:
        say(f"Saved the fit to {out}.")
    if result.status == "stopped":
        raise typer.Exit(STOPPED)

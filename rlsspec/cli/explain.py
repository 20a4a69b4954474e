"""`rlsspec explain`."""

from rlsspec.cli import options
from rlsspec.cli.output import emit
from rlsspec.cli.progress_bar import progress_bar


def command(
    spec_file: options.SpecFile,
    data: options.Data = None,
    changes: options.Changes = None,
    solver: options.SolverName = None,
    plugin: options.Plugins = None,
) -> None:
    """Show a spec's formula, its solver, and why others refuse."""
    spec = options.read_spec_with_data(spec_file, data, changes, solver)

    from rlsspec.report.explanation import explain

    with progress_bar():
        explanation = explain(spec)
    emit(str(explanation))

"""`rlsspec compare`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from rlsspec.cli.options import Changes, Data, Json, Plugins, SpecFile, Tolerance, read_spec_with_data
from rlsspec.cli.output import STOPPED, emit, emit_json
from rlsspec.cli.progress_bar import progress_bar
from rlsspec.results.text import facts, table

if TYPE_CHECKING:
    from rlsspec.verification.comparison import Comparison, Entry

_SECONDS = 10.0


def command(
    spec: SpecFile,
    data: Data = None,
    changes: Changes = None,
    tolerance: Tolerance = None,
    time_limit: Annotated[
        float | None,
        typer.Option("--time-limit", metavar="SECONDS", help="For each run. By default the spec's, or else 10."),
    ] = None,
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Run every solver that accepts a spec, and show time, gap and agreement."""
    from rlsspec.fitting.arguments import bound
    from rlsspec.verification.comparison import compare

    problem = read_spec_with_data(spec, data, changes, None, tolerance, time_limit)
    with progress_bar():
        comparison = compare(bound(problem, None, None, None, None), problem.solver.time_limit or _SECONDS)
    if as_json:
        emit_json({"solvers": [asdict(entry) for entry in comparison.entries], "refused": comparison.refused})
    else:
        emit(_text(comparison))
    if all(entry.status in ("stopped", "failed") for entry in comparison.entries):
        raise typer.Exit(STOPPED)


def _row(entry: Entry) -> list[str]:
    numbers = (entry.seconds, entry.objective, entry.relative_gap, entry.above_best, entry.coef_difference)
    forms = (".3g", ".10g", ".1e", ".1e", ".1e")
    cells = ["" if number is None else format(number, form) for number, form in zip(numbers, forms, strict=True)]
    return [entry.solver, entry.status, *cells, "yes" if entry.agrees else "no"]


def _text(comparison: Comparison) -> str:
    header = ["solver", "status", "seconds", "objective", "gap", "above best", "coef difference", "agrees"]
    reasons = [(entry.solver, f"{entry.status}: {entry.reason}") for entry in comparison.entries if entry.reason]
    reasons += [(name, f"refused: {reason}") for name, reason in comparison.refused.items()]
    return "\n\n".join(filter(None, [table([header, *map(_row, comparison.entries)], "<<"), facts(reasons)]))

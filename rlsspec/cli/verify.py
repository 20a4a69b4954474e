"""`rlsspec verify`."""

from pathlib import Path
from typing import Annotated

import typer

from rlsspec.cli.options import Changes, Data, Json, Plugins, SpecFile, read_spec_with_data
from rlsspec.cli.output import NOT_OPTIMAL, emit, emit_json
from rlsspec.cli.progress_bar import progress_bar

Excess = Annotated[
    float, typer.Option("--tolerance", metavar="SHARE", help="The excess, as a share of the optimum, that is allowed.")
]


def command(
    spec: SpecFile,
    answer: Annotated[
        Path,
        typer.Argument(
            metavar="ANSWER", help="JSON as from fit --json, or a .csv of names and values.", readable=False
        ),
    ],
    data: Data = None,
    changes: Changes = None,
    tolerance: Excess = 1e-6,
    time_limit: Annotated[
        float | None, typer.Option("--time-limit", metavar="SECONDS", help="For the reference and the diagnosis.")
    ] = None,
    as_json: Json = False,
    plugin: Plugins = None,
) -> None:
    """Prove how far another solver's answer is from optimal, and say why."""
    from rlsspec.verification.answer_file import read_answer
    from rlsspec.verification.verify import verify

    problem = read_spec_with_data(spec, data, changes, None, None, time_limit)
    coef, intercept = read_answer(answer)
    with progress_bar():
        check = verify(problem, coef=coef, intercept=intercept, tolerance=tolerance)
    if as_json:
        emit_json(check.to_dict())
    else:
        emit(str(check))
    if check.verdict != "optimal":
        raise typer.Exit(NOT_OPTIMAL)

"""`rlsspec suite write` and `rlsspec suite score`."""

from pathlib import Path
from typing import Annotated

import typer

from rlsspec.cli.options import Json
from rlsspec.cli.output import NOT_OPTIMAL, emit, emit_json
from rlsspec.cli.progress_bar import progress_bar
from rlsspec.cli.verify import Excess
from rlsspec.results.text import counted, table, visible

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Write test problems for another solver, and score its answers."
)
Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The suite's folder.", readable=False)]
Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="PATTERN", help="Only the problems that match, as in 'lasso-*'. May be repeated."),
]


@app.command()
def write(folder: Folder, only: Only = None, seed: Annotated[int, typer.Option(help="Draws other data.")] = 0) -> None:
    """Write seeded problems, with certified optima, into a new folder."""
    from rlsspec.verification.suite import write_suite

    with progress_bar():
        names = write_suite(folder, only or (), seed)
    emit(f"wrote {counted(len(names), 'problem')} to {visible(str(folder))}")


@app.command()
def score(
    folder: Folder,
    answers: Annotated[
        Path, typer.Argument(metavar="ANSWERS", help="A folder of NAME.json or NAME.csv files.", readable=False)
    ],
    only: Only = None,
    tolerance: Excess = 1e-6,
    as_json: Json = False,
) -> None:
    """Verify one answer for each problem. A missing answer counts as a failure."""
    from rlsspec.verification.suite import FORMAT, score_suite

    with progress_bar():
        scores = score_suite(folder, answers, only or (), tolerance)
    passed = sum(entry.verdict == "optimal" for entry in scores)
    if as_json:
        problems = {
            s.name: {"verdict": s.verdict, "reason": s.reason} if s.check is None else s.check.to_dict() for s in scores
        }
        emit_json({"format": FORMAT, "optimal": passed, "total": len(scores), "problems": problems})
    else:
        rows = [
            (s.name, s.verdict, "" if s.check is None else f"{s.check.relative_excess[1]:.1e}", s.reason or "")
            for s in scores
        ]
        listing = table([("problem", "verdict", "excess at most", "why"), *rows], "<<><")
        emit(f"{listing}\n\n{passed} of {len(scores)} optimal")
    if passed < len(scores):
        raise typer.Exit(NOT_OPTIMAL)

"""The arguments and options that commands share, and the spec that they add up to."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rlsspec.cli.plugins import load_plugins
from rlsspec.errors import SpecError

if TYPE_CHECKING:
    from rlsspec.spec.spec import Spec

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="A spec, in YAML or JSON.", readable=False)]
Data = Annotated[
    Path | None, Option("--data", metavar="FILE", help="Use this data in place of the spec's.", readable=False)
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change the spec, as in penalty.lambda=0.1. May be repeated."),
]
SolverName = Annotated[str | None, Option("--solver", metavar="NAME", help="Run this solver alone.")]
Tolerance = Annotated[
    float | None, Option("--tolerance", metavar="GAP", help="The relative gap that counts as optimal. By default 1e-8.")
]
TimeLimit = Annotated[
    float | None, Option("--time-limit", metavar="SECONDS", help="Stop then, with the best answer so far.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
# The files run while the arguments are parsed, so a command has only to declare `plugin: Plugins = None`.
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin", metavar="FILE", callback=load_plugins, help="A Python file that defines terms. May be repeated."
    ),
]


def out_option(about: str, metavar: str = "FILE") -> Any:
    return Option("--out", metavar=metavar, help=about, readable=False)


def read_spec(
    file: Path,
    data: Path | None = None,
    changes: list[str] | None = None,
    solver: str | None = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
) -> Spec:
    """The file's spec with the options applied. Their paths start from the working directory."""
    from rlsspec.spec.files import load

    spec = load(file)
    if changes:
        spec = _updated(spec, "--set", dict(map(_change, changes)))
    for option, key, value in (
        ("--data", "data.path", data),
        ("--solver", "solver.type", solver),
        ("--tolerance", "solver.tolerance", tolerance),
        ("--time-limit", "solver.time_limit", time_limit),
    ):
        if value is not None:
            spec = _updated(spec, option, {key: value})
    return spec


def _change(text: str) -> tuple[str, Any]:
    from rlsspec.spec.files import parse_value

    # A key may name a level in brackets, as in penalty.factors[town=Ely]=0.
    bracketed = False
    for position, mark in enumerate(text):
        bracketed = mark == "[" or (bracketed and mark != "]")
        if mark == "=" and not bracketed:
            return text[:position].strip(), parse_value(text[position + 1 :])
    raise SpecError(f"--set {text}: there is no value. Write KEY=VALUE, as in penalty.lambda=0.1.")


def _updated(spec: Spec, option: str, changes: dict[str, Any]) -> Spec:
    from rlsspec.spec.overriding import overridden

    try:
        return overridden(spec, changes)
    except SpecError as error:
        raise SpecError(f"{option}: {error}") from None


def read_spec_with_data(file: Path, *options: Any) -> Spec:
    """`read_spec`, for a command that cannot go on without data."""
    spec = read_spec(file, *options)
    if spec.data is None or spec.data.path is None:
        raise SpecError(
            f"{file} names no data. Add `data: {{path: FILE, target: COLUMN}}` to it, "
            "or pass --data FILE --set data.target=COLUMN."
        )
    return spec


def files_of(part: Any) -> list[Path]:
    """The data and matrix files that a spec, or a part of one, reads."""
    from rlsspec.terms.matrices import StoredMatrix
    from rlsspec.terms.node import Node, given_fields
    from rlsspec.terms.scalars import PathText

    if isinstance(part, PathText):
        return [part.file]
    if isinstance(part, StoredMatrix):
        return files_of(part.source)
    inner = given_fields(part).values() if isinstance(part, Node) else part if isinstance(part, tuple) else ()
    return [file for value in inner for file in files_of(value)]

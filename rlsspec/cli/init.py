"""`rlsspec init`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rlsspec.cli.options import Plugins, out_option
from rlsspec.cli.output import check_out, emit, say
from rlsspec.errors import DataError

_OPTIONS = ("drop", "categorical", "delimiter", "decimal", "thousands", "encoding", "skip")


def command(
    data: Annotated[Path, Argument(metavar="DATA", help="A CSV, TSV, Parquet, .npz or LIBSVM file.", readable=False)],
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    out: Annotated[Path | None, out_option("Write the spec here, not to standard output.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave out a column. May be repeated.")] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Encode a column by level. May be repeated.")
    ] = None,
    delimiter: Annotated[str | None, Option(metavar="MARK", help="What separates cells.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark.")] = None,
    thousands: Annotated[str | None, Option(metavar="MARK", help="The mark between groups of digits.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The file's text encoding.")] = None,
    skip: Annotated[int | None, Option(metavar="LINES", help="First lines to leave out, besides the header.")] = None,
    plugin: Plugins = None,
) -> None:
    """Write a starter spec for a table."""
    check_out(out, [data])
    values = zip(_OPTIONS, (drop, categorical, delimiter, decimal, thousands, encoding, skip), strict=True)
    given = {"target": target} | {key: value for key, value in values if value not in (None, [])}
    try:
        text = _checked_starter(data, Path() if out is None else out.parent, given)
    except DataError as error:
        if named := [f"--{key}" for key in _OPTIONS if f"`{key}" in str(error)]:
            raise DataError(f"{error} Here, use {' or '.join(named)}.") from None
        raise
    emit(text, out)
    if out is not None:
        say(f"Wrote {out}. Fit it with `rlsspec fit`.")


def _checked_starter(file: Path, folder: Path, given: dict[str, Any]) -> str:
    """The spec's text, once it has been read back and bound to the data."""
    from rlsspec.data.layout import Dialect
    from rlsspec.data.summary import describe_table
    from rlsspec.problem.binding import bind, dataset_for
    from rlsspec.report.starter import starter_spec
    from rlsspec.spec.data_source import DataSource
    from rlsspec.spec.files import loads

    source = DataSource(**given)
    summary = describe_table(file, given["target"], Dialect.of(source), source.skip)
    text = starter_spec(summary, {"path": _seen_from(folder, file), **given})
    spec = loads(text, folder)
    bind(spec, dataset_for(spec, None, None, None, None))
    return text


def _seen_from(folder: Path, file: Path) -> str:
    """An absolute path stays so, unless it is inside the folder."""
    real, start = file.parent.resolve() / file.name, folder.resolve()  # `..` does not go back through a link
    if file.is_absolute() and (folder == Path() or not real.is_relative_to(start)):
        return file.as_posix()
    path = Path(os.path.relpath(real, start)).as_posix()
    return f"./{path}" if path.startswith("~") else path

"""Results go to standard output or a file; messages go to standard error."""

import csv
import json
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any

import typer

from rlsspec.errors import Error
from rlsspec.results.text import visible_lines

NOT_OPTIMAL, BAD_INPUT, STOPPED, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141


def say(message: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):  # there is nowhere left to complain
            print(visible_lines(message), file=sys.stderr, flush=True)


def emit(text: str, out: Path | None = None) -> None:
    """Write a result, ending in a line break, to `out` or else to standard output."""
    text = text.removesuffix("\n") + "\n"
    if out is not None:
        from rlsspec.results.atomic import replacing

        with replacing(out) as stream:
            stream.write(text.encode(errors="backslashreplace"))
        return
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python flushes again at exit, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(PIPE_CLOSED) from None
        raise Error(f"cannot write to standard output: {error.strerror}. Send it somewhere else.") from None


def emit_json(value: Any, out: Path | None = None) -> None:
    """Strict JSON: infinities and NaN become null."""
    emit(json.dumps(_finite(value), indent=2, allow_nan=False), out)


def _finite(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def emit_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], out: Path | None = None) -> None:
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    text_out = text.getvalue()
    emit(visible_lines(text_out) if out is None and sys.stdout and sys.stdout.isatty() else text_out, out)


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # before Python 3.13, csv leaves a lone \r unquoted
    start = cell.lstrip()
    if not start.startswith(("=", "+", "-", "@")) or start in ("+", "-"):
        return cell
    with suppress(ValueError):
        if math.isfinite(float(cell)):
            return cell
    return f"'{cell}"


def check_out(out: Path | None, inputs: Iterable[Path | None], option: str = "--out") -> None:
    """Refuse now, before the work, an output file that cannot be written or that is one of the inputs."""
    if out is None:
        return
    from rlsspec.cli.plugins import LOADED
    from rlsspec.results.atomic import check_writable

    for source in filter(None, (*inputs, *LOADED)):
        with suppress(OSError):
            if out.is_file() and out.samefile(source.expanduser()):
                raise Error(f"{option} {out} is an input of this command, and would be lost. Choose another name.")
    check_writable(out)

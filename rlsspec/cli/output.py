"""Results go to standard output or a file; messages go to standard error."""

import csv
import json
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from io import StringIO
from itertools import chain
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


def _write(texts: Iterable[str], out: Path) -> None:
    from rlsspec.results.atomic import replacing

    with replacing(out) as stream:
        stream.writelines(text.encode(errors="backslashreplace") for text in texts)


def emit(text: str, out: Path | None = None) -> None:
    """Write a result, ending in a line break, to `out` or else to standard output."""
    text = text.removesuffix("\n") + "\n"
    if out is not None:
        _write([text], out)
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
    emit_csv_blocks(header, [rows], out)


def emit_csv_blocks(header: Sequence[str], blocks: Iterable[Iterable[Sequence[Any]]], out: Path | None) -> None:
    """Only one block's text is held at a time."""
    rest = iter(blocks)
    texts = map(_csv_text, chain([chain([header], next(rest, ()))], rest))
    if out is None:
        for text in texts:
            emit(visible_lines(text) if sys.stdout and sys.stdout.isatty() else text)
    else:
        _write(texts, out)


def _csv_text(rows: Iterable[Sequence[Any]]) -> str:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if not isinstance(cell, str):
        return cell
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
    from rlsspec.data.blocks.pieces import is_among, is_partitioned
    from rlsspec.results.atomic import check_writable

    for source in filter(None, (*inputs, *LOADED)):
        if is_partitioned(source) and is_among(out, source):
            raise Error(f"{option} {out} would be one of the data files of {source}. Choose another place.")
        with suppress(OSError):
            if out.is_file() and out.samefile(source.expanduser()):
                raise Error(f"{option} {out} is an input of this command, and would be lost. Choose another name.")
    check_writable(out)

"""The Typer app, and what turns errors into messages and exit codes."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated, Any

import typer

from rlsspec import __version__
from rlsspec.cli import check, compare, explain, fit, init, intervals, path, predict, schema, suite, verify
from rlsspec.cli.options import Plugins
from rlsspec.cli.output import BAD_INPUT, INTERRUPTED, emit, say
from rlsspec.cli.plugins import blame, with_plugin_hint
from rlsspec.errors import Error

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Exit codes: 0 success, 1 any verdict but optimal, 2 bad input, 3 stopped short of the tolerance.",
)
for _module in (init, check, explain, fit, path, predict, intervals, verify, compare, schema):
    app.command(_module.__name__.rpartition(".")[2])(_module.command)
app.add_typer(suite.app, name="suite")


def _print_version(asked: bool) -> None:
    if asked:
        emit(f"rlsspec {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    plugin: Plugins = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Fit regularised learning problems from a spec, with a checked bound on every answer."""


def _show_warning(message: Warning | str, *place: Any, **keywords: Any) -> None:
    say(f"warning: {message}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if arguments is None:
        # The process is ours, and looking for cycles among the imports' objects takes a fifth of a small fit.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = _show_warning
            typer.main.get_command(app)(arguments, prog_name="rlsspec")
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Error as error:
        say(f"error: {with_plugin_hint(error)}")
    except MemoryError:
        say("error: there is not enough memory for this. Use less data or a smaller model.")
    except OSError as error:
        say(f"error: {blame(error) or error}")
    except Exception as error:
        if (message := blame(error)) is None:
            raise
        say(f"error: {message}")
    else:
        return 0
    return BAD_INPUT

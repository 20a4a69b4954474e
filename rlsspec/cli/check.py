"""`rlsspec check`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rlsspec.cli.options import Plugins, files_of
from rlsspec.cli.output import BAD_INPUT, emit, say
from rlsspec.cli.plugins import blame, with_plugin_hint
from rlsspec.errors import Error
from rlsspec.results.text import visible

if TYPE_CHECKING:
    from rlsspec.spec.spec import Spec


def command(
    spec_files: Annotated[list[Path], typer.Argument(metavar="SPEC", help="Specs to check.", readable=False)],
    plugin: Plugins = None,
) -> None:
    """Check specs and the files they name, without solving."""
    failed = False
    for file in spec_files:
        if problems := _problems(file):
            say("\n".join(problems))
            failed = True
        else:
            emit(f"{visible(str(file))}: ok")
    if failed:
        raise typer.Exit(BAD_INPUT)


def _problems(file: Path) -> list[str]:
    from rlsspec.spec.files import load

    try:
        spec = load(file)
    except Error as error:
        return [with_plugin_hint(error)]
    matrices = files_of((spec.model, spec.loss, spec.penalty, spec.constraints))
    steps: list[Callable[[], object]] = [partial(_read_matrix, matrix) for matrix in matrices]
    if spec.data is not None and spec.data.path is not None:
        steps.append(partial(_bind, spec))
    problems = []
    for step in steps:
        try:
            step()
        except Error as error:
            problems.append(f"{file}: {error}")
        except Exception as error:
            if (message := blame(error)) is None:
                raise
            problems.append(f"{file}: {message}")
    return list(dict.fromkeys(problems))


def _read_matrix(file: Path) -> None:
    from rlsspec.data.matrix_file import read_matrix

    read_matrix(file)


def _bind(spec: Spec) -> None:
    from rlsspec.data.blocks.pieces import is_partitioned
    from rlsspec.problem.binding import bind, dataset_for

    if spec.data is not None and is_partitioned(spec.data.file):
        from rlsspec.problem.streamed.binding import streamed_dataset_for

        bind(spec, streamed_dataset_for(spec, spec.data.file, None, None, None))
        return
    data = dataset_for(spec, None, None, None, None)
    for name in spec.select.columns if spec.select else ():
        data.column(name)
    bind(spec, data)

"""Running the Python files that `--plugin` names."""

import re
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from traceback import extract_tb

from rlsspec.errors import Error

LOADED: list[Path] = []


def load_plugins(files: list[Path] | None) -> list[Path] | None:
    for file in files or ():
        if not file.is_file():
            raise Error(f"--plugin {file}: there is no such file. Give the path of a Python file that defines terms.")
        if (path := file.resolve()) not in LOADED:
            LOADED.append(path)
            try:
                _run(path)
            except (Exception, SystemExit) as error:
                message = blame(error) or f"the plugin {file} failed: {_described(error)}"
                LOADED.remove(path)
                raise Error(message) from None
    return files


def _run(path: Path) -> None:
    # Pydantic and numba find a class's globals through sys.modules. The prefix keeps real modules visible.
    name = f"rlsspec_plugin_{path.stem.replace('.', '_')}"
    while name in sys.modules:
        name += "_"
    loader = SourceFileLoader(name, str(path))
    found = spec_from_loader(name, loader)
    assert found is not None
    sys.modules[name] = module_from_spec(found)
    sys.path.append(str(path.parent))  # it may import the files beside it
    loader.exec_module(sys.modules[name])


def with_plugin_hint(error: Error) -> str:
    """A term that is unknown, and like no known one, is most likely in a file that was not passed."""
    unknown = re.search(r"unknown (penalty|loss|constraint) '.*'\. Choose from", str(error))
    return (
        f"{error}\nIf it is your own {unknown[1]}, pass its Python file with --plugin FILE." if unknown else str(error)
    )


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


def blame(error: BaseException) -> str | None:
    """The message for an exception that came through a plugin's code, with the line; None for any other."""
    for frame in reversed(extract_tb(error.__traceback__)):
        if Path(frame.filename) in LOADED:
            return f"{frame.filename}:{frame.lineno}: the plugin failed: {_described(error)}\n    {frame.line}"
    return None

"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rlsspec.errors import Error


class WriteError(Error, OSError):
    """A result could not be written."""


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        fix = "Create its folder first." if isinstance(error, FileNotFoundError) else "Choose another path."
        raise WriteError(f"cannot write {path}: {cause}. {fix}") from None


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, which must be written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def _draft_of(path: Path) -> Iterator[tuple[Path, Path]]:
    """A new, empty file beside the one that `path` leads to, and that one."""
    target = Path(os.path.realpath(path))
    if target.exists():
        target.open("ab").close()  # a rename would not respect a read-only file
    draft = target.with_name(f".rlsspec-{os.urandom(6).hex()}.tmp")
    draft.touch(exist_ok=False)
    try:
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    with _explained(path):
        if not _is_stream(path):
            with _draft_of(path):
                pass


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes become the file at `path` if the block ends well. Until then an old file is untouched."""
    with _explained(path):
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        with _draft_of(path) as (draft, target):
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)

"""Specs from YAML, with every error placed by file, line and column.

A spec may have 32 MB and 2,000,000 values, nested 32 deep, of which aliases may repeat 100,000.
"""

import os
from pathlib import Path
from typing import Any

from rlsspec.errors import SpecError
from rlsspec.spec.spec import Spec
from rlsspec.terms.faults import InvalidSpec, listing, shown
from rlsspec.terms.node import build
from rlsspec.terms.scalars import SPEC_FOLDER

MOST_BYTES = 32_000_000
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".npz")


def load(path: str | os.PathLike[str]) -> Spec:
    """The spec in a YAML or JSON file. Paths inside it are relative to its folder, and are not opened yet."""
    if not isinstance(path, str | os.PathLike):
        raise SpecError(f"load takes a file's path, not {shown(path)}. For a map of keys, use Spec(**keys).")
    name = os.fspath(path)
    if "\n" in name or "\0" in name:
        raise SpecError(f"load takes a file's path, not {shown(name)}. For YAML text, use loads.")
    file = Path(os.path.expanduser(name))
    try:
        with file.open("rb") as stream:
            source = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise SpecError(f"{name}: cannot read this spec: {error.strerror}. Check the path.") from None
    try:
        return _read_spec(source, name, file.absolute().parent)
    except SpecError:
        if file.suffix.lower() not in _TABLE_SUFFIXES:
            raise
        raise SpecError(
            f"{name} is named like a table, and is not a spec. `rlsspec init DATA --target COLUMN` writes one for it."
        ) from None


def loads(text: str | bytes, folder: str | os.PathLike[str] | None = None) -> Spec:
    """The spec in YAML text. Paths inside it are relative to `folder`, or else to the working directory."""
    return _read_spec(text, "<spec>", None if folder is None else Path(folder).absolute())


def parse_value(text: str) -> Any:
    """One value, as after `--set KEY=`, by the same rules as in a file."""
    document = _read_document(text, shown(text))
    if document.problems:
        raise _placed(shown(text), document.problems)
    return document.value


def _read_document(text: str | bytes, name: str) -> Any:
    from rlsspec.spec.yaml_reader import Document, Unreadable

    if not isinstance(text, str | bytes):
        raise SpecError(f"YAML must be text, not {shown(text)}. For a file, use load.")
    source = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if len(source) > MOST_BYTES:
        raise SpecError(f"{name}: a spec may have {MOST_BYTES // 10**6} MB. Move large matrices to files of their own.")
    try:
        return Document(source)
    except Unreadable as error:
        raise _placed(name, [error.args]) from None


def _read_spec(text: str | bytes, name: str, folder: Path | None) -> Spec:
    document = _read_document(text, name)
    if not isinstance(document.value, dict):
        sentence = f"a spec is a map of keys, and this is {shown(document.value)}. Start with `loss: half_squared`."
        raise _placed(name, [((1, 1), sentence)])
    problems = document.problems
    token = SPEC_FOLDER.set(folder)
    try:
        spec = build(Spec, document.value)
    except InvalidSpec as error:
        problems += [(document.position(fault), fault.sentence(located=True)) for fault in error.faults]
    finally:
        SPEC_FOLDER.reset(token)
    if problems:
        raise _placed(name, problems)
    return spec


def _placed(name: str, problems: list[Any]) -> SpecError:
    return SpecError(listing([f"{name}:{line}:{column}: {sentence}" for (line, column), sentence in sorted(problems)]))

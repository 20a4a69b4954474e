"""The pieces that a Dask collection, a folder or a glob consists of."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlsspec.data.delimited import read_delimited
from rlsspec.data.files import PARQUET, open_parquet, read_parquet, read_text, reading
from rlsspec.data.layout import Dialect
from rlsspec.data.table import Table
from rlsspec.errors import DataError

_TEXT = (".csv", ".tsv")
_COMPRESSED = (".gz", ".bz2", ".xz")
_CELLS_A_PIECE = 8_000_000


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "to_delayed")


def is_partitioned(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return is_dask(data)
    if os.path.exists(data):
        return os.path.isdir(data)
    return any(mark in _folder_and_pattern(data)[1] for mark in "*?[")


def _folder_and_pattern(place: str | os.PathLike[str]) -> tuple[Path, str]:
    """A folder that exists is no pattern, whatever its name."""
    path = Path(place).absolute()
    folder = next(filter(os.path.isdir, path.parents), Path(path.anchor))
    return folder, str(path.relative_to(folder))


def _matches(place: str | os.PathLike[str]) -> list[Path]:
    folder, pattern = _folder_and_pattern(place)
    return [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]


@dataclass(frozen=True)
class FilePart:
    """A text file, or some row groups of a Parquet file."""

    path: Path
    name: str
    groups: range | None = None
    first_row: int = 0

    def read(self, dialect: Dialect, wanted: Any, skip: int | None) -> Table:
        with reading(self.path):
            if self.groups is None:
                return read_delimited(read_text(self.path, dialect.encoding), self.name, dialect, wanted, skip, False)
            table = read_parquet(self.path, dialect, self.name, self.groups, self.first_row)
        return table.take(table.filled_rows())


def data_files(place: str | os.PathLike[str]) -> list[Path]:
    """In the order of their names. Hidden files, and markers such as _SUCCESS, are left out."""
    is_folder = os.path.isdir(place)
    with reading(Path(place)):
        found = Path(place).iterdir() if is_folder else _matches(place)
        entries = sorted(path.absolute() for path in found if not path.name.startswith((".", "_")))
    files = [path for path in entries if path.is_file() and _kind(path) in (*PARQUET, *_TEXT)]
    if is_folder and (inner := next((path for path in entries if path.is_dir()), None)):
        raise DataError(
            f"{place} holds the folder {inner.name}, which may or may not be data. Name the files with a glob, "
            "such as '*.csv' or '**/*.parquet'. To make columns of folders' names, pass dask.dataframe.read_parquet."
        )
    if not is_folder and (other := sorted({path for path in entries if path.is_file()} - set(files))):
        raise DataError(f"{place} matches {other[0].name}, which is not a .parquet, .csv or .tsv file. Narrow it.")
    if not files:
        raise DataError(f"{place} has no .parquet, .csv or .tsv file. A spec's paths start from the spec's folder.")
    return files


def is_among(path: Path, place: Path) -> bool:
    """Whether a file there is, or once written would be, read as part of a folder or a glob."""
    if place.is_dir():
        return _kind(path) in (*PARQUET, *_TEXT) and path.parent.resolve() == place.resolve()
    found = {match.resolve() for match in _matches(place)}
    return path.resolve() in found or path.absolute().match(str(place.absolute()))


def _kind(path: Path) -> str:
    inner = Path(path.stem).suffix.lower()
    return inner if path.suffix.lower() in _COMPRESSED and inner in _TEXT else path.suffix.lower()


def file_parts(place: str | os.PathLike[str]) -> list[FilePart]:
    files = data_files(place)
    root = os.path.commonpath([path.parent for path in files])
    parts = []
    for path in files:
        name = str(path.relative_to(root))
        parts += _parquet_parts(path, name) if _kind(path) in PARQUET else [FilePart(path, name)]
    return parts


def _parquet_parts(path: Path, name: str) -> list[FilePart]:
    with reading(path), open_parquet(path) as file:
        metadata = file.metadata
    parts, first_group, first_row, rows = [], 0, 0, 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if rows * metadata.num_columns >= _CELLS_A_PIECE or group == metadata.num_row_groups - 1:
            parts.append(FilePart(path, name, range(first_group, group + 1), first_row))
            first_group, first_row, rows = group + 1, first_row + rows, 0
    return parts

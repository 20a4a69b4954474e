"""Opening a data file of any supported kind."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rlsspec.data.array_files import ArrayFile, looks_like_libsvm, read_libsvm, read_numpy
from rlsspec.data.delimited import read_delimited
from rlsspec.data.layout import Dialect
from rlsspec.data.table import Table, from_frame
from rlsspec.errors import DataError, suggestion

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PARQUET = (".parquet", ".pq")
_UNSUPPORTED = {".xlsx", ".xls", ".ods", ".zip", ".json", ".pkl", ".pickle", ".mat", ".h5", ".feather", ".rds"}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"{path} cannot be read: {error}. Check that it is whole and that you may read it.") from None


def read_file(
    path: Path, dialect: Dialect, wanted: Sequence[str] = (), skip: int | None = None, *, keep_gaps: bool = False
) -> Table | ArrayFile:
    """`wanted` are names that mark the header. Wholly empty rows are skipped, unless they are gaps to keep."""
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise DataError(f"{path.name}: {suffix} files cannot be read. Save it as CSV, Parquet, .npz or LIBSVM.")
    with reading(path):
        if path.is_dir():
            raise DataError(f"{path} is a folder. Give the path of a data file.")
        if not path.exists():
            siblings = sorted(entry.name for entry in path.parent.iterdir()) if path.parent.is_dir() else []
            hint = suggestion(path.name, siblings) if siblings else "A spec's paths start from the spec's folder."
            raise DataError(f"there is no file {path}. {hint}")
        if suffix in (".npz", ".npy"):
            return read_numpy(path)
        if suffix in PARQUET:
            table = read_parquet(path, dialect, path.name)
            return table if keep_gaps else table.take(table.filled_rows())
        text = read_text(path, dialect.encoding)
    if suffix in (".libsvm", ".svm", ".svmlight") or (suffix not in (".csv", ".tsv") and looks_like_libsvm(text)):
        return read_libsvm(text, path.name)
    return read_delimited(text, path.name, dialect, wanted, skip, keep_gaps)


def read_text(path: Path, encoding: str | None) -> str:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding or "utf-8-sig") as stream:
            return stream.read().removeprefix("\ufeff")
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Set `encoding` to the one it was saved in, "
            "such as `encoding: cp1252` or `encoding: utf-16`."
        ) from None
    except LookupError:
        raise DataError(f"`encoding`: {encoding!r} is unknown. Use a name such as utf-8, cp1252 or utf-16.") from None


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise DataError(f"reading {path.name} needs pyarrow. Run: pip install 'rlsspec[parquet]'") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except pyarrow.ArrowException as error:
        raise DataError(f"{path.name} cannot be read as Parquet: {error} Save it again.") from None


def read_parquet(path: Path, dialect: Dialect, name: str, groups: range | None = None, first_row: int = 0) -> Table:
    """The whole file, or some of its row groups."""
    with open_parquet(path) as file:
        frame = (file.read() if groups is None else file.read_row_groups(groups)).to_pandas(integer_object_nulls=True)
    named_index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = from_frame(frame.reset_index(named_index) if named_index else frame, dialect.notation, name, first_row)
    table.doubts.update(dict.fromkeys(named_index, "was saved as the frame's index"))
    return table

"""A tree of plain values and arrays as a zip file: the tree in JSON, and each array in a .npy member.

What JSON lacks is written as a map with one key: `$array`, `$objects`, `$float` or `$map`.
"""

import json
import math
from collections.abc import Mapping
from typing import Any, BinaryIO
from zipfile import ZipFile, ZipInfo

import numpy as np

from rlsspec.terms.scalars import unboxed

INDEX = "fit.json"


def write_archive(stream: BinaryIO, tree: Mapping[str, Any]) -> None:
    with ZipFile(stream, "w") as archive:
        index = json.dumps(_packed(tree, archive), allow_nan=False)
        archive.writestr(_member(INDEX), index)


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)
    member.external_attr = 0o644 << 16
    return member


def _packed(value: Any, archive: ZipFile) -> Any:
    value = unboxed(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"$objects": _packed(value.tolist(), archive)}
        name = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(_member(name), "w", force_zip64=True) as member:
            np.lib.format.write_array(member, value, allow_pickle=False)
        return {"$array": name}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _packed(entry, archive) for key, entry in value.items()}
        return {"$map": _packed(list(value.items()), archive)}
    if isinstance(value, list | tuple):
        return [_packed(entry, archive) for entry in value]
    return repr(value)


def read_index(archive: ZipFile) -> Any:
    """The tree with its arrays still unread, so that its version can be looked at first."""
    return json.loads(archive.read(INDEX))


def unpacked(value: Any, archive: ZipFile) -> Any:
    match value:
        case {"$array": name}:
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # reading to the end is also what makes zipfile test the checksum
                    raise ValueError(f"{name} is longer than its header says")
            return array
        case {"$objects": entries}:
            return np.array(unpacked(entries, archive), dtype=object)
        case {"$float": text}:
            return float(text)
        case {"$map": pairs}:
            return {tuple(key) if isinstance(key, list) else key: entry for key, entry in unpacked(pairs, archive)}
        case dict():
            return {key: unpacked(entry, archive) for key, entry in value.items()}
        case list():
            return [unpacked(entry, archive) for entry in value]
    return value

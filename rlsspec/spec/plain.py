"""Parts of a spec as lists, maps, text and finite numbers, which YAML and strict JSON both keep exactly."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlsspec.errors import SpecError
from rlsspec.terms.faults import shown
from rlsspec.terms.frozen import freeze
from rlsspec.terms.matrices import StoredMatrix, as_matrix
from rlsspec.terms.node import Named, Node, given_fields
from rlsspec.terms.scalars import unboxed
from rlsspec.terms.sequences import as_list, is_list


def plain(value: Any) -> Any:
    value = unboxed(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int):
        return freeze(value)
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Node):
        return _plain_part(value)
    if isinstance(value, StoredMatrix) or hasattr(value, "tocoo"):
        return plain(as_matrix(value).written())
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {str(key): plain(entry) for key, entry in value.items()}
        return {"columns": plain(list(value)), "values": plain(list(value.values()))}
    if not is_list(value):
        raise SpecError(
            f"{shown(value)} exists only in Python, so this spec cannot be written out. Use a named choice."
        )
    if hasattr(value, "__array__") and (array := np.asarray(value)).dtype.kind in "iuf" and np.isfinite(array).all():
        return array.tolist()
    return [plain(entry) for entry in as_list(value)]


def _plain_part(part: Node) -> Any:
    fields = {key: plain(value) for key, value in given_fields(part).items()}
    if isinstance(part, Named):
        if not part.catalogued:
            raise SpecError(
                f"{part.type_name} has no name, so a spec that uses it cannot be written out. "
                f"Define it as `class {part.type_name}(…, name='…')`."
            )
        fields = {"type": part.type_name, **fields}
    # A path alone would be terse too, but `data:` reads better with its key.
    bare = list(fields) == [part.bare_key] and "path" not in fields
    return next(iter(fields.values())) if bare else fields

"""Levels and class labels that may be one value, typed in two ways."""

from collections.abc import Collection, Iterable
from unicodedata import normalize

from rlsspec.data.dataset import Dataset
from rlsspec.errors import warn
from rlsspec.linalg.arrays import Array

_MOST_SHOWN = 3
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def _alike(values: Iterable[str]) -> str:
    """The values that differ only in case, spacing, the width of letters or a final full stop, for a message."""
    groups: dict[str, list[str]] = {}
    for value in values:
        plain = " ".join(normalize("NFKC", value).translate(_INVISIBLE).casefold().split()).removesuffix(".")
        groups.setdefault(plain, []).append(repr(value[:60]))
    listed = [" and ".join(group[:_MOST_SHOWN]) for group in groups.values() if len(group) > 1]
    more = len(listed) - _MOST_SHOWN
    return "; ".join(listed[:_MOST_SHOWN]) + f"; and {more:,} more such sets" * (more > 0)


def warn_of_alike_spellings(data: Dataset, labels: Array, declared: Collection[str]) -> None:
    """They are kept apart, as the genotypes Aa and aa must be. `declared` are the columns listed in `categorical`."""
    columns = [(name, "levels", levels) for name, levels in data.encoding.levels.items()]
    if labels.dtype.kind == "U":
        columns.append((data.target_names[0], "classes", tuple(sorted(set(labels.ravel().tolist())))))
    for name, what, values in columns:
        if name not in declared and (alike := _alike(values)):
            warn(
                f"column {name!r} has {what} that look alike but are kept apart: {alike}. If they mean the same, "
                f"spell them the same; if not, say so with `categorical: [{name}]`."
            )

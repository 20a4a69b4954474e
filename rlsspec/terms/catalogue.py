"""Every loss, penalty, constraint and model that a spec can name."""

import warnings
from functools import cache
from typing import Any

from rlsspec.errors import SpecError
from rlsspec.terms.faults import hint, shown

CATALOGUE: dict[str, dict[str, Any]] = {}  # kind → name → class


def enter(kind: str, name: str, part: type) -> None:
    """Add a class, or replace a user's earlier one, as happens when a notebook's cell runs again."""
    if not isinstance(name, str) or not name:
        raise SpecError(f"class {part.__name__}: name must be text, such as name='berhu', not {shown(name)}.")
    names = CATALOGUE.setdefault(kind, {})
    if name in names and is_built_in(names[name]) and not is_built_in(part):
        raise SpecError(
            f"class {part.__name__}: {name!r} is a built-in {kind}. Choose another name, such as 'my_{name}'."
        )
    names[name] = part


def is_built_in(part: type) -> bool:
    return part.__module__.startswith("rlsspec.")


def look_up(kind: str, name: Any) -> Any:
    names = CATALOGUE.setdefault(kind, {})
    if isinstance(name, str) and name not in names:
        load_installed_terms()
    if isinstance(name, str) and name in names:
        return names[name]
    others = [other for other in CATALOGUE if isinstance(name, str) and name in CATALOGUE[other]]
    advice = f"It is a {others[0]}: move it to that section." if others else hint(name, sorted(names))
    raise ValueError(f"unknown {kind} {shown(name)}. {advice}")


@cache
def load_installed_terms() -> None:
    """Import what installed packages list under the entry point group `rlsspec.terms`."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="rlsspec.terms"):
        try:
            entry.load()
        except Exception as error:  # one broken package must not hide the others' terms
            warnings.warn(f"the terms in {entry.value!r} did not load: {error!r}. Mend or remove it.", stacklevel=2)

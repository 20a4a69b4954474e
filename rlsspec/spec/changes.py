"""Changes to a spec by dotted keys, such as `penalty[1].lambda`."""

import re
from collections.abc import Mapping
from typing import Any

from rlsspec.errors import SpecError
from rlsspec.terms.faults import Place, dotted, hint, shown
from rlsspec.terms.node import Named, Node, given_fields
from rlsspec.terms.sequences import as_list, is_list

_STEP = re.compile(r"\[([^\[\]]+)\]|(?:^|\.)([^.\[\]]+)")
_MOST_STEPS = 16


def changed(fields: dict[str, Any], changes: Mapping[str, Any], bare_keys: Mapping[str, str | None]) -> dict[str, Any]:
    """A spec's fields with the changes made, not yet validated, so that changes may depend on each other.

    `bare_keys` holds every top-level key, with the key that a bare word stands for there.
    """
    # A whole part is replaced before anything inside it is.
    for steps, value in sorted(
        ((steps_of(key), value) for key, value in changes.items()), key=lambda pair: len(pair[0])
    ):
        if steps[0] not in bare_keys:
            raise SpecError(f"unknown key {shown(steps[0])}. {hint(steps[0], bare_keys)}")
        fields = _set(fields, steps, 0, value, bare_keys[str(steps[0])] or "type")
    return fields


def steps_of(key: Any) -> Place:
    if not isinstance(key, str) or not key or _STEP.sub("", key) or len(found := _STEP.findall(key)) > _MOST_STEPS:
        raise SpecError(f"{shown(key)} is not a key. Write one like penalty.lambda or penalty[1].lambda.")
    words = [bracketed or word for bracketed, word in found]
    return tuple(int(word) if re.fullmatch("[0-9]{1,18}", word) else word for word in words)


def _set(holder: Any, steps: Place, depth: int, value: Any, bare_key: str) -> Any:
    """A copy of `holder`, which stands at steps[:depth], with the value put in at the rest of the steps."""
    if depth == len(steps):
        return value
    step, where = steps[depth], dotted(steps[:depth])
    if isinstance(step, int) and depth == 1 and not is_list(holder):
        holder = [] if holder is None else [holder]
    if is_list(holder):
        entries = list(as_list(holder))
        if not entries:
            raise SpecError(f"{where} is empty, so {dotted(steps)} does not exist. Set {where} as a whole.")
        if isinstance(step, str) and len(entries) == 1:
            return [_set(entries[0], steps, depth, value, bare_key)]
        if isinstance(step, str) or step >= len(entries):
            example = dotted((*steps[:depth], 0, *steps[depth + isinstance(step, int) :]))
            raise SpecError(f"{dotted(steps)}: {where} has {len(entries)} entries. Say which, from 0, as in {example}.")
        entries[step] = _set(entries[step], steps, depth + 1, value, bare_key)
        return entries
    if isinstance(holder, Node):
        field = type(holder).model_fields.get(str(step))
        step = (field and field.alias) or step
        holder = ({"type": type(holder)} if isinstance(holder, Named) else {}) | given_fields(holder)
    elif isinstance(holder, str):
        holder = {bare_key: holder}
    elif holder is None:
        holder = {}
    elif not isinstance(holder, Mapping):
        raise SpecError(f"{where} is {shown(holder)}, which has no {shown(step)} inside. Set {where} as a whole.")
    elif step == "lam" and "type" in holder:
        step = "lambda"
    return {**holder, step: _set(holder.get(step), steps, depth + 1, value, bare_key)}

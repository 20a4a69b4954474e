"""A fit's spec as data. A term whose class is not there on loading comes back as a stand-in that keeps its fields."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
from pydantic import Field, create_model

from rlsspec.errors import SpecError
from rlsspec.spec.plain import plain
from rlsspec.spec.spec import FORMAT, Spec
from rlsspec.terms.frozen import freeze
from rlsspec.terms.loss import Loss
from rlsspec.terms.model import Model
from rlsspec.terms.node import Named, build, given_fields, keys_of
from rlsspec.terms.penalty import Constraint, Penalty

_LONGEST_INLINE = 1000  # numbers


def _absent(part: Any, *arguments: Any, **keywords: Any) -> NoReturn:
    raise SpecError(
        f"this needs the code of the {part.kind} {part.type_name!r}, which a saved fit does not hold. Define it under "
        "that name before loading the fit (on the command line, --plugin FILE), or if it is built in, upgrade rlsspec."
    )


class _AbsentPenalty(Penalty):
    lam: Any = Field(default=None, alias="lambda")  # the class may have had a default

    blocks = cvxpy = _absent


class _AbsentConstraint(Constraint):
    blocks = _absent


class _AbsentModel(Model):
    expand = _absent


class _AbsentLoss(Loss):
    bind = cvxpy = _absent


_STAND_INS: dict[type[Named], type[Named]] = {
    Penalty: _AbsentPenalty,
    Constraint: _AbsentConstraint,
    Model: _AbsentModel,
    Loss: _AbsentLoss,
}


def _binary(value: Any) -> Any:
    """Plain data with its long lists of numbers as arrays."""
    if isinstance(value, dict):
        return {key: _binary(entry) for key, entry in value.items()}
    if not isinstance(value, list):
        return value
    with suppress(ValueError):  # ragged
        if (array := np.array(value)).dtype.kind in "if":
            return array if array.size > _LONGEST_INLINE else value
    return [_binary(entry) for entry in value]


def _listed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _listed(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_listed(entry) for entry in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def _stored_part(part: Named) -> dict[str, Any]:
    fields, rebuildable = {}, part.catalogued
    for key, value in given_fields(part).items():
        try:
            fields[key] = plain(value)
        except SpecError:  # such as a function
            fields[key], rebuildable = repr(value), False
    stored = {"type": part.type_name, "fields": fields, "rebuildable": rebuildable}
    if isinstance(part, Loss):
        own = [name for name in ("mean", "probabilities") if part.defines(name)]
        stored |= {"classifies": part.classifies, "own_methods": own}
    return stored


def store_spec(spec: Spec) -> dict[str, Any]:
    parts = {
        "model": _stored_part(spec.model),
        "loss": _stored_part(spec.loss),
        "penalty": [_stored_part(term) for term in spec.penalty],
        "constraints": [_stored_part(term) for term in spec.constraints],
    }
    others = {key: plain(value) for key, value in given_fields(spec).items() if key not in parts}
    return _binary({"format": FORMAT, **others, **parts})


def _restored_part(kind: type[Named], stored: Mapping[str, Any]) -> Named:
    name, fields = stored["type"], stored["fields"]
    if stored["rebuildable"]:
        with suppress(SpecError):
            return build(kind, {**fields, "type": name})
    own = [key for key in fields if key not in keys_of(kind) and key not in kind.model_fields]
    declared: dict[str, Any] = {f"field_{position}": (Any, Field(alias=key)) for position, key in enumerate(own)}
    stand_in: Any = create_model(name, __base__=_STAND_INS[kind], **declared)
    stand_in.catalogued = stored["rebuildable"]  # so that the spec can be written out again; the catalogue is untouched
    if kind is Loss:
        stand_in.classifies = stored["classifies"]
        for method in {"mean", "probabilities"}.intersection(stored["own_methods"]):
            setattr(stand_in, method, _absent)
    return stand_in(**{key: freeze(value) for key, value in fields.items()})


def restore_spec(stored: Mapping[str, Any]) -> Spec:
    fields = _listed(stored)
    parts = {
        "model": _restored_part(Model, fields["model"]),
        "loss": _restored_part(Loss, fields["loss"]),
        "penalty": [_restored_part(Penalty, term) for term in fields["penalty"]],
        "constraints": [_restored_part(Constraint, term) for term in fields["constraints"]],
    }
    try:
        return build(Spec, fields | parts)
    except SpecError:
        if not fields.get("grid") and not (isinstance(fields.get("select"), dict) and fields["select"].get("grid")):
            raise
    # A grid may name terms that are absent, and predicting needs no search.
    return build(Spec, fields | parts | {"grid": None, "select": None})

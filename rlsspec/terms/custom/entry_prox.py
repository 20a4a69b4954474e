"""A user's `scalar_prox`: in plain Python, and compiled where that gives the same numbers."""

import inspect
from annotationlib import Format
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array
from rlsspec.terms.custom.calls import MethodError, as_result, called
from rlsspec.terms.functions.scalar_prox import ScalarProx

_WORTH_COMPILING = 200  # entries
_UNCOMPILABLE: dict[Any, str] = {}


class EntryProx:
    def __init__(self, term: Any) -> None:
        self.name, self.function = f"{type(term).__name__}.scalar_prox", type(term).scalar_prox
        own = term.own_fields()
        self._uncompiled = getattr(self.function, "py_func", self.function)
        declared = inspect.signature(self._uncompiled, annotation_format=Format.STRING).parameters
        taken = list(declared)[2:]
        if not set(taken) <= set(own):
            taken = own
        if "self" in declared or len(declared) != 2 + len(taken):
            raise MethodError(
                f"{self.name} takes ({', '.join(declared)}). Make it a staticmethod of ({', '.join(['v', 't', *own])})."
            )
        self.parameters = tuple(getattr(term, name) for name in taken)

    def plain(self, v: Array, t: float | Array) -> Array:
        pairs = list(zip(v.ravel().tolist(), np.broadcast_to(t, v.shape).ravel().tolist(), strict=True))
        function, parameters = self.function, self.parameters
        try:
            with np.errstate(all="ignore"):
                results = np.array([float(function(entry, step, *parameters)) for entry, step in pairs])
        except Exception:  # again, one at a time, to name the input
            results = np.array([as_result(self.name, called(self.name, function, *p, *parameters), ()) for p in pairs])
        return results.reshape(v.shape)

    def __call__(self, v: Array, t: float | Array) -> Array:
        return self.plain(v, t) if v.size < _WORTH_COMPILING or self.scalar is None else self._compiled(v, t)

    def _compiled(self, v: Array, t: float | Array) -> Array:
        from rlsspec.terms.custom.entry_kernel import prox_of_entries

        entries, steps = np.array(v, dtype=float).ravel(), np.full(v.shape, t, dtype=float).ravel()
        return prox_of_entries(self._pointer, entries, steps, np.array([*self.parameters, 0.0])).reshape(v.shape)

    @cached_property
    def _scalar(self) -> ScalarProx:
        return ScalarProx(self._uncompiled, tuple(map(float, self.parameters)), np.ones((1, 1)))

    @cached_property
    def _pointer(self) -> Any:
        return self._scalar.compiled

    @property
    def scalar(self) -> ScalarProx | None:
        return None if self.why_not_compiled else self._scalar

    @cached_property
    def why_not_compiled(self) -> str | None:
        if not all(isinstance(parameter, Real) for parameter in self.parameters):
            return "it takes a field that is not a number"
        if self.function in _UNCOMPILABLE:
            return _UNCOMPILABLE[self.function]
        try:
            self._pointer  # noqa: B018
        except Exception as error:  # numba raises many kinds
            lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Failed in")]
            cause = "".join(lines[:1]).replace("\x1b[1m", "").replace("\x1b[0m", "").rstrip(".:")
            return _UNCOMPILABLE.setdefault(self.function, f"numba cannot compile it ({cause})")
        rng = np.random.default_rng(0)
        v = rng.choice([-1.0, 1.0], 300) * 10 ** rng.uniform(-4, 4, 300)
        t = np.abs(v) * 10 ** rng.uniform(-3, 1, 300)
        if not np.allclose(self._compiled(v, t) / v, self.plain(v, t) / v, rtol=1e-9, atol=1e-9):
            return "its compiled copy gives other numbers, as happens when a global that it reads has changed"
        return None

"""How every numba kernel is compiled.

A cached kernel goes stale when a callee in another file changes, so a kernel calls only kernels in its own file.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and str(started.data["dispatcher"].py_func.__module__).startswith("rlsspec."):
            self.given = True
            print("rlsspec: compiling a solver; later runs load it from the disk cache.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Kernel) -> Kernel:
    """Compile without the GIL. Sums may be reordered, for SIMD, but NaN and infinity keep their meaning."""
    options = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)

"""How every numba kernel is compiled.

A cached kernel goes stale when a callee in another file changes, so a kernel calls only kernels in its own file.
"""

import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

import numba
from numba.core import event

from rlsspec.clock import excuse


class _CompileNotice(event.Listener):
    """Says once that a kernel is being compiled, and stops the clock meanwhile. Compilations nest, on one thread."""

    given, depth, since = False, 0, 0.0

    def on_start(self, started: Any) -> None:
        self.since, self.depth = self.since if self.depth else monotonic(), self.depth + 1
        if not self.given and str(started.data["dispatcher"].py_func.__module__).startswith("rlsspec."):
            self.given = True
            print("rlsspec: compiling a solver; later runs load it from the disk cache.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth:
            excuse(monotonic() - self.since)


event.register("numba:compile", _CompileNotice())


def _compiled[Kernel: Callable[..., Any]](function: Kernel, **options: Any) -> Kernel:
    options |= {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


def kernel[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Compile without the GIL. Sums may be reordered, for SIMD, but NaN and infinity keep their meaning."""
    return _compiled(function)


def inner_kernel[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """For one that makes no arrays. It counts no references, which in a short loop costs more than the arithmetic."""
    return _compiled(function, _nrt=False)

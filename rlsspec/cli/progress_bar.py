"""A bar on standard error for work that lasts, when someone is there to see it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Timer
from time import monotonic
from typing import Any

from rlsspec.progress import listening
from rlsspec.results.text import visible

_PATIENCE = 1.0  # seconds


class _Bar:
    def __init__(self) -> None:
        self._started = monotonic()
        self._lock = Lock()
        self._progress: Any = None
        self._latest: tuple[str, int, int | None, str] = ("working", 0, None, "")

    def hear(self, task: str, done: int, total: int | None, remark: str) -> None:
        with self._lock:
            self._latest = task, done, total, remark
            if self._progress is not None:
                self._draw()

    def _draw(self) -> None:
        task, done, total, remark = self._latest
        shown = self._progress.tasks[0]
        shown.total = None if total == 1 else total  # `update` cannot go back to a bar with no end
        count = f"{done:,}/{total:,}" if shown.total else ""
        self._progress.update(shown.id, description=visible(task), completed=done, remark=visible(f"{count} {remark}"))

    def open(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        with self._lock:
            self._progress = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TextColumn("{task.fields[remark]}", markup=False),
                TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                get_time=monotonic,
            )
            self._progress.add_task("", remark="")
            self._progress.tasks[0].start_time = self._started
            self._draw()
            self._progress.start()

    def close(self) -> None:
        if self._progress is not None:
            self._progress.stop()


@contextmanager
def progress_bar() -> Iterator[None]:
    """Wrap the work in this, and print results after it."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    bar = _Bar()
    timer = Timer(_PATIENCE, bar.open)
    timer.start()
    try:
        with listening(bar.hear):
            yield
    finally:
        timer.cancel()
        timer.join()
        bar.close()

"""Running a back end in another process, since nothing else can stop its factorisations or survive their memory."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from rlsspec.clock import OutOfTime, seconds_left

Work = Callable[[], Any]

_GRACE = 0.5  # seconds for a back end that watches the clock itself to hand in its last point
_GLANCE = 0.1  # seconds; on Windows a wait does not hear Ctrl-C

_idle: dict[int, subprocess.Popen[bytes]] = {}  # by its parent's process id, so that a forked copy leaves it alone


def isolated(work: Work) -> Any:
    """The result of some work that pickles, or None if it failed or its process died."""
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    # Forking costs nothing, but is safe only on Linux, and only while no other thread is at work in BLAS.
    if sys.platform == "linux" and all(thread.daemon for thread in others):
        return _in_a_fork(work)
    return work() if getattr(sys, "frozen", False) else _in_a_worker(work)  # a frozen program has no interpreter to run


def _wait_until(ready: Callable[[float], object]) -> None:
    latest = min(seconds_left(), 0.0) - _GRACE
    while not ready(_GLANCE):
        if seconds_left() < latest:
            raise OutOfTime


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its child, which would go on solving for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_GLANCE)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _in_a_fork(work: Work) -> Any:
    parent, (receiver, sender) = os.getpid(), Pipe(duplex=False)
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            _end_with(parent)
            sender.send(work())
        finally:
            os._exit(0)
    try:
        sender.close()
        _wait_until(receiver.poll)
        return receiver.recv()
    except EOFError, OSError:  # the second, if it died in the middle of its reply
        return None
    finally:
        receiver.close()
        with suppress(ProcessLookupError, ChildProcessError):  # a program that ignores SIGCHLD has nothing to wait for
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _in_a_worker(work: Work) -> Any:
    """A new interpreter never imports the user's script, unlike `multiprocessing`. It is kept, being slow to start."""
    worker = _idle.pop(os.getpid(), None)
    if worker is None or worker.poll() is not None:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
    with ThreadPoolExecutor(1) as courier:
        try:
            reply = courier.submit(_exchange, worker, work)
            _wait_until(lambda seconds: wait([reply], seconds).done)
            result = reply.result()
        except BaseException as error:
            _end(worker)
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                return None
            raise
    if _idle.setdefault(os.getpid(), worker) is not worker:  # another thread's is already kept
        _end(worker)
    return result


def _exchange(worker: Any, work: Work) -> Any:
    pickle.dump(work, worker.stdin)
    worker.stdin.flush()
    return pickle.load(worker.stdout)


def _end(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:  # which closes its pipes, and waits for it
        worker.kill()


@atexit.register
def _end_idle() -> None:
    if worker := _idle.pop(os.getpid(), None):
        _end(worker)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too
    _end_with(os.getppid())
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # some back ends print
    while True:  # until the parent's end of the pipe closes
        pickle.dump(pickle.load(sys.stdin.buffer)(), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()

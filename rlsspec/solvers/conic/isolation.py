"""Running a back end in a forked process, since nothing else can stop its factorisations or survive their memory."""

import math
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any

from rlsspec.clock import OutOfTime, seconds_left

_GRACE = 0.5  # seconds for a back end that watches the clock itself to hand in its last point


def can_isolate() -> bool:
    """Forking is safe only on Linux, and only while no other thread is at work in BLAS."""
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    return sys.platform == "linux" and all(thread.daemon for thread in others)


def isolated(work: Callable[[], Any]) -> Any:
    """The result, or None if the work failed or its process died."""
    receiver, sender = Pipe(duplex=False)
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            sender.send(work())
        finally:
            os._exit(0)
    try:
        sender.close()
        if not receiver.poll(max(left, 0.0) + _GRACE if math.isfinite(left := seconds_left()) else None):
            raise OutOfTime
        return receiver.recv()
    except EOFError:
        return None
    finally:
        receiver.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)

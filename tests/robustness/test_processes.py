"""No process, and no limit on BLAS, outlives the work that needed it."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rlsspec.linalg.threads import serial_blas
from rlsspec.solvers.conic import isolation

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_two_threads_at_once_leave_one_worker_and_a_dead_one_is_replaced():
    work = partial(eval, "__import__('time').sleep(0.2) or __import__('os').getpid()", {})
    with ThreadPoolExecutor(2) as pool:
        pids = set(pool.map(isolation.isolated, [work, work]))
        assert len(pids) == 2
        assert sum(map(is_running, pids)) == 1
        assert pool.submit(isolation.isolated, partial(os._exit, 1)).result() is None
        assert not any(map(is_running, pids))
        assert pool.submit(isolation.isolated, partial(abs, -3)).result() == 3
    isolation._end_idle()


@pytest.mark.parametrize("route", ["_in_a_fork", "_in_a_worker"])
def test_a_killed_parent_takes_its_child_along(route, tmp_path):
    note = tmp_path / "pid"
    work = f"import os, time; os.symlink(str(os.getpid()), {str(note)!r}); time.sleep(20)"
    script = f"import functools, {isolation.__name__} as i; i.{route}(functools.partial(exec, {work!r}, {{}}))"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        while not note.is_symlink() and parent.poll() is None:
            time.sleep(0.02)
        parent.kill()
    child, deadline = os.readlink(note), time.monotonic() + 5
    while is_running(child) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not is_running(child)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_program_that_ignores_its_childrens_ends():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert isolation._in_a_fork(lambda: 3) == 3
    finally:
        signal.signal(signal.SIGCHLD, before)


def blas_threads():
    return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_blas_is_given_back_after_an_error_and_in_a_fork():
    held, done = threading.Event(), threading.Event()

    def hold():
        with serial_blas(1e6):
            held.set()
            done.wait()
            raise ValueError

    def outside_and_inside():
        outside = blas_threads()
        with serial_blas(1e6):
            return outside, blas_threads()

    import scipy.linalg  # noqa: F401

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        holder = pool.submit(hold)
        held.wait()
        in_child = isolation._in_a_fork(outside_and_inside)
        done.set()
        assert isinstance(holder.exception(), ValueError)
        assert in_child == outside_and_inside() == (2, 1)

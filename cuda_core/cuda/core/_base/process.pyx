"""The state of the process and of each thread: forks, exit, and whether the driver has been started.

A thread that Python did not start may touch the interpreter only between `delay_exit` and `allow_exit`.
"""

from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
)

import atexit
import os
import sys
import time


cdef extern from "cuda/core/_base/process.h":
    ThreadState* local_thread_state() noexcept nogil

cdef extern from "Python.h":
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int interruptible) noexcept nogil

cdef double EXIT_PATIENCE_SECONDS = 5
cdef PyThread_type_lock never_free = PyThread_allocate_lock()
PyThread_acquire_lock(never_free, WAIT_LOCK)

# The lock guards the two below it. Nobody waits for the GIL while holding it.
cdef PyThread_type_lock lock = PyThread_allocate_lock()
cdef bint is_exiting = False
cdef int exit_delays = 0


cdef ThreadState* this_thread() noexcept nogil:
    return local_thread_state()


cdef bint is_main_thread() except -1:
    cdef ThreadState* thread = local_thread_state()
    if not thread.is_rank_known:
        threading = sys.modules.get("threading")
        thread.is_main = threading is None or threading.main_thread().ident == threading.get_ident()
        thread.is_rank_known = True
    return thread.is_main


cdef int count_delays(int change) noexcept nogil:
    """Return the new count, or -1 if it is too late to add to it."""
    global exit_delays
    cdef int count = -1
    PyThread_acquire_lock(lock, WAIT_LOCK)
    if change <= 0 or not is_exiting:
        exit_delays += change
        count = exit_delays
    PyThread_release_lock(lock)
    return count


cdef bint delay_exit() noexcept nogil:
    """False once the interpreter is exiting. The caller must then leave it alone."""
    return count_delays(1) > 0


cdef void allow_exit() noexcept nogil:
    count_delays(-1)


cdef void pause(long long microseconds) noexcept nogil:
    """A sleep that needs no interpreter."""
    PyThread_acquire_lock_timed(never_free, microseconds, False)


cdef void unlock_in_child(PyThread_type_lock inherited) noexcept nogil:
    """Other threads do not survive a fork, and one of them may have held the lock."""
    PyThread_acquire_lock(inherited, NOWAIT_LOCK)
    PyThread_release_lock(inherited)


def on_fork(**handlers):
    """`os.register_at_fork`, where there are forks. `generation()` has changed by the time a handler runs."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)


def generation():
    """A number that is greater in a forked child than in its parent."""
    return fork_count


def _begin_exit():
    global is_exiting
    PyThread_acquire_lock(lock, WAIT_LOCK)
    is_exiting = True
    PyThread_release_lock(lock)
    deadline = time.monotonic() + EXIT_PATIENCE_SECONDS
    while count_delays(0) and time.monotonic() < deadline:
        time.sleep(0.001)


cdef void enter_child() noexcept nogil:
    global exit_delays, fork_count, has_driver
    unlock_in_child(lock)
    exit_delays = 0
    fork_count += 1
    has_driver = False


atexit.register(_begin_exit)
call_in_child(enter_child)

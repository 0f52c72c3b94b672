"""The rules for code that runs on the driver's threads.

Such code may not call CUDA, so it may not release anything: it passes its references to `drop_later`. It may take the
GIL only between `enter_callback` and `leave_callback`, which keep the interpreter from exiting meanwhile.
"""

from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.ref cimport Py_XDECREF, PyObject
from libc.stdlib cimport free, malloc

import atexit
import os
import time


cdef extern from "cuda/core/_threads.h":
    int* callback_flag() noexcept nogil

cdef extern from "Python.h":
    int Py_AddPendingCall(int (*function)(void*) noexcept, void* argument) noexcept nogil

cdef struct Pending:
    void* reference
    Pending* next

cdef double EXIT_PATIENCE_SECONDS = 5

# The lock guards everything below it. Nobody waits for the GIL while holding it.
cdef PyThread_type_lock lock = PyThread_allocate_lock()
cdef Pending* pending = NULL
cdef bint is_scheduled = False
cdef bint is_exiting = False
cdef int running_callbacks = 0


cdef int count_callbacks(int change) noexcept nogil:
    """Return the new count, or -1 if it is too late to start a callback."""
    global running_callbacks
    cdef int count = -1
    PyThread_acquire_lock(lock, WAIT_LOCK)
    if change <= 0 or not is_exiting:
        running_callbacks += change
        count = running_callbacks
    PyThread_release_lock(lock)
    return count


cdef bint enter_callback() noexcept nogil:
    """False once the interpreter is exiting. The callback must then return at once."""
    callback_flag()[0] = count_callbacks(1) > 0
    return callback_flag()[0]


cdef void leave_callback() noexcept nogil:
    callback_flag()[0] = False
    count_callbacks(-1)


cdef bint is_in_callback() noexcept nogil:
    return callback_flag()[0]


cdef void drop_later(void* reference) noexcept nogil:
    """Take over one reference to a Python object. It needs no GIL, and fits a CUDA user object's destructor."""
    global pending, is_scheduled
    cdef Pending* entry = <Pending*>malloc(sizeof(Pending))
    if entry == NULL:
        return
    entry.reference = reference
    PyThread_acquire_lock(lock, WAIT_LOCK)
    entry.next = pending
    pending = entry
    if not is_scheduled and not is_exiting:
        is_scheduled = Py_AddPendingCall(drop_on_main_thread, NULL) == 0
    PyThread_release_lock(lock)


cdef int drop_on_main_thread(void* unused) noexcept:
    drop_pending()
    return 0


cdef void drop_pending() noexcept:
    """Other threads call this too, because the main thread may be blocked for a long time."""
    global pending, is_scheduled
    cdef Pending* entry
    cdef Pending* following
    if is_in_callback():
        return
    PyThread_acquire_lock(lock, WAIT_LOCK)
    entry, pending, is_scheduled = pending, NULL, False
    PyThread_release_lock(lock)
    while entry != NULL:
        following = entry.next
        Py_XDECREF(<PyObject*>entry.reference)
        free(entry)
        entry = following


def _stop_callbacks():
    global is_exiting
    PyThread_acquire_lock(lock, WAIT_LOCK)
    is_exiting = True
    PyThread_release_lock(lock)
    deadline = time.monotonic() + EXIT_PATIENCE_SECONDS
    while count_callbacks(0) and time.monotonic() < deadline:
        time.sleep(0.001)


def _forget_parent():
    """The driver's threads do not survive a fork, and one of them may have held the lock."""
    global lock, pending, running_callbacks
    lock, pending, running_callbacks = PyThread_allocate_lock(), NULL, 0


atexit.register(_stop_callbacks)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)

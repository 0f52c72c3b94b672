"""Waits for the GPU in a way that Ctrl-C, or other tasks, can come between.

Nothing interrupts the driver's own waits. So the main thread polls until the work is done, and only then calls one, for
what else it does: it flushes `printf`, trims pools, and tells tools of the wait.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic

from cuda.bindings cimport cydriver
from cuda.core._base.process cimport ThreadState, pause, this_thread
from cuda.core._base.status cimport check

import sys

cdef double SPIN_SECONDS = 0.005
# After that, each sleep is a share of the wait so far, which bounds how late its end is noticed.
cdef double SLEEP_SHARE = 1 / 128.0
cdef double LONGEST_SLEEP_SECONDS = 0.001
cdef double TASK_SLEEP_SHARE = 1 / 16.0
cdef double LONGEST_TASK_SLEEP_SECONDS = 0.01


cdef bint is_main_thread() except -1:
    cdef ThreadState* thread = this_thread()
    if not thread.is_rank_known:
        threading = sys.modules.get("threading")
        thread.is_main = threading is None or threading.main_thread().ident == threading.get_ident()
        thread.is_rank_known = True
    return thread.is_main


cdef inline int query(uintptr_t handle, bint is_event) except -1 nogil:
    if is_event:
        return cydriver.cuEventQuery(<cydriver.CUevent>handle)
    return cydriver.cuStreamQuery(<cydriver.CUstream>handle)


cdef int poll(uintptr_t handle, bint is_event, bint is_blocking) except -1:
    cdef unsigned int flags = 0
    cdef double start = 0
    cdef int status
    if not is_main_thread():
        return 0
    with nogil:
        status = query(handle, is_event)
        if status == cydriver.CUDA_ERROR_NOT_READY:
            start = monotonic()
            if not is_event:
                cydriver.cuCtxGetFlags(&flags)
            is_blocking |= flags & cydriver.CU_CTX_SCHED_BLOCKING_SYNC != 0
        while status == cydriver.CUDA_ERROR_NOT_READY and not is_blocking and monotonic() - start < SPIN_SECONDS:
            status = query(handle, is_event)
        while status == cydriver.CUDA_ERROR_NOT_READY:
            pause(<long long>(1e6 * min((monotonic() - start) * SLEEP_SHARE, LONGEST_SLEEP_SECONDS)) + 1)
            with gil:
                PyErr_CheckSignals()
            status = query(handle, is_event)
    return check(status)


cdef int poll_stream(uintptr_t stream) except -1:
    """Call this before `cuStreamSynchronize`, with a context current."""
    return poll(stream, False, False)


cdef int poll_event(uintptr_t event, bint is_blocking) except -1:
    """Call this before `cuEventSynchronize`."""
    return poll(event, True, is_blocking)


async def until_done(event):
    """A host function would never run after a fault, and a thread could not be cancelled. So this polls too."""
    from asyncio import sleep

    cdef double start = monotonic()
    while not event.is_done:
        await sleep(min((monotonic() - start) * TASK_SLEEP_SHARE, LONGEST_TASK_SLEEP_SECONDS))
    event.sync()

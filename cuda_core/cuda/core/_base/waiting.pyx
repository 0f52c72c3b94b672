"""Waits for the GPU in a way that Ctrl-C, or other tasks, can come between.

Nothing interrupts the driver's own waits. So the main thread polls until the work is done, and only then calls one, for
what else it does: it flushes `printf`, trims pools, and tells tools of the wait.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic

from cuda.bindings cimport cydriver
from cuda.core._base.captures cimport relax, restore_mode
from cuda.core._base.contexts cimport stream_context
from cuda.core._base.ownership cimport new_event
from cuda.core._base.process cimport is_main_thread, pause
from cuda.core._base.status cimport check

from cuda.core._base.ownership import ContextScope

cdef double SHORT_SECONDS = 0.0001  # A wait for a stream that is no longer than this makes no event.
cdef double SPIN_SECONDS = 0.005
# After that, each sleep is a share of the wait so far, which bounds how late its end is noticed.
cdef double SLEEP_SHARE = 1 / 128.0
cdef double LONGEST_SLEEP_SECONDS = 0.001
cdef double TASK_SLEEP_SHARE = 1 / 16.0
cdef double LONGEST_TASK_SLEEP_SECONDS = 0.01


cdef int wait_for_stream(Resource stream) except -1:
    """The stream's context, if it has one, is current."""
    cdef cydriver.CUstream handle = <cydriver.CUstream>stream.handle
    cdef bint polls = is_main_thread()
    cdef double start
    cdef int status, mode
    with nogil:
        status = cydriver.cuStreamQuery(handle) if polls else 0
        status = status or cydriver.cuStreamSynchronize(handle)
    if status != cydriver.CUDA_ERROR_NOT_READY:
        return check(status)
    # One blocking call would not have met a capture that another thread begins from now on, or waited for later work.
    mode = relax()
    try:
        with nogil:
            start = monotonic()
            while status == cydriver.CUDA_ERROR_NOT_READY and monotonic() - start < SHORT_SECONDS:
                status = cydriver.cuStreamQuery(handle)
            status = status or cydriver.cuStreamSynchronize(handle)
        return wait_for_work_so_far(stream) if status == cydriver.CUDA_ERROR_NOT_READY else check(status)
    finally:
        restore_mode(mode)


cdef int wait_for_work_so_far(Resource stream) except -1:
    cdef Resource context = stream_context(stream), event = new_event(context, cydriver.CU_EVENT_DISABLE_TIMING)
    cdef unsigned int flags = 0
    cdef int status = 0
    with ContextScope(context), nogil:
        cydriver.cuCtxGetFlags(&flags)
        status = cydriver.cuEventRecord(<cydriver.CUevent>event.handle, <cydriver.CUstream>stream.handle)
    check(status)
    return wait_for_recorded(event, flags & cydriver.CU_CTX_SCHED_BLOCKING_SYNC)


cdef int wait_for_recorded(Resource event, bint is_blocking) except -1:
    cdef cydriver.CUevent handle = <cydriver.CUevent>event.handle
    cdef bint polls = is_main_thread()
    cdef double start, waited
    cdef int status, mode
    with nogil:
        status = cydriver.cuEventQuery(handle) if polls else 0
        status = status or cydriver.cuEventSynchronize(handle)
    if status != cydriver.CUDA_ERROR_NOT_READY:
        return check(status)
    mode = relax()
    try:
        with nogil:
            start = monotonic()
            while status == cydriver.CUDA_ERROR_NOT_READY:
                waited = monotonic() - start
                if is_blocking or waited > SPIN_SECONDS:
                    pause(<long long>(1e6 * min(waited * SLEEP_SHARE, LONGEST_SLEEP_SECONDS)) + 1)
                    with gil:
                        PyErr_CheckSignals()
                status = cydriver.cuEventQuery(handle)
            status = status or cydriver.cuEventSynchronize(handle)
    finally:
        restore_mode(mode)
    return check(status)


async def until_done(event):
    """A host function would never run after a fault, and a thread could not be cancelled. So this polls too."""
    from asyncio import sleep

    cdef double start = monotonic()
    while not event.is_done:
        await sleep(min((monotonic() - start) * TASK_SLEEP_SHARE, LONGEST_TASK_SLEEP_SECONDS))
    event.sync()

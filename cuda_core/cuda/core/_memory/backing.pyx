"""Buffers over memory that is unmapped at once, in no stream's order: virtual memory, and another process's.

Such a buffer owns a backing, which is any object that holds the `Resource`s behind the memory and has `is_mapped`.
Releasing the buffer waits for its stream, and then drops the backing.
"""

from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._context cimport current_context
from cuda.core._memory.buffer cimport Buffer, release_on
from cuda.core._resource cimport Resource, hold, live, new_pinning_resource, new_resource
from cuda.core._stream cimport Stream, as_stream

# Waiting for a stream would invalidate its capture. Dropping one of these tries again.
cdef list postponed = []


cdef int call_release(Resource resource) except -1:
    release, arguments, _ = resource.owner
    release(*arguments)
    return 0


def release_with(release, *arguments, needs=None, bint in_context=False):
    """Return a resource that calls `release(*arguments)`, and then drops `needs`. The first argument is its handle."""
    return new_resource(
        int(arguments[0]), call_release, current_context() if in_context else None, (release, arguments, needs)
    )


cdef int wait_for_stream(Resource memory) except -1:
    if memory.stream is None:
        return 0
    cdef cydriver.CUstream stream = <cydriver.CUstream>memory.stream.handle
    cdef cydriver.CUstreamCaptureStatus state = cydriver.CU_STREAM_CAPTURE_STATUS_NONE
    cdef int status = cydriver.cuStreamIsCapturing(stream, &state)
    cdef Resource heir
    if status == cydriver.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT or state != cydriver.CU_STREAM_CAPTURE_STATUS_NONE:
        heir = new_resource(memory.handle, wait_for_stream, memory.context, memory.owner)
        heir.stream = memory.stream
        postponed.append(heir)
        return 0
    del postponed[:]
    with nogil:
        return cydriver.cuStreamSynchronize(stream)


def buffer_over(type kind, uintptr_t address, size_t size, resource, backing, stream):
    """With no `stream`, the release waits for nothing."""
    del postponed[:]
    # In a cycle, the wait must come before the collector clears the backing.
    cdef Resource memory = new_pinning_resource(backing)
    memory.handle = address
    memory.owner = backing
    memory.size = size
    memory.memory_resource = resource
    memory.is_reachable = resource.is_device_accessible
    if stream is not None:
        release_on(memory, as_stream(stream))
    memory.release = wait_for_stream
    return hold(kind, memory)


def backing_of(Buffer buffer not None):
    """None if the buffer is not from `buffer_over`."""
    cdef Resource memory = live(buffer)
    return memory.owner if memory.release == wait_for_stream else None


def deallocation_stream(Buffer buffer not None):
    cdef Resource stream = live(buffer).stream
    return None if stream is None else hold(Stream, stream)

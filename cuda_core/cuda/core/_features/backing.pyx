"""Buffers over memory that is unmapped at once, in no stream's order: virtual memory, another process's, and OpenGL's.

A backing is any object that holds the `Resource`s behind the memory and has `is_mapped`. Releasing its buffer drops it
once the buffer's stream is done, and work on other streams keeps the buffer.
"""

from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.keeping cimport keep_until_done
from cuda.core._base.ownership cimport Holder, Resource, call_release, hold, live, new_resource
from cuda.core._base.process cimport this_thread
from cuda.core._objects.memory.buffer cimport Buffer, release_on
from cuda.core._objects.stream cimport Stream, as_stream


cdef int follow_stream(Resource memory) except -1:
    if memory.stream is None:
        return 0
    cdef cydriver.CUstream stream = <cydriver.CUstream>memory.stream.handle
    cdef bint waits = memory.may_wait and not this_thread().is_collecting
    cdef int status
    with nogil:
        status = cydriver.cuStreamSynchronize(stream) if waits else cydriver.cuStreamQuery(stream)
    if status != cydriver.CUDA_ERROR_NOT_READY:
        return status
    return keep_until_done(memory.stream, [memory.owner])


def buffer_over(type kind, uintptr_t address, size_t size, resource, backing, stream, bint dropping_waits):
    """With no `stream`, the release follows nothing."""
    cdef Resource memory = new_resource(address, NULL, None, backing)
    # In a cycle, the release must come before the collector clears the backing.
    memory.pin(backing)
    memory.size = size
    memory.memory_resource = resource
    memory.is_reachable = resource.is_device_accessible
    memory.is_kept_by_work = True
    memory.may_wait = dropping_waits
    if stream is not None:
        release_on(memory, as_stream(stream))
    memory.release = follow_stream
    return hold(kind, memory)


def backing_of(Buffer buffer not None):
    """None if the buffer is not from `buffer_over`."""
    cdef Resource memory = live(buffer)
    return memory.owner if memory.release == follow_stream else None


def deallocation_stream(Holder holder not None):
    cdef Resource stream = live(holder).stream
    return None if stream is None else hold(Stream, stream)


cdef int call_give_back(Resource memory) except -1:
    return call_release(<object>memory.pinned, (memory.stream.handle,))


def lease(type kind, handle, size_t size, give_back, Resource lender not None, stream):
    """Return a `kind` of `Holder` for memory that goes back to `lender` in stream order, by `give_back(stream)`."""
    cdef Resource memory = new_resource(int(handle), NULL, lender.context, lender)
    memory.pin(give_back)
    memory.size = size
    memory.stream = as_stream(stream)
    memory.may_block = True
    memory.release = call_give_back
    return hold(kind, memory)

"""The ownership mechanism.

A `Resource` owns one CUDA handle and holds the resources that the handle depends on. It is released when its last
reference goes. Users see a `Holder`, whose `close()` only drops one reference. So whatever needs a handle later keeps
the `Resource`, never the `Holder`, and no order of closing can leave it with a dead handle.
"""

cimport cython
from cpython.ref cimport Py_INCREF, Py_XDECREF

from cuda.bindings cimport cydriver
from cuda.core._driver_threads cimport drop_later, is_finalizing, is_in_callback
from cuda.core._utils.status cimport check

import os

cdef unsigned int fork_count = 0
# For each CUgraph that a GraphBuilder is capturing into, the function that makes it keep a list of owners alive.
cdef dict keeper_by_graph = {}
OPEN_CAPTURES = keeper_by_graph
# Memory whose release has to wait until its stream is no longer captured.
cdef list postponed = []


def _count_fork():
    global fork_count
    fork_count += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


cdef bint enter_context(Resource context) except -1:
    """Make a context current, if there is one. Pass the result to `leave_context`."""
    cdef cydriver.CUcontext current = NULL
    if context is None:
        return False
    check(cydriver.cuCtxGetCurrent(&current))
    if <uintptr_t>current == context.handle:
        return False
    check(cydriver.cuCtxPushCurrent(<cydriver.CUcontext>context.handle))
    return True


cdef int leave_context(bint was_entered) except -1:
    cdef cydriver.CUcontext popped
    return check(cydriver.cuCtxPopCurrent(&popped)) if was_entered else 0


cdef int release_in_context(Resource resource, Release release) except -1:
    # The collector may run in the middle of a stream capture, which a release in the default mode would invalidate.
    cdef cydriver.CUstreamCaptureMode mode = cydriver.CU_STREAM_CAPTURE_MODE_RELAXED
    cdef bint was_entered = enter_context(resource.context)
    cdef bint is_relaxed = cydriver.cuThreadExchangeStreamCaptureMode(&mode) == cydriver.CUDA_SUCCESS
    cdef int status
    try:
        status = release(resource)
    finally:
        if is_relaxed:
            cydriver.cuThreadExchangeStreamCaptureMode(&mode)
        leave_context(was_entered)
    # With the driver or the context gone, so is the resource.
    if status in (cydriver.CUDA_ERROR_DEINITIALIZED, cydriver.CUDA_ERROR_CONTEXT_IS_DESTROYED):
        return 0
    return check(status)


cdef bint is_released_in_capture(Resource memory) noexcept:
    cdef cydriver.CUstreamCaptureStatus state = cydriver.CU_STREAM_CAPTURE_STATUS_NONE
    # Handles 0 and 1 are the legacy stream, which cannot be captured.
    if memory.stream is not None and memory.stream.handle > 1:
        cydriver.cuStreamIsCapturing(<cydriver.CUstream>memory.stream.handle, &state)
    return state != cydriver.CU_STREAM_CAPTURE_STATUS_NONE


cdef bint is_inherited(Resource resource) noexcept:
    """Whether this process is a forked child of the one that made the resource."""
    return resource.fork_count != fork_count


cdef bint is_graph_memory(Resource memory) noexcept:
    """Only this can be freed by a node of a graph."""
    return hasattr(memory.memory_resource, "_is_graph_memory")


def release_postponed():
    """Call this when a capture ends. Whatever is still in another capture is postponed again."""
    # The copy puts the releases, which may add to the list, after the list is empty.
    waiting = postponed[:]
    postponed.clear()
    del waiting


# The collector never clears a resource, so even in a cycle it goes before what it depends on.
@cython.no_gc_clear
cdef class Resource:
    def __cinit__(self):
        self.fork_count = fork_count

    def __dealloc__(self):
        self.finish()

    cdef void finish(self) noexcept:
        cdef Release release = self.release
        self.release = NULL
        # A forked child owns nothing of its parent's. At exit, the system takes everything back.
        if release == NULL or self.fork_count != fork_count or is_finalizing():
            return
        if is_in_callback():
            heir = self.heir(release)
            Py_INCREF(heir)
            drop_later(<void*>heir)
            return
        if len(keeper_by_graph) and is_released_in_capture(self) and not is_graph_memory(self):
            postponed.append(self.heir(release))
            if not is_released_in_capture(self):  # Another thread has just ended the capture.
                release_postponed()
            return
        try:
            if self.is_host_only:
                release(self)
            else:
                release_in_context(self, release)
        except Exception as error:
            from cuda.core._utils.cuda_utils import warn_of_failed_release

            warn_of_failed_release(self.handle, error)

    cdef Resource heir(self, Release release):
        """A resource that takes over the release from this one, which is going."""
        cdef Resource heir = new_resource(self.handle, release, self.context, self.owner)
        heir.size = self.size
        heir.stream = self.stream
        heir.memory_resource = self.memory_resource
        heir.is_host_only = self.is_host_only
        return heir


@cython.no_gc_clear
cdef class PinningResource(Resource):
    """For a release that needs a Python object whole, such as a user's memory resource.

    The collector cannot see the reference, so it neither clears that object first, nor releases the handle while
    another finalizer in a cycle can still use it. The price is that a cycle through that object is never collected.
    """

    def __dealloc__(self):
        self.finish()
        Py_XDECREF(self.pinned)


cdef Resource new_pinning_resource(object pinned):
    cdef PinningResource resource = PinningResource.__new__(PinningResource)
    Py_INCREF(pinned)
    resource.pinned = <PyObject*>pinned
    return resource


cdef Resource new_resource(uintptr_t handle, Release release, Resource context, object owner):
    cdef Resource resource = Resource.__new__(Resource)
    resource.handle = handle
    resource.release = release
    resource.context = context
    resource.owner = owner
    return resource


cdef class Holder:
    """A handle that can be closed. Two are equal if they are of one kind and were made for the same handle."""

    def close(self):
        """Give up the handle. It is released once nothing else needs it. Closing again does nothing."""
        cdef Resource resource
        with cython.critical_section(self):
            resource = self.resource
            self.resource = None
        del resource

    @property
    def is_closed(self):
        """Whether `close()` has been called."""
        return peek(self) is None

    def __enter__(self):
        live(self)
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        self.close()

    def __eq__(self, other):
        if type(other) is not type(self):
            return NotImplemented
        return self.identity == (<Holder>other).identity

    def __hash__(self):
        return self.identity >> 3

    def __repr__(self):
        return f"<{type(self).__name__} handle={handle_or_null(self):#x}>"

    def __reduce__(self):
        raise TypeError(f"a {type(self).__name__} belongs to this process, and cannot be pickled or copied")

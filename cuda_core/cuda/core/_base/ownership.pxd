cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t, uintptr_t


cdef extern from "Python.h":
    Py_ssize_t reference_count "Py_REFCNT"(PyObject* value)

cdef class Resource

# Returns a CUresult.
ctypedef int (*Release)(Resource resource) except -1


cdef class Resource:
    cdef readonly uintptr_t handle
    cdef Release release            # NULL if the handle is borrowed.
    cdef readonly Resource context  # Current during the release.
    cdef object owner               # Whatever else must outlive the handle.
    cdef PyObject* pinned
    cdef unsigned int fork_count
    cdef readonly int device_id     # Of a context.
    cdef bint is_stream             # One that we own.
    cdef uint64_t stream_id         # Of such a stream, once it has been asked for.
    cdef bint are_flags_known       # Of any stream.
    cdef bint is_nonblocking
    cdef bint is_host_only          # Its release needs no driver.
    cdef bint is_duplicated_by_fork
    cdef bint may_block             # Its end may wait for the device, or run code that is not ours.

    # Only for memory.
    cdef readonly size_t size
    cdef Resource stream            # Orders the release.
    cdef Resource proxy             # What graphs and queued work keep in place of this.
    cdef object memory_resource
    cdef bint is_reachable          # Kernels are known to be able to use it.
    cdef bint is_kept_by_work       # No stream's order protects it, so queued work must keep it.
    cdef bint is_in_graph           # It is a device array that a graph was given.
    cdef bint may_wait              # Its release may wait for `stream`, unless it was put off.

    cdef void pin(self, pinned) noexcept
    cdef Resource claim(self, uint64_t capture)
    cdef bint is_freed_on(self, Resource stream) noexcept
    cdef bint must_be_kept_on(self, Resource stream) noexcept
    cdef bint is_claimed(self) noexcept
    cdef bint frees_in_capture(self) noexcept
    cdef Resource successor(self, Release release)


cdef class Holder:
    cdef Resource resource  # None once closed. Read it with `peek` or `live`.
    cdef uintptr_t identity
    cdef size_t first_size  # Closing changes neither, so it changes no hash.
    cdef object __weakref__


cdef Resource new_resource(uintptr_t handle, Release release, Resource context, object owner)
cdef Resource new_stream(uintptr_t handle, Resource context)
cdef Resource new_event(Resource context, unsigned int flags)
cdef int destroy_event(Resource event) except -1
cdef bint enter_context(Resource context) except -1
cdef int leave_context(bint was_entered) except -1
cdef bint may_vanish(Resource stream) noexcept
cdef int call_release(release, tuple arguments) except -1
cdef void disown(Resource resource) noexcept
cpdef bint is_inherited(Resource resource) noexcept
cpdef object lasting(owner)
cpdef object typed_handle(str kind, uintptr_t handle)


cdef inline bint is_shared(Resource resource) noexcept:
    """Whether there is a reference besides the caller's."""
    return reference_count(<PyObject*>resource) > 1


cdef inline Resource peek(Holder holder):
    with cython.critical_section(holder):
        return holder.resource


cdef inline Resource live(Holder holder):
    """The caller's reference keeps the handle valid, even if another thread closes the holder."""
    cdef Resource resource = peek(holder)
    if resource is None:
        raise RuntimeError(f"this {type(holder).__name__} has been closed")
    return resource


cdef inline uintptr_t handle_or_null(Holder holder) noexcept:
    return 0 if peek(holder) is None else holder.identity


cdef inline Holder hold(type kind, Resource resource):
    cdef Holder holder = kind.__new__(kind)
    holder.resource = resource
    holder.identity = resource.handle
    holder.first_size = resource.size
    return holder

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uintptr_t

cdef class Resource

# Returns a CUresult.
ctypedef int (*Release)(Resource resource) except -1


cdef class Resource:
    cdef uintptr_t handle
    cdef Release release    # NULL if the handle is borrowed.
    cdef Resource context   # Current during the release.
    cdef object owner       # Whatever else must outlive the handle.
    cdef int device_id      # Of a context.
    cdef unsigned int fork_count

    # Only for memory.
    cdef size_t size
    cdef Resource stream    # Orders the release.
    cdef object memory_resource
    cdef bint is_host_only  # Its release needs no driver.
    cdef bint is_reachable  # Kernels are known to be able to use it.

    cdef void finish(self) noexcept
    cdef Resource heir(self, Release release)


cdef class PinningResource(Resource):
    cdef PyObject* pinned


cdef class Holder:
    cdef Resource resource  # None once closed. Read it with `peek` or `live`.
    cdef uintptr_t identity
    cdef object __weakref__


cdef Resource new_resource(uintptr_t handle, Release release, Resource context, object owner)
cdef bint is_released_in_capture(Resource memory) noexcept
cdef bint is_inherited(Resource resource) noexcept
cdef bint is_graph_memory(Resource memory) noexcept
cdef Resource new_pinning_resource(object pinned)
cdef bint enter_context(Resource context) except -1
cdef int leave_context(bint was_entered) except -1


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
    return holder

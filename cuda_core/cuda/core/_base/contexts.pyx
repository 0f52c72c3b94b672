"""Starting the driver, and the resource of each context."""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.core._base cimport process
from cuda.core._base.captures cimport PER_THREAD_HANDLE
from cuda.core._base.ownership cimport enter_context, leave_context, new_resource
from cuda.core._base.status cimport check

from _weakref import ref

# A primary context stays retained for the life of the process, as in the CUDA runtime.
cdef dict primary_by_device = {}
cdef dict primary_by_handle = {}
# Weak references to our `GreenContext`s, by their `CUcontext`.
cdef dict green_by_handle = {}


cpdef int initialize() except -1:
    cdef int status
    if not process.has_driver:
        with nogil:
            status = cydriver.cuInit(0)
        check(status)
        process.has_driver = True
    return 0


cdef Resource primary_context(int device_id):
    cdef cydriver.CUcontext handle
    cdef int status
    cdef Resource context = primary_by_device.get(device_id)
    if context is not None:
        return context
    initialize()
    with nogil:
        status = cydriver.cuDevicePrimaryCtxRetain(&handle, device_id)
    check(status)
    context = new_resource(<uintptr_t>handle, NULL, None, None)
    context.device_id = device_id
    return primary_by_device.setdefault(device_id, primary_by_handle.setdefault(context.handle, context))


cdef Resource context_for(cydriver.CUcontext handle):
    """The result keeps a green context of ours alive. A context that someone else made is borrowed."""
    cdef Resource context = primary_by_handle.get(<uintptr_t>handle)
    cdef bint was_entered
    cdef int status
    if context is None:
        green = green_by_handle.get(<uintptr_t>handle)
        context = new_resource(<uintptr_t>handle, NULL, None, None if green is None else green())
        was_entered = enter_context(context)
        status = cydriver.cuCtxGetDevice(&context.device_id)
        leave_context(was_entered)
        check(status)
    return context


cpdef Resource current_context():
    """None if this thread has none."""
    cdef cydriver.CUcontext handle = NULL
    initialize()
    check(cydriver.cuCtxGetCurrent(&handle))
    return None if handle == NULL else context_for(handle)


cpdef Resource required_context():
    cdef Resource context = current_context()
    if context is None:
        raise RuntimeError("no CUDA context is current on this thread: call Device.set_current() first")
    return context


cpdef Resource context_on(int device_id):
    """The current context if it is on that device, and otherwise the primary one. -1 takes any, or else device 0."""
    cdef Resource context = current_context()
    if context is not None and (device_id < 0 or context.device_id == device_id):
        return context
    return primary_context(max(device_id, 0))


cdef Resource recognized(Resource context):
    """Our resource for a primary context that only another library has used so far. Any other stays as it is."""
    cdef unsigned int flags
    cdef int is_active = 0
    if context.owner is not None or context.device_id in primary_by_device:
        return context
    check(cydriver.cuDevicePrimaryCtxGetState(context.device_id, &flags, &is_active))
    if is_active:
        primary_context(context.device_id)
    return primary_by_handle.get(context.handle, context)


cdef bint is_primary(Resource context) except -1:
    return recognized(context).handle in primary_by_handle


cdef object lasting_id(Resource context):
    """The ID of a primary context that we retain, which a reset changes. None for any other context."""
    cdef unsigned long long context_id = 0
    if primary_by_device.get(context.device_id) is not context:
        return None
    return None if cydriver.cuCtxGetId(<cydriver.CUcontext>context.handle, &context_id) else context_id


cdef Resource stream_context(Resource stream):
    cdef cydriver.CUcontext handle
    if stream.context is not None:
        return stream.context
    if stream.handle <= PER_THREAD_HANDLE:
        return required_context()
    initialize()
    check(cydriver.cuStreamGetCtx(<cydriver.CUstream>stream.handle, &handle))
    return context_for(handle)


@cython.no_gc_clear
cdef class GreenContext(Resource):
    """Owns a `CUgreenCtx`, and is the owner of each `Resource` for its `CUcontext`."""

    cdef object __weakref__


cdef int destroy_green_context(Resource green) except -1:
    green_by_handle.pop(green.owner, None)
    with nogil:
        return cydriver.cuGreenCtxDestroy(<cydriver.CUgreenCtx>green.handle)


def create_green_context(uintptr_t description, int device_id):
    """`description` is a `CUdevResourceDesc`."""
    cdef cydriver.CUgreenCtx created
    cdef cydriver.CUcontext handle
    cdef int status
    # Otherwise the primary context would start and stop with each green one.
    primary_context(device_id)
    with nogil:
        status = cydriver.cuGreenCtxCreate(
            &created, <cydriver.CUdevResourceDesc>description, device_id, cydriver.CU_GREEN_CTX_DEFAULT_STREAM
        )
    check(status)
    cdef Resource green = GreenContext.__new__(GreenContext)
    green.handle = <uintptr_t>created
    green.release = destroy_green_context
    with nogil:
        status = cydriver.cuCtxFromGreenCtx(&handle, created)
    check(status)
    green.owner = <uintptr_t>handle
    green_by_handle[<uintptr_t>handle] = ref(green)
    return context_for(handle)

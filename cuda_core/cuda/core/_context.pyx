"""Contexts, and starting the driver."""

from libc.stdint cimport uintptr_t

from cuda.core._resource cimport enter_context, handle_or_null, leave_context, live, new_resource
from cuda.core._utils.status cimport check

cdef bint is_initialized = False
# A primary context stays retained for the life of the process, as in the CUDA runtime.
cdef dict primary_by_device = {}
cdef dict primary_by_handle = {}


cdef int initialize() except -1:
    global is_initialized
    cdef int status
    if not is_initialized:
        with nogil:
            status = cydriver.cuInit(0)
        check(status)
        is_initialized = True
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
    """A context that someone else made is borrowed."""
    cdef Resource context = primary_by_handle.get(<uintptr_t>handle)
    cdef bint was_entered
    cdef int status
    if context is None:
        context = new_resource(<uintptr_t>handle, NULL, None, None)
        was_entered = enter_context(context)
        status = cydriver.cuCtxGetDevice(&context.device_id)
        leave_context(was_entered)
        check(status)
    return context


cdef Resource current_context():
    """None if this thread has none."""
    cdef cydriver.CUcontext handle = NULL
    initialize()
    check(cydriver.cuCtxGetCurrent(&handle))
    return None if handle == NULL else context_for(handle)


cdef Resource required_context():
    cdef Resource context = current_context()
    if context is None:
        raise RuntimeError("no CUDA context is current on this thread: call Device.set_current() first")
    return context


cdef object device_of(Resource context):
    from cuda.core._device import Device

    return Device(context.device_id)


cdef class Context(Holder):
    """A CUDA context. It comes from `Device.context` or `Stream.context`."""

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Context cannot be made directly: use Device.context or Stream.context")

    @property
    def handle(self):
        """The `CUcontext`, or None once closed."""
        from cuda.bindings.driver import CUcontext

        return CUcontext(self.identity) if handle_or_null(self) else None

    @property
    def device_id(self):
        """The ordinal of the context's device."""
        return live(self).device_id

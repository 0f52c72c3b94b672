"""Contexts, and starting the driver."""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.core._resource cimport enter_context, handle_or_null, hold, leave_context, live, new_resource, peek
from cuda.core._utils.status cimport check

from _weakref import ref

cdef bint is_initialized = False
# A primary context stays retained for the life of the process, as in the CUDA runtime.
cdef dict primary_by_device = {}
cdef dict primary_by_handle = {}
# Weak references to our `GreenContext`s, by their `CUcontext`.
cdef dict green_by_handle = {}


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
    return hold(Context, context_for(handle))


cdef int destroy_green_stream(Resource stream) except -1:
    with nogil:
        return cydriver.cuStreamDestroy(<cydriver.CUstream>stream.handle)


cdef class Context(Holder):
    """A CUDA context. It comes from `Device.context` or `Stream.context`, or if green from `Device.create_context`."""

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Context cannot be made directly: use Device.context or Stream.context")

    def create_stream(self, options=None):
        """Make a stream whose work runs on this green context's resources, and which keeps the context alive."""
        from cuda.core._options import StreamOptions, read_options
        from cuda.core._stream import Stream, checked_priority

        cdef Resource context = live(self)
        if context.owner is None:
            raise RuntimeError("create_stream() works only for green contexts: use Device.create_stream()")
        chosen = read_options(StreamOptions, {} if options is None else options)
        if not chosen.nonblocking:
            raise ValueError("options: a green context's streams must be non-blocking")
        cdef cydriver.CUgreenCtx green = <cydriver.CUgreenCtx>(<Resource>context.owner).handle
        cdef cydriver.CUstream handle
        cdef int priority, status
        cdef bint was_entered = enter_context(context)
        try:
            priority = checked_priority(chosen.priority or 0)
            with nogil:
                status = cydriver.cuGreenCtxStreamCreate(&handle, green, cydriver.CU_STREAM_NON_BLOCKING, priority)
        finally:
            leave_context(was_entered)
        check(status)
        return hold(Stream, new_resource(<uintptr_t>handle, destroy_green_stream, context, None))

    @property
    def handle(self):
        """The `CUcontext`, or None once closed."""
        from cuda.bindings.driver import CUcontext

        return CUcontext(self.identity) if handle_or_null(self) else None

    @property
    def device_id(self):
        """The ordinal of the context's device."""
        return live(self).device_id

    @property
    def is_green(self):
        """Whether the context came from `Device.create_context`. False once closed."""
        cdef Resource context = peek(self)
        return context is not None and context.owner is not None

    @property
    def resources(self):
        """The multiprocessors and work queues that the context's work runs on."""
        from cuda.core._partition import context_resources

        cdef Resource context = live(self)
        green = None if context.owner is None else (<Resource>context.owner).handle
        return context_resources(hold(Context, context), green)

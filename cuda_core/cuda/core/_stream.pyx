"""Streams: ours, the two default ones, and other libraries'."""

from libc.stdlib cimport getenv

from cuda.bindings cimport cydriver
from cuda.core._context cimport Context, context_for, current_context, device_of, initialize, required_context
from cuda.core._driver_threads cimport drop_pending
from cuda.core._event cimport Event, create_event
from cuda.core._resource cimport enter_context, handle_or_null, hold, leave_context, new_pinning_resource, new_resource
from cuda.core._utils.numbers cimport as_address
from cuda.core._utils.status cimport check

from cuda.core._resource import OPEN_CAPTURES

# This handle, and those below it, mean a default stream of whichever context is current.
cdef uintptr_t PER_THREAD_HANDLE = 2
cdef uintptr_t LEGACY_HANDLE = 1

cdef dict keeper_by_graph = OPEN_CAPTURES


cdef int destroy_stream(Resource stream) except -1:
    with nogil:
        return cydriver.cuStreamDestroy(<cydriver.CUstream>stream.handle)


cpdef int checked_priority(priority) except? -1:
    """Return the priority, if the current context has it."""
    cdef int least, greatest
    if current_context() is not None:
        check(cydriver.cuCtxGetStreamPriorityRange(&least, &greatest))
        if not greatest <= priority <= least:
            raise ValueError(f"priority must be from {greatest} (highest) to {least} (lowest), not {priority}")
    return priority


cdef Stream create_stream(Resource context, options):
    cdef unsigned int flags = cydriver.CU_STREAM_NON_BLOCKING
    cdef int priority = 0
    cdef cydriver.CUstream handle
    cdef int status
    cdef bint was_entered = enter_context(context)
    try:
        if options is not None:
            from cuda.core._options import StreamOptions, read_options

            options = read_options(StreamOptions, options)
            flags = flags if options.nonblocking else 0
            priority = checked_priority(options.priority or 0)
        with nogil:
            status = cydriver.cuStreamCreateWithPriority(&handle, flags, priority)
    finally:
        leave_context(was_entered)
    check(status)
    return <Stream>hold(Stream, new_resource(<uintptr_t>handle, destroy_stream, context, None))


cdef Resource borrow_stream(source, str name):
    """The stream behind `source.__cuda_stream__()`, which keeps `source` alive."""
    if isinstance(source, (Stream, Capturer)):
        return live(source)
    protocol = getattr(source, "__cuda_stream__", None)
    if protocol is None:
        raise TypeError(
            f"{name} must be a Stream or have __cuda_stream__, not {type(source).__name__}. "
            "The default stream is Device().default_stream."
        )
    # Early adopters made it an attribute.
    answer = protocol() if callable(protocol) else protocol
    if not isinstance(answer, (tuple, list)) or len(answer) != 2 or answer[0] != 0:
        raise RuntimeError(f"{name}.__cuda_stream__() must return (0, address), not {answer!r}")
    # In a cycle, the finalizer of `source` must not destroy the stream before a buffer is freed on it.
    cdef Resource stream = new_pinning_resource(source)
    stream.handle, stream.owner = as_address(answer[1], "the address from __cuda_stream__()"), source
    return stream


cdef Resource stream_context(Resource stream):
    cdef cydriver.CUcontext handle
    if stream.context is not None:
        return stream.context
    if stream.handle <= PER_THREAD_HANDLE:
        return required_context()
    initialize()
    check(cydriver.cuStreamGetCtx(<cydriver.CUstream>stream.handle, &handle))
    return context_for(handle)


cdef bint is_capturing(uintptr_t stream) except -1:
    cdef cydriver.CUstreamCaptureStatus state = cydriver.CU_STREAM_CAPTURE_STATUS_NONE
    # The legacy stream never is, and asking about it is an error while another stream is.
    if stream != LEGACY_HANDLE:
        check(cydriver.cuStreamIsCapturing(<cydriver.CUstream>stream, &state))
    return state != cydriver.CU_STREAM_CAPTURE_STATUS_NONE


cdef bint is_building(uintptr_t stream) except -1:
    """Whether the stream may be in a GraphBuilder's capture. While there is none, the driver is not asked."""
    return len(keeper_by_graph) != 0 and is_capturing(stream)


cdef int keep_if_building(Resource stream, first, second) except -1:
    """Call this for queued work: if it goes into a GraphBuilder's graph, that graph keeps both objects alive.

    Either may be a list of them. The result is whether there is such a graph.
    """
    if len(keeper_by_graph) == 0:
        return 0
    cdef bint was_entered = enter_context(stream.context)
    try:
        if is_capturing(stream.handle):
            from cuda.core._utils.portable import capture_info

            keep = keeper_by_graph.get(capture_info(stream.handle).graph)
            if keep is not None:
                keep([*first, second] if type(first) is list else [first, second])
                return 1
    finally:
        leave_context(was_entered)
    return 0


cdef int record_event(uintptr_t stream, Resource event) except -1:
    cdef int status
    cdef bint was_entered = enter_context(event.context)
    with nogil:
        status = cydriver.cuEventRecord(<cydriver.CUevent>event.handle, <cydriver.CUstream>stream)
    leave_context(was_entered)
    return check(status)


cdef int wait_for_event(uintptr_t stream, Resource event) except -1:
    cdef int status
    cdef bint was_entered = current_context() is None and enter_context(event.context)
    with nogil:
        status = cydriver.cuStreamWaitEvent(<cydriver.CUstream>stream, <cydriver.CUevent>event.handle, 0)
    leave_context(was_entered)
    return check(status)


cdef int order_streams(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1:
    """Make the consumer's later work wait for the producer's work so far."""
    if consumer == producer:
        return 0
    cdef Resource event = live(create_event(producer_context, None))
    record_event(producer, event)
    return wait_for_event(consumer, event)


cdef class Stream(Holder):
    """A queue of work that a device runs in order."""

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Stream cannot be made directly: use Device.create_stream() or Stream.from_handle()")

    @staticmethod
    def from_handle(handle):
        """Borrow a stream by its address. The caller keeps it alive."""
        return hold(Stream, new_resource(as_address(handle, "handle"), NULL, None, None))

    def close(self):
        """Give up the stream. Queued work still runs. The two default streams, which everyone shares, stay open."""
        if self is not LEGACY_DEFAULT_STREAM and self is not PER_THREAD_DEFAULT_STREAM:
            Holder.close(self)

    def __cuda_stream__(self):
        return 0, live(self).handle

    def sync(self):
        """Wait until all queued work is done."""
        cdef Resource stream = live(self)
        cdef int status
        cdef bint was_entered = enter_context(stream.context)
        with nogil:
            status = cydriver.cuStreamSynchronize(<cydriver.CUstream>stream.handle)
        leave_context(was_entered)
        check(status)
        drop_pending()

    def record(self, event=None, options=None):
        """Record `event`, or a new one made with `options`, after the work queued so far, and return it."""
        cdef Resource stream = live(self)
        if event is None:
            event = create_event(stream_context(stream), options)
        elif not isinstance(event, Event):
            raise TypeError(f"event must be an Event, not {type(event).__name__}")
        record_event(stream.handle, live(event))
        return event

    def wait(self, event_or_stream):
        """Make later work wait for an event, or for the work queued on another stream so far."""
        cdef Resource stream = live(self), other
        if isinstance(event_or_stream, Event):
            wait_for_event(stream.handle, live(event_or_stream))
        elif hasattr(event_or_stream, "__cuda_stream__"):
            other = borrow_stream(event_or_stream, "event_or_stream")
            order_streams(stream.handle, other.handle, stream_context(other))
        else:
            raise ValueError(f"event_or_stream must be an Event or a stream, not {type(event_or_stream).__name__}")

    def create_graph_builder(self):
        """Return a `GraphBuilder` that captures this stream."""
        from cuda.core.graph._builder import builder_for_stream

        return builder_for_stream(self)

    @property
    def resources(self):
        """The resources of `context`."""
        return self.context.resources

    @property
    def handle(self):
        """The `CUstream`, which is null once closed."""
        from cuda.bindings.driver import CUstream

        return CUstream(handle_or_null(self))

    @property
    def is_nonblocking(self):
        """Whether the stream runs independently of the legacy default stream."""
        cdef unsigned int flags
        with StreamScope(self):
            check(cydriver.cuStreamGetFlags(<cydriver.CUstream>self.identity, &flags))
        return flags & cydriver.CU_STREAM_NON_BLOCKING != 0

    @property
    def priority(self):
        """The priority. A lower number goes first."""
        cdef int priority
        with StreamScope(self):
            check(cydriver.cuStreamGetPriority(<cydriver.CUstream>self.identity, &priority))
        return priority

    @property
    def context(self):
        """The stream's context. For a default stream, that is the current one."""
        return hold(Context, stream_context(live(self)))

    @property
    def device(self):
        """The device of `context`."""
        return device_of(stream_context(live(self)))


cdef class Capturer(Holder):
    """The base of `GraphBuilder`. It holds a stream, and stands for it wherever one is taken."""

    def _hold(self, Stream stream not None):
        self.resource = live(stream)
        self.identity = stream.identity

    def __cuda_stream__(self):
        return 0, live(self).handle

    @property
    def _queue(self):
        """The stream, whether or not the `Stream` that it came from has been closed."""
        return hold(Stream, live(self))

    def _new_stream(self):
        return create_stream(stream_context(live(self)), None)


cdef class StreamScope:
    """For Python code that queues work: checks a `stream` argument, and has its context current inside `with`."""

    cdef Resource stream
    cdef bint was_entered

    def __init__(self, stream):
        self.stream = as_stream(stream)

    def __enter__(self):
        self.was_entered = enter_context(self.stream.context)
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        leave_context(self.was_entered)

    def keep(self, owners):
        """If the work goes into a GraphBuilder's graph, that graph keeps `owners`, a list, alive."""
        keep_if_building(self.stream, owners, None)

    @property
    def handle(self):
        return self.stream.handle

    @property
    def is_capturing(self):
        return is_capturing(self.stream.handle)

    @property
    def is_legacy(self):
        return (self.stream.handle or default_stream().identity) == LEGACY_HANDLE


LEGACY_DEFAULT_STREAM = Stream.from_handle(LEGACY_HANDLE)
PER_THREAD_DEFAULT_STREAM = Stream.from_handle(PER_THREAD_HANDLE)


cpdef Stream default_stream():
    """The default stream that the environment selects."""
    cdef const char* switch = getenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM")
    is_off = switch == NULL or (<bytes>switch).strip().lower().strip(b"0") in (b"", b"false", b"no", b"off")
    return LEGACY_DEFAULT_STREAM if is_off else PER_THREAD_DEFAULT_STREAM

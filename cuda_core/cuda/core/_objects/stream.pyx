"""Streams: ours, the two default ones, and other libraries'."""

from libc.limits cimport INT_MAX, INT_MIN
from libc.stdlib cimport getenv

from cuda.bindings cimport cydriver
from cuda.core._base cimport captures
from cuda.core._base.captures cimport (
    LEGACY_HANDLE,
    PER_THREAD_HANDLE,
    begin_change,
    capture_of,
    end_change,
    is_capturing,
    wait_unless_captured,
)
from cuda.core._base.checks cimport as_address, as_bounded
from cuda.core._base.contexts cimport current_context, lasting_id, stream_context
from cuda.core._base.deferred cimport collect
from cuda.core._base.keeping cimport keep_if_captured, keep_until_done
from cuda.core._base.ownership cimport (
    enter_context,
    handle_or_null,
    hold,
    leave_context,
    new_event,
    new_resource,
    new_stream,
    typed_handle,
)
from cuda.core._base.status cimport check
from cuda.core._base.waiting cimport wait_for_stream
from cuda.core._objects.context cimport Context
from cuda.core._objects.event cimport Event, create_event

from cuda.core._base import upward

cdef object StreamOptions = None, read_options = None  # Imported at their first use, as dataclasses are slow to import.
# An event for ordering streams, by its context's ID. One that a reset has destroyed stays here, unused.
cdef dict spare_events = {}


cpdef int checked_priority(value) except? -1:
    """Return the priority, if the current context has it."""
    cdef int least, greatest, priority = as_bounded(value or 0, "priority", INT_MIN, INT_MAX)
    if current_context() is not None:
        check(cydriver.cuCtxGetStreamPriorityRange(&least, &greatest))
        if not greatest <= priority <= least:
            raise ValueError(f"priority must be from {greatest} (highest) to {least} (lowest), not {priority}")
    return priority


cdef object stream_options(options):
    global StreamOptions, read_options
    if StreamOptions is None:
        from cuda.core._base.options import read_options
        from cuda.core._objects.options import StreamOptions
    return read_options(StreamOptions, options)


cdef Stream own_stream(cydriver.CUstream handle, Resource context, bint is_nonblocking):
    cdef Resource stream = new_stream(<uintptr_t>handle, context)
    stream.are_flags_known, stream.is_nonblocking = True, is_nonblocking
    return <Stream>hold(Stream, stream)


cpdef Stream create_stream(Resource context, options):
    cdef unsigned int flags = cydriver.CU_STREAM_NON_BLOCKING
    cdef int priority = 0
    cdef cydriver.CUstream handle
    cdef int status
    cdef bint was_entered = enter_context(context)
    try:
        if options is not None:
            options = stream_options(options)
            flags = flags if options.nonblocking else 0
            priority = checked_priority(options.priority)
        with nogil:
            status = cydriver.cuStreamCreateWithPriority(&handle, flags, priority)
    finally:
        leave_context(was_entered)
    check(status)
    return own_stream(handle, context, flags != 0)


def create_green_stream(Resource context not None, options):
    chosen = stream_options({} if options is None else options)
    if not chosen.nonblocking:
        raise ValueError("options: a green context's streams must be non-blocking")
    cdef cydriver.CUgreenCtx green = <cydriver.CUgreenCtx>(<Resource?>context.owner).handle
    cdef cydriver.CUstream handle
    cdef int priority, status
    cdef bint was_entered = enter_context(context)
    try:
        priority = checked_priority(chosen.priority)
        with nogil:
            status = cydriver.cuGreenCtxStreamCreate(&handle, green, cydriver.CU_STREAM_NON_BLOCKING, priority)
    finally:
        leave_context(was_entered)
    check(status)
    return own_stream(handle, context, True)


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
    cdef Resource stream = new_resource(as_address(answer[1], "the address from __cuda_stream__()"), NULL, None, source)
    # In a cycle, the finalizer of `source` must not destroy the stream before a buffer is freed on it.
    stream.pin(source)
    return stream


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
    # Waiting for an event of a capture draws the stream into it.
    cdef bint may_join = captures.open_captures != 0
    try:
        if may_join:
            begin_change(stream)
        with nogil:
            status = cydriver.cuStreamWaitEvent(<cydriver.CUstream>stream, <cydriver.CUevent>event.handle, 0)
        if may_join:
            end_change(stream)
    finally:
        leave_context(was_entered)
    return check(status)


cdef int order_streams(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1:
    """Make the consumer's later work wait for the producer's work so far."""
    if consumer == producer:
        return 0
    key = lasting_id(producer_context)
    cdef Resource event = spare_events.pop(key, None) or new_event(producer_context, cydriver.CU_EVENT_DISABLE_TIMING)
    try:
        record_event(producer, event)
        return wait_for_event(consumer, event)
    finally:
        if key is not None:
            spare_events.setdefault(key, event)


cdef int follow_producer(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1:
    """`order_streams` for a consumer that may be building a graph, which cannot wait for work outside itself."""
    if consumer == producer:
        return 0
    cdef bint was_entered = enter_context(producer_context)
    try:
        # The graph will run later, on any stream. So the host waits now, unless the producer is a part of it.
        is_for_graph = consumer == NO_STREAM or is_capturing(consumer)
        if is_for_graph and (
            wait_unless_captured(producer)
            or consumer == NO_STREAM
            or capture_of(producer).id != capture_of(consumer).id
        ):
            return 0
    finally:
        leave_context(was_entered)
    return order_streams(consumer, producer, producer_context)


cdef uintptr_t consumer_handle(stream) except 0:
    """The `stream` that is given to `__dlpack__`, unless it is -1."""
    if hasattr(stream, "__cuda_stream__"):
        return as_stream(stream).handle or LEGACY_HANDLE
    return as_address(stream or 0, "stream") or LEGACY_HANDLE


cdef int follow_for_export(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1:
    """`follow_producer` for another library's stream, which must not be drawn into a capture that it is outside of."""
    cdef bint was_entered = enter_context(producer_context)
    try:
        if not is_capturing(producer) or capture_of(producer).id == capture_of(consumer).id:
            follow_producer(consumer, producer, producer_context)
    finally:
        leave_context(was_entered)
    return 0


cdef class Stream(Holder):
    """A queue of work that a device runs in order, from `Device.create_stream`.

    `await stream` waits for the work queued so far, while asyncio's other tasks run.
    """

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Stream cannot be made directly: use Device.create_stream() or Stream.from_handle()")

    @staticmethod
    def from_handle(handle):
        """Wrap an existing stream, which the caller keeps alive.

        handle: a `CUstream`, or its address.
        """
        return hold(Stream, new_resource(as_address(handle, "handle"), NULL, None, None))

    def close(self):
        """Close the stream. Queued work still runs. The two default streams, which everyone shares, stay open."""
        if self is not LEGACY_DEFAULT_STREAM and self is not PER_THREAD_DEFAULT_STREAM:
            Holder.close(self)

    def __cuda_stream__(self):
        """Return the stream protocol's version, which is 0, and the stream's address."""
        return 0, live(self).handle

    def sync(self):
        """Wait until all queued work is done. Ctrl-C interrupts the wait, and the work goes on.

        Raises `CUDAError` if the work failed, or if the stream is being captured.
        """
        cdef Resource stream = live(self)
        cdef bint was_entered = enter_context(stream.context)
        try:
            wait_for_stream(stream)
        finally:
            leave_context(was_entered)
        collect()

    def __await__(self):
        """Wait for the work queued so far, while asyncio's other tasks run."""
        if is_capturing(live(self).handle):
            raise RuntimeError("this Stream is being captured, so its work does not run and cannot be awaited")
        return self.record().__await__()

    def record(self, event=None, options=None):
        """Record an event after the work queued so far, and return it.

        event: the event to record. By default, a new one.
        options: for the new event: an `EventOptions`, or a dict of its fields. Ignored if `event` is given.
        """
        cdef Resource stream = live(self)
        if event is None:
            event = create_event(stream_context(stream), options)
        elif not isinstance(event, Event):
            raise TypeError(f"event must be an Event, not {type(event).__name__}")
        record_event(stream.handle, live(event))
        return event

    def wait(self, event_or_stream):
        """Make later work on this stream wait. The call itself returns at once.

        event_or_stream: an `Event`, or any library's stream, which stands for the work queued on it so far.

        Raises `ValueError` if it is neither.
        """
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
        return upward.GraphBuilder._create(self)

    @property
    def resources(self):
        """The resources of `context`."""
        return self.context.resources

    @property
    def handle(self):
        """The `CUstream`, which is null once closed."""
        return typed_handle("CUstream", handle_or_null(self))

    @property
    def is_nonblocking(self):
        """Whether the stream runs independently of the legacy default stream."""
        cdef unsigned int flags
        cdef Resource stream = live(self)
        if not stream.are_flags_known:
            # Asking would spoil the capture.
            if is_capturing(stream.handle):
                check(cydriver.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
            with StreamScope(self):
                check(cydriver.cuStreamGetFlags(<cydriver.CUstream>stream.handle, &flags))
            stream.is_nonblocking = flags & cydriver.CU_STREAM_NON_BLOCKING != 0
            stream.are_flags_known = True
        return stream.is_nonblocking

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
        return upward.Device(stream_context(live(self)).device_id)


cdef class Capturer(Holder):
    """The base of `GraphBuilder`. It holds a stream, and stands for it wherever one is taken."""

    def _hold(self, Stream stream not None):
        self.resource = live(stream)
        self.identity = stream.identity

    def __cuda_stream__(self):
        """Return the stream protocol's version, which is 0, and the stream's address."""
        return 0, live(self).handle

    @property
    def _queue(self):
        """The stream, whether or not the `Stream` that it came from has been closed."""
        return hold(Stream, live(self))

    def _new_stream(self):
        return create_stream(stream_context(live(self)), None)


cdef class StreamScope:
    """For Python code that queues work: checks a `stream` argument, and has its context current inside `with`."""

    cdef readonly Resource stream
    cdef bint was_entered
    cdef list owners

    def __init__(self, stream):
        self.stream = as_stream(stream)

    def __enter__(self):
        self.was_entered = enter_context(self.stream.context)
        return self

    def __exit__(self, exc_type, exc_value, traceback):
        try:
            if self.owners is not None:
                keep_until_done(self.stream, self.owners)
        finally:
            self.owners = None
            leave_context(self.was_entered)

    def keep(self, *owners):
        """Keep `owners` for the work that is queued inside `with`. Call it before queueing."""
        resources = [live(owner) if isinstance(owner, Holder) else owner for owner in owners]
        if not keep_if_captured(self.stream, resources):
            self.owners = resources if self.owners is None else self.owners + resources

    def sync(self):
        hold(Stream, self.stream).sync()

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
"""The current context's default stream, which synchronizes with every blocking stream of that context."""
PER_THREAD_DEFAULT_STREAM = Stream.from_handle(PER_THREAD_HANDLE)
"""The calling thread's own default stream, which synchronizes only with the legacy one."""


cpdef Stream default_stream():
    """The default stream that the environment selects."""
    cdef const char* switch = getenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM")
    is_off = switch == NULL or (<bytes>switch).strip().lower().strip(b"0") in (b"", b"false", b"no", b"off")
    return LEGACY_DEFAULT_STREAM if is_off else PER_THREAD_DEFAULT_STREAM

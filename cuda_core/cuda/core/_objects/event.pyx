"""Events."""

cimport cython
from libc.stdint cimport uintptr_t

from cuda.bindings cimport cydriver
from cuda.core._base.contexts cimport required_context
from cuda.core._base.deferred cimport collect
from cuda.core._base.ownership cimport (
    destroy_event,
    enter_context,
    handle_or_null,
    hold,
    leave_context,
    live,
    new_event,
    new_resource,
    typed_handle,
)
from cuda.core._base.status cimport check
from cuda.core._base.waiting cimport wait_for_recorded
from cuda.core._objects.context cimport Context

from cuda.core._base import upward
from cuda.core._base.waiting import until_done

cdef object EventOptions = None, read_options = None  # Imported at their first use, as dataclasses are slow to import.


cdef unsigned int event_flags(options) except? 0:
    global EventOptions, read_options
    if options is None:
        return cydriver.CU_EVENT_DISABLE_TIMING
    if EventOptions is None:
        from cuda.core._base.options import read_options
        from cuda.core._objects.options import EventOptions
    options = read_options(EventOptions, options)
    if options.ipc_enabled and options.timing_enabled:
        raise TypeError("options: an event with ipc_enabled cannot have timing_enabled")
    return (
        (0 if options.timing_enabled else <int>cydriver.CU_EVENT_DISABLE_TIMING)
        | (<int>cydriver.CU_EVENT_BLOCKING_SYNC if options.blocking_sync else 0)
        | (<int>cydriver.CU_EVENT_INTERPROCESS if options.ipc_enabled else 0)
    )


cdef Event create_event(Resource context, options):
    cdef unsigned int flags = event_flags(options)
    cdef Event event = <Event>hold(Event, new_event(context, flags))
    event.flags = flags
    return event


def receive_event(ipc_descriptor):
    return Event.from_ipc_descriptor(ipc_descriptor)


cdef class Event(Holder):
    """A point in a stream's work, from `Stream.record` or `Device.create_event`.

    `await event` waits for it while asyncio's other tasks run. `later - earlier` is the time between two events, in
    milliseconds. That raises `RuntimeError` unless both have `timing_enabled` and are done.
    """

    def __init__(self, *args, **kwargs):
        raise RuntimeError("an Event cannot be made directly: use Stream.record() or Device.create_event()")

    @classmethod
    def from_ipc_descriptor(cls, ipc_descriptor):
        """Open another process's event, in the current context or else in that of the event's device.

        ipc_descriptor: the `Event.ipc_descriptor` that the other process sent.

        Raises `CUDAError` if the event no longer exists, or is this process's own.
        """
        cdef uintptr_t handle = upward.open_event(ipc_descriptor)
        cdef Event event = <Event>hold(cls, new_resource(handle, destroy_event, required_context(), ipc_descriptor))
        event.flags = event_flags({"ipc_enabled": True, "blocking_sync": ipc_descriptor.is_blocking_sync})
        return event

    def __reduce__(self):
        if not self.is_ipc_enabled:
            raise TypeError("an Event belongs to this process, and cannot be pickled, unless it has ipc_enabled")
        from cuda.core._base.pickling import pickled

        return pickled("event", self.ipc_descriptor)

    def __sub__(self, other):
        if not isinstance(other, Event):
            return NotImplemented
        cdef Resource start = live(other), end = live(self)
        cdef float milliseconds
        cdef int status
        if not (self.is_timing_enabled and other.is_timing_enabled):
            raise RuntimeError("only events that were made with timing_enabled can be subtracted")
        with nogil:
            status = cydriver.cuEventElapsedTime(
                &milliseconds, <cydriver.CUevent>start.handle, <cydriver.CUevent>end.handle
            )
        if status == cydriver.CUDA_ERROR_INVALID_HANDLE:
            raise RuntimeError("to be subtracted, both events must have been recorded, in one context")
        if status == cydriver.CUDA_ERROR_NOT_READY:
            raise RuntimeError("to be subtracted, both events must have completed: call sync() on them first")
        check(status)
        return milliseconds

    def sync(self):
        """Wait until the recorded work is done. Ctrl-C interrupts the wait, and the work goes on.

        Raises `CUDAError` if the work failed.
        """
        wait_for_recorded(live(self), self.flags & cydriver.CU_EVENT_BLOCKING_SYNC)
        collect()

    def __await__(self):
        """Wait for the recorded work, while asyncio's other tasks run."""
        return until_done(self).__await__()

    @property
    def is_done(self):
        """Whether the recorded work is done."""
        cdef Resource event = live(self)
        cdef int status
        with nogil:
            status = cydriver.cuEventQuery(<cydriver.CUevent>event.handle)
        return status != cydriver.CUDA_ERROR_NOT_READY and check(status) == 0

    @property
    def is_timing_enabled(self):
        """Whether the event records the time."""
        return not self.flags & cydriver.CU_EVENT_DISABLE_TIMING

    @property
    def is_blocking_sync(self):
        """Whether `sync()` sleeps instead of spinning."""
        return self.flags & cydriver.CU_EVENT_BLOCKING_SYNC != 0

    @property
    def is_ipc_enabled(self):
        """Whether the driver lets other processes open the event."""
        return self.flags & cydriver.CU_EVENT_INTERPROCESS != 0

    @property
    def ipc_descriptor(self):
        """What another process needs to open the event. Without `ipc_enabled`, it raises `RuntimeError`."""
        cdef Resource event = live(self)
        if not self.is_ipc_enabled:
            raise RuntimeError("this Event is not IPC-enabled: make it with the option ipc_enabled")
        # Only the process that made an event can describe it, so an opened one keeps the descriptor that it came from.
        with cython.critical_section(event):
            if event.owner is not None:
                return event.owner
        was_entered = enter_context(event.context)
        try:
            descriptor = upward.describe_event(event.handle, self.is_blocking_sync, self.device)
        finally:
            leave_context(was_entered)
        with cython.critical_section(event):
            event.owner = descriptor
        return descriptor

    @property
    def handle(self):
        """The `CUevent`, which is null once closed."""
        return typed_handle("CUevent", handle_or_null(self))

    @property
    def context(self):
        """The context that the event was made in."""
        return hold(Context, live(self).context)

    @property
    def device(self):
        """The device that the event was made on."""
        return upward.Device(live(self).context.device_id)

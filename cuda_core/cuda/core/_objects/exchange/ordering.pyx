"""Orders one piece of work among the streams of the arrays that it uses."""

cimport cython

from cuda.core._base.captures cimport LEGACY_HANDLE, PER_THREAD_HANDLE, is_capturing
from cuda.core._base.contexts cimport context_on, required_context, stream_context
from cuda.core._base.ownership cimport enter_context, leave_context, may_vanish
from cuda.core._objects.stream cimport NO_STREAM, follow_producer, order_streams


cdef Consumer consumer_for(Resource queue):
    """Its methods need the stream's context to be current."""
    cdef Consumer consumer = Consumer.__new__(Consumer)
    consumer.queue, consumer.known_device = queue, -1
    # The null stream is the legacy one, or waits for it.
    consumer.stream = NO_STREAM if queue is None else queue.handle or LEGACY_HANDLE
    return consumer


cdef bint can_hold_memory(Resource stream) noexcept:
    """Whether the stream will still exist, for every thread, when memory is released on it."""
    return stream.handle == LEGACY_HANDLE or stream.handle > PER_THREAD_HANDLE and not may_vanish(stream)


@cython.final
@cython.freelist(4)
cdef class Consumer:
    cdef bint is_for_graph(self) except -1:
        """Following a producer can draw the stream into its capture, so this is asked each time."""
        return self.stream == NO_STREAM or is_capturing(self.stream)

    cdef int device_id(self) except -1:
        if self.known_device < 0:
            self.known_device = (required_context() if self.queue is None else stream_context(self.queue)).device_id
        return self.known_device

    cdef int follow(self, uintptr_t producer, int device_id) except -1:
        """Wait for the producer's work so far, once however many arrays it made."""
        if producer == self.stream:
            return 0
        entry = producer, context_on(device_id)
        if self.followed is None:
            self.followed = []
        elif entry in self.followed:
            return 0
        self.followed.append(entry)
        return follow_producer(self.stream, producer, entry[1])

    cdef int take(self, Resource memory) except -1:
        """Use the memory of a device array, after its latest use."""
        cdef Resource latest, context
        if not memory.size:
            return 0
        with cython.critical_section(memory):
            latest, context = memory.stream, memory.context
        self.follow(latest.handle, context.device_id)
        if self.is_for_graph():
            memory.is_in_graph = True
        elif latest.handle != self.stream:
            if self.taken is None:
                self.taken = []
            self.taken.append((memory, latest))
        return 0

    cdef int finish(self, bint orders_producers) except -1:
        """Call it after queueing the work, outside a capture. Each device array's next use then comes after this one.

        With `orders_producers`, so does the next work on the other libraries' streams.
        """
        cdef Resource memory, seen, latest, context
        cdef bint was_entered
        if self.taken is None and (self.followed is None or not orders_producers):
            return 0
        cdef list waiting = list(self.followed or ()) if orders_producers else []
        cdef Resource own_context = stream_context(self.queue)
        for memory, seen in self.taken or ():
            if not can_hold_memory(self.queue) or memory.context.device_id != own_context.device_id:
                waiting.append((seen.handle, context_on(memory.context.device_id)))
                continue
            with cython.critical_section(memory):
                latest, context = memory.stream, memory.context
                memory.stream, memory.context = self.queue, own_context
            if latest is not seen:  # Another thread has used it meanwhile.
                order_streams(self.stream, latest.handle, context)
        for producer, context in dict.fromkeys(waiting):
            was_entered = enter_context(context)
            try:
                if not is_capturing(producer):
                    order_streams(producer, self.stream, own_context)
            finally:
                leave_context(was_entered)
        return 0

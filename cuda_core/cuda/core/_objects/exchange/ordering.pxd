cimport cython
from libc.stdint cimport uintptr_t

from cuda.core._base.ownership cimport Resource


@cython.final
cdef class Consumer:
    cdef Resource queue    # None for a graph's node.
    cdef uintptr_t stream  # As DLPack numbers it, or `NO_STREAM`.
    cdef list followed     # The stream and the context of each producer that it has waited for.
    cdef list taken        # The memory of device arrays whose latest use was elsewhere.
    cdef int known_device
    cdef int followed_libraries  # Those whose current stream on that device it has waited for, as bits.

    cdef bint is_for_graph(self) except -1
    cdef int device_id(self) except -1
    cdef int follow(self, uintptr_t producer, int device_id) except -1
    cdef int take(self, Resource memory) except -1
    cdef int finish(self, bint orders_producers) except -1


cdef Consumer consumer_for(Resource queue)
cdef bint can_hold_memory(Resource stream) noexcept

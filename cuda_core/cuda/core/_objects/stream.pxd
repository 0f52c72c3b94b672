from libc.stdint cimport uintptr_t

from cuda.core._base.ownership cimport Holder, Resource, live


# Stands for the stream of work that goes into a graph without a capture.
cdef enum:
    NO_STREAM = 0


cdef class Stream(Holder):
    pass


cdef class Capturer(Holder):
    pass


cpdef Stream create_stream(Resource context, options)
cdef Resource borrow_stream(source, str name)
cdef int order_streams(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1
cdef int follow_producer(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1
cdef int follow_for_export(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1
cdef uintptr_t consumer_handle(stream) except 0
cpdef Stream default_stream()


cdef inline Resource as_stream(source):
    """Every `stream` argument goes through here."""
    if isinstance(source, Stream):
        return live(<Stream>source)
    return borrow_stream(source, "stream")

from libc.stdint cimport uintptr_t

from cuda.core._resource cimport Holder, Resource, live


cdef class Stream(Holder):
    pass


cdef class Capturer(Holder):
    pass


cdef Stream create_stream(Resource context, options)
cdef Resource borrow_stream(source, str name)
cdef Resource stream_context(Resource stream)
cdef bint is_capturing(uintptr_t stream) except -1
cdef bint is_building(uintptr_t stream) except -1
cdef int keep_if_building(Resource stream, first, second) except -1
cdef int order_streams(uintptr_t consumer, uintptr_t producer, Resource producer_context) except -1
cpdef Stream default_stream()


cdef inline Resource as_stream(source):
    """Every `stream` argument goes through here."""
    if isinstance(source, Stream):
        return live(<Stream>source)
    return borrow_stream(source, "stream")

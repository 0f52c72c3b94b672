from libc.stdint cimport uintptr_t

from cuda.core._objects.exchange.dlpack cimport Place
from cuda.core._base.ownership cimport Holder, Resource


cdef struct PointerFacts:
    int device_id  # -1 if CUDA does not know the address.
    bint is_host_accessible
    bint is_device_accessible
    bint is_managed
    uintptr_t device_address


cdef class MemoryResource:
    cdef object __weakref__


cdef class Buffer(Holder):
    cdef Resource lent  # Stays after `close()`, for a consumer that keeps only this object.
    cdef object pool_descriptor


cdef PointerFacts describe_pointer(uintptr_t address) except *
cdef Place buffer_place(Buffer buffer) except *
cdef object refuse_as_array(value, dtype)
cdef int release_on(Resource memory, Resource stream) except -1
cdef int order_consumer(Resource memory, consumer) except -1

from libc.stdint cimport uintptr_t

from cuda.core._objects.exchange.arrays cimport Array, Library, Summary


cdef struct Glance:
    Summary array
    uintptr_t address
    int device_id


cdef bint glance(source, Library library, Glance* seen) except -1
cdef Summary summarize(Array view) except *
cdef str type_name(Summary* array)

from cpython.object cimport PyObject
from libc.stdint cimport uintptr_t

from cuda.core._objects.exchange.arrays cimport Array, Library
from cuda.core._objects.exchange.dlpack cimport DataType


cdef struct Summary:
    DataType dtype        # Its code is 255 if DLPack has none.
    PyObject* numpy_dtype  # Borrowed from the array, or NULL.
    size_t itemsize
    size_t count
    size_t last_extent
    bint is_contiguous    # In C order.


cdef struct Glance:
    Summary array
    uintptr_t address
    int device_id


cdef bint glance(source, Library library, Glance* seen) except -1
cdef Summary summarize(Array view) except *
cdef str type_name(Summary* array)
